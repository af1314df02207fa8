"""Calls on xarray's and dask's arrays."""

import contextlib
import os
import textwrap

import numpy as np
from support import EXAMPLES, Case, diagnostics, needs, system, thomas, uniform

import scanjit
from scanjit import f64

with contextlib.suppress(ImportError):
    import xarray as xr
with contextlib.suppress(ImportError):
    import dask
    import dask.array as da

solver = scanjit.load(EXAMPLES / "tridiag.scan")
remap, to_pressure_levels = diagnostics.remap, diagnostics.to_pressure_levels
LEV = {"z": "lev"}


@scanjit.kernel
def sums(q: f64["z"], top: f64):
    path = top + np.cumsum(q)
    total = path[-1]
    return path, total


@scanjit.scan_operator(axis="lev", forward=False)
def from_top(above, q, weight):
    return above + q * weight


def field(seed=0):
    coords = {"time": [0, 6], "lev": ("lev", [900, 700, 500, 300], {"units": "hPa"}), "lat": [10, 20, 30]}
    coords |= {"area": (("lat", "lon"), uniform(3, 5), {"units": "m2"}), "eta": ("lev", uniform(4)), "run": 7}
    return xr.DataArray(uniform(2, 4, 3, 5, seed=seed), coords, ("time", "lev", "lat", "lon"), attrs={"units": "K"})


@needs("xarray")
class Labels(Case):
    def test_dimensions_and_coordinates_are_kept(self):
        q, top = field(), field(1).isel(lev=0, time=0, drop=True).T
        path, total = sums(q, top, dims=LEV)
        xr.testing.assert_equal(path, (q.cumsum("lev") + top).assign_coords(q.coords))
        xr.testing.assert_equal(total, path.isel(lev=-1, drop=True))
        self.assertEqual((path.name, path.attrs, path.lev.units, total.area.units), ("path", {}, "hPa", "m2"))
        self.assertTrue(path.data.flags.c_contiguous)

    def test_coordinates_are_aligned(self):
        q, weight = field(), field(1)
        flipped = weight.isel(lev=slice(None, None, -1), lat=[2, 0])
        expected = thomas(*(each.sel(lat=[10, 30]).transpose(..., "lev") for each in (q, weight + 4, q, weight)))
        self.assertSame(solver(q, flipped + 4, q, flipped, dims={"nz": "lev"}).transpose(..., "lev"), expected)
        self.assertFails(ValueError, "'lev' of 'a' has other values", solver, q, q, q, q[:, 1:], dims={"nz": "lev"})
        self.assertFails(ValueError, "cannot be aligned", sums, q, q[0, 0, :, 1:].drop_vars("lev"), dims=LEV)

    def test_a_program_over_columns_takes_any_other_dimensions(self):
        a, b, c, d = field(0), field(1) + 4, field(2).isel(time=0, lat=0, lon=0, drop=True), field(3).T
        expected = thomas(*(each.broadcast_like(a).transpose("time", "lat", "lon", "lev") for each in (a, b, c, d)))
        self.assertSame(solver(a, b, c, d, dims={"nz": "lev"}).transpose(..., "lev"), expected)
        self.assertEqual(solver(c, c + 4, c, c).dims, ("lev",))

    def test_an_axis_that_is_read_along_is_never_guessed(self):
        q = field()
        smooth = scanjit.compile("program s(t: f64[n, z]) -> (y: f64[n, z]) { y = map i in 1..n { t[i] - t[i - 1] } }")
        for text, kernel, args, dims in [
            ("Say so with dims={'z': name}", sums, [q, 0], None),
            ("Say so with dims={'z': name}", sums, [q.variable, 0], None),
            ("is its axis 'n'", smooth, [q], LEV),
            ("no dimension 'level' for its axis 'z'", sums, [q, 0], {"z": "level"}),
            ("the extents of 'sums' are 'z'", sums, [q, 0], {"nz": "lev"}),
            ("'top' has the dimension 'lev'", sums, [q, q], LEV),
            ("'c' has no dimension 'lev'", solver, [q, q, q[:, 0], q], {"nz": "lev"}),
            ("so it must be one too", sums, [q, np.ones(5)], LEV),
        ]:
            with self.subTest(text):
                self.assertFails(scanjit.ArgumentError, text, kernel, *args, dims=dims)
        self.assertSame(sums(q.rename(lev="z"), 0).path, q.cumsum("lev"))
        self.assertSame(smooth(q, dims={"n": "lat"} | LEV)[:, :, 1:], q.diff("lat"))

    def test_new_levels(self):
        q = field()
        p, wanted = q.lev * 100.0, xr.DataArray([8e4, 4e4], {"lev": [800, 400]})
        expected = np.moveaxis(to_pressure_levels(np.moveaxis(q.data, 1, -1), p.data, wanted.data), -1, 1)
        for levels, name in (wanted, "lev"), (wanted.rename(lev="plev"), "plev"), (wanted.data, "level"):
            result = to_pressure_levels(q, p, levels, dims=LEV)
            self.assertEqual(result.dims, ("time", name, "lat", "lon"))
            self.assertSame(result, expected)
            self.assertEqual(result.name, "to_pressure_levels")
            self.assertNotIn("eta", result.coords)
            self.assertEqual(list(result[name]), [0, 1] if name == "level" else [800, 400])

    def test_staggered_levels(self):
        q = field()
        old = xr.DataArray(uniform(5, 3).cumsum(0), dims=("half", "lat"))
        result = remap(q, old, old[[0, -1]].rename(half="ends"), dims=LEV | {"layer+1": "ends", "layer": "all"})
        mean = (q * old.diff("half").rename(half="lev")).sum("lev") / (old[-1] - old[0])
        xr.testing.assert_allclose(result.isel(all=0), mean)

    def test_a_square_matrix(self):
        kernel = scanjit.compile("program row(a: f64[m, m]) -> (y: f64[m]) { y = a[0] }")
        a = xr.DataArray(uniform(3, 3), dims=("to", "from"))
        self.assertSame(kernel(a, dims={"m": ("from", "to")}), a[:, 0])

    def test_out_and_updates(self):
        q = field()
        out = xr.zeros_like(q).T
        sums(q, 0, dims=LEV, out=(out, None))
        self.assertSame(out.T, q.cumsum("lev"))
        self.assertFails(ValueError, "another coordinate 'lat'", sums, q, 0, dims=LEV, out=(out[:, ::-1], None))
        double = scanjit.compile("program double(t: f64[z]) -> (t: f64[z]) { t = 2 * t }")
        self.assertSame(double(q, dims=LEV), 2 * field())
        self.assertSame(q, field())

    def test_operators(self):
        q, weight = field(), field(1).isel(time=0, lev=0, drop=True)
        expected = (q * weight)[:, ::-1].cumsum("lev")[:, ::-1].assign_coords(q.coords)
        xr.testing.assert_equal(from_top(q, weight.T), expected)
        self.assertFails(scanjit.ProgramError, "there is no axis 'lev'", from_top, weight, 1.0)
        self.assertFails(scanjit.ProgramError, "the name of a dimension", from_top, q.data, 1.0)

        @scanjit.field_operator
        def parts(q, weight):
            path = from_top(q, weight)
            return path / path.max(axis="lev"), np.sum(q, axis="lev") * weight, np.diff(q, axis="lev")

        share, total, steps = parts(q, weight)
        xr.testing.assert_equal(share, expected / expected.max("lev"))
        xr.testing.assert_allclose(total, q.sum("lev") * weight)
        xr.testing.assert_equal(steps, q.diff("lev").drop_vars(["lev", "eta"]))


def refuse_to_compute(*_, **__):
    raise AssertionError("a lazy call has computed")


@needs("dask")
class Lazy(Case):
    def test_chunks_give_the_same_bits(self):
        inputs = system(3, 10, 6)
        inputs[2] = inputs[2][0, 0]
        with dask.config.set(scheduler=refuse_to_compute):
            x = solver(da.from_array(inputs[0], (2, 4, 2)), da.from_array(inputs[1], (1, 5, 6)), *inputs[2:])
        self.assertEqual(x.chunks, ((1, 1, 1), (4, 1, 3, 2), (6,)))
        self.assertSame(x.compute(), thomas(*inputs))
        self.assertSame(x[1, 3:7, 2].compute(), thomas(*inputs)[1, 3:7, 2])

    def test_an_axis_that_is_read_along_is_joined(self):
        total = scanjit.compile("program total(q: f64[n, z]) -> (s: f64[z], first: f64) { s, first = sum(q), q[0, 0] }")
        q = np.arange(12.0).reshape(4, 3)
        s, first = dask.compute(*total(da.from_array(q, 1)))
        self.assertSame(s, q.sum(0))
        self.assertSame(first, 0.0)

    def test_joining_levels_keeps_chunks_within_the_limit(self):
        q = da.ones((1000, 50), chunks=(1000, 1))
        with dask.config.set({"array.chunk-size": "40kB"}):
            path = sums(q, 0).path
        self.assertLessEqual(np.prod(path.chunksize) * 8, 40_000)
        self.assertSame(path[:, -1].compute(), np.full(1000, 50.0))

    def test_masked_chunks_and_mistakes(self):
        q = da.from_array(np.ma.array([[1, 2], [3, 4]], "f4", mask=[[0, 1], [0, 0]]), 1, asarray=False)
        self.assertSame(sums(q, 0).total.compute(), [np.nan, 7.0])
        self.assertFails(scanjit.ArgumentError, "complex", sums, q * 1j, 0)
        self.assertFails(scanjit.ArgumentError, "do not broadcast", sums, q, np.ones(3))
        self.assertFails(scanjit.ArgumentError, "is unknown", sums, q[q[:, 0] > 0], 0)
        self.assertFails(scanjit.ArgumentError, "out=", sums, q, 0, out=(np.ones((2, 2)), None))

    def test_equal_calls_share_their_tasks(self):
        q = da.ones((4, 3), chunks=2)
        names = [kernel(q, top)[0].name for kernel, top in [(sums, 0), (sums, 0), (sums, 1)]]
        self.assertEqual(names[0], names[1])
        self.assertNotEqual(names[0], names[2])

    def test_explain_shows_a_task(self):
        self.assertIn("f64[axis0, z]", sums.explain(da.ones((40, 3), chunks=(20, 1)), 0))

    def test_a_task_has_one_thread(self):
        script = """
            import os, dask.array as da, numpy as np, scanjit
            kernel = scanjit.compile("program p(x: f64[z]) -> (y: f64) { y = sum(exp(x)) }")
            x = np.ones((20000, 50))
            counts = [len(os.listdir("/proc/self/task"))]
            for call in lambda: kernel(da.from_array(x, (10000, 50))).compute(scheduler="sync"), lambda: kernel(x):
                call()
                counts.append(len(os.listdir("/proc/self/task")))
            print(*np.diff(counts))
        """
        output = self.run_python("-c", textwrap.dedent(script), env=os.environ | {"OMP_NUM_THREADS": "2"})
        self.assertEqual(output.split(), ["0", "1"])

    @needs("distributed", "xarray")
    def test_a_cluster_of_processes(self):
        from distributed import Client, LocalCluster

        q = field()
        lazy = q.chunk({"time": 1, "lev": 2, "lat": 2})
        with dask.config.set(scheduler=refuse_to_compute):
            total, path = sums(lazy, lazy[:, 0].drop_vars(["lev", "eta"]), dims=LEV).total, from_top(lazy, 2.0)
        # The workers' own address would otherwise be found by opening a socket towards the internet.
        options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
            self.assertNotIn(os.getpid(), client.run(os.getpid).values())
            total, path = dask.compute(total, path)
            self.assertSame(client.submit(from_top, q, 2.0).result(), path)
        xr.testing.assert_identical(total, sums(q, q[:, 0].drop_vars(["lev", "eta"]), dims=LEV).total)
        xr.testing.assert_identical(path, from_top(q, 2.0))
