"""Programs in text, called on NumPy's arrays."""

import collections
import concurrent.futures
import os
import pickle
import tempfile
import threading
import time
import tracemalloc
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
from support import EXAMPLES, Case, system, thomas, uniform

import scanjit

solver = scanjit.load(EXAMPLES / "tridiag.scan")
SUMS = """param scale: f64 = 1.0
program sums(q: f64[z], top: f64) -> (path: f64[z], total: f64) {
  path, total = scan k in z with (s = top) { s = s + scale * q[k] } final (s)
}"""
sums = scanjit.compile(SUMS)


def identity(kind):
    return scanjit.compile(f"program same(x: {kind}[n]) -> (y: {kind}[n]) {{ y = x }}")


class Arguments(Case):
    def test_positions_and_keywords(self):
        a, b, c, d = system(5, 7)
        self.assertSame(solver(a, b, d=d, c=c), thomas(a, b, c, d))

    def test_several_outputs_are_a_named_tuple(self):
        result = sums([1, 2, 3], 10)
        self.assertEqual(result._fields, ("path", "total"))
        self.assertSame(result.path, [11.0, 13.0, 16.0])
        self.assertIs(type(result.total), np.float64)
        self.assertEqual(pickle.loads(pickle.dumps(result)).total, 16)

    def test_a_parameter_has_its_default_or_a_value_or_a_field(self):
        self.assertEqual(sums([1.0, 2.0], 0, scale=2).total, 6)
        self.assertEqual(sums([1.0, 2.0], 0).total, 3)
        self.assertSame(sums([1.0, 2.0], 0, scale=[1, 10]).total, [3.0, 30.0])

    def test_mistakes_are_named(self):
        q = np.ones(3)
        for text, args, named in [
            ("'top' of 'sums' is missing", [q], {}),
            ("did you mean 'scale'", [q, 0], {"scal": 1}),
            ("'q' is given twice", [q, 0], {"q": q}),
            ("takes 3 inputs, but was given 4", [q, 0, 1, 2], {}),
            ("with out=", [q, 0], {"path": q}),
            ("'q' is declared [z], but has the shape ()", [1.0, 0], {}),
            ("'q' has (2,), 'top' has (3,)", [np.ones((2, 3)), q], {}),
            ("'q' is not an array", [[[1], [1, 2]], 0], {}),
            ("no input is one", [q, 0], {"dims": {"z": "lev"}}),
            ("axes already", [np.ones((2,) * 9), 0], {}),
        ]:
            with self.subTest(text):
                self.assertFails(scanjit.Error, text, sums, *args, **named)
        self.assertFails(
            ValueError, "as 'a' gives nz = 4, but has the shape (2, 5)", solver, *system(2, 4)[:3], uniform(2, 5)
        )

    def test_a_repeated_call_sees_what_has_changed(self):
        q, path = uniform(2, 3), np.empty((2, 3))
        for scale in 2.0, 3.0, 4, np.float32(0.5), np.array([1.0, 2.0]), np.array([3, 4]), np.array([5, 6]):
            expected = (np.reshape(scale, (-1, 1)) * q).cumsum(1)
            self.assertSame(sums(q, 0, scale).path, expected)
            self.assertSame(sums(scale=scale, top=0, q=q, out={"path": path}).path, expected)
            self.assertSame(sums(top=scale, scale=0, q=q).total, np.zeros(2) + scale)
        self.assertIsNot(sums(q, 0).path, sums(q, 0).path)
        self.assertFails(scanjit.ArgumentError, "cannot hold", sums, q, 0, np.array([5, 2**53 + 1]))
        path.flags.writeable = False
        self.assertFails(scanjit.ArgumentError, "read-only", sums, scale=scale, top=0, q=q, out={"path": path})
        a, b, c, d = system(2, 3)
        solver(a, b, a, a)
        self.assertSame(solver(a, b, c, d), thomas(a, b, c, d))

    def test_records(self):
        kernel = scanjit.compile("""type air = (t, q: f64[z])
            program warm(state: air, by: f64) -> (new: air, lowest: f64) {
              new, lowest = (t = state.t + by, q = state.q), state.t[0] }""")
        t, q = uniform(2, 3), uniform(2, 3, seed=1)
        for state in (
            {"t": t, "q": q},
            collections.namedtuple("Air", "q t")(q, t),
            np.rec.fromarrays([q, t], names="q,t"),
        ):
            result = kernel(state, 1.0)
            self.assertSame(result.new.t, t + 1)
            self.assertSame(result.new.q, q)
        self.assertFails(TypeError, "has no field 'q'", kernel, {"t": t}, 1.0)

    def test_sizes_that_no_input_gives(self):
        kernel = scanjit.compile("program ramp(x: f64, count: i32) -> (y: f64[m], z: f64[count]) {"
                                 " y = map j in m { x * f64(j) }; z = map j in count { x } }")  # fmt: skip
        self.assertSame(kernel(2.0, 1, m=3).y, [0.0, 2.0, 4.0])
        self.assertSame(kernel(2.0, 2, m=3).z, [2.0, 2.0])
        self.assertSame(kernel(2.0, 1, out={"y": np.empty(2)}).y, [0.0, 2.0])
        self.assertFails(scanjit.ArgumentError, "depends on 'm'", kernel, 2.0, 1)
        self.assertFails(scanjit.ArgumentError, "size 'm' cannot be -1", kernel, 2.0, 1, m=-1)
        self.assertFails(scanjit.ArgumentError, "single integer", kernel, 2.0, [1, 2], m=1)


class Memory(Case):
    def test_any_strides_without_a_copy(self):
        a, b, c, d = system(400, 2 * 60)
        views = a[::-1, ::2], np.asfortranarray(b[:, :60]), np.broadcast_to(c[0, :60], (400, 60)), d[:, :59:-1]
        out = np.empty((60, 400)).T
        solver(*views, out=out)
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        self.assertIs(solver(*views, out=out), out)
        self.assertLess(tracemalloc.get_traced_memory()[1], out.nbytes / 10)
        self.assertSame(out, thomas(*views))

    def test_leading_axes_broadcast(self):
        a, b, c, d = system(2, 3, 4, 5)
        for inputs in [
            (a, b, c, d),
            (a[0], b[:, :1], c[0, 0], d),
            (a[0, 0, 0], b[:, :, :1], c, d[:1]),
            (a[0, 0, 0], b[0, 0, 0], c[0, 0, 0], d[0, 0, 0]),
            (a[:0], b[0], c[0], d[0]),
        ]:
            with self.subTest([each.shape for each in inputs]):
                self.assertSame(solver(*inputs), thomas(*inputs))

    def test_an_axis_that_is_read_along_does_not_broadcast(self):
        self.assertFails(ValueError, "has the shape (2, 1)", solver, *system(2, 4)[:3], uniform(2, 1))
        total = scanjit.compile("program total(q: f64[n, z]) -> (s: f64[z]) { s = sum(q) }")
        self.assertFails(ValueError, "has the shape (3,)", total, np.ones(3))

    def test_outputs_lie_in_memory_as_the_inputs_do(self):
        q = np.moveaxis(uniform(2, 5, 3, 4), 1, -1)
        result = sums(q, 0)
        self.assertEqual(result.path.strides, q.strides)
        self.assertTrue(result.total.flags.c_contiguous)
        self.assertSame(result.path, q.cumsum(-1))

    def test_out(self):
        path, total = np.empty((2, 3)), np.empty(2)
        result = sums(np.ones((2, 3)), 0, out=(path, total))
        self.assertIs(result.path, path)
        self.assertSame(total, [3.0, 3.0])
        frozen = np.broadcast_to(path, path.shape)
        for text, out in [
            ("must have the shape (2, 3), but has (3,)", (path[0], None)),
            ("is float32", (path.astype("f4"), None)),
            ("is >f8", (path.astype(">f8"), None)),
            ("is read-only", (frozen, None)),
            ("is a list", {"total": [0, 0]}),
            ("(path, total)", path),
        ]:
            with self.subTest(text):
                self.assertFails(scanjit.ArgumentError, text, sums, np.ones((2, 3)), 0, out=out)
        self.assertFails(scanjit.ArgumentError, "overlaps", sums, path, 0, out=(path, None))

    def test_updates_in_place(self):
        kernel = scanjit.compile("program add(t: f64[z], by: f64) -> (t: f64[z]) { t = map k in 1..z { t[k] + by } }")
        t, out = np.ones(3), np.empty((2, 3))
        self.assertIs(kernel(t, 1), t)
        self.assertSame(t, [1.0, 2.0, 2.0])
        self.assertSame(kernel(t, [1, 2], out=out), [[1.0, 3.0, 3.0], [1.0, 4.0, 4.0]])
        self.assertSame(t, [1.0, 2.0, 2.0])
        self.assertSame(kernel([0, 0], 1), [0.0, 1.0])
        self.assertIs(kernel(other := np.zeros(3), 2), other)
        self.assertSame([t, other], [[1.0, 2.0, 2.0], [0.0, 2.0, 2.0]])
        self.assertFails(scanjit.ArgumentError, "updated in place", kernel, t, [1, 2])
        self.assertFails(scanjit.ArgumentError, "updated in place", kernel, t.astype("f4"), 1)

    def test_what_a_program_leaves_unwritten_is_zero(self):
        kernel = scanjit.compile("program inner(t: f64[z]) -> (y: f64[z]) { y = map k in 1..z - 1 { t[k] } }")
        for _ in range(3):
            np.full(4, 7.0)
            self.assertSame(kernel(np.ones(4)), [0.0, 1.0, 1.0, 0.0])


class Types(Case):
    def test_lossless_conversions(self):
        for kind, target, sources in [
            ("f64", "f8", [">f8", "f4", ">f4", "f2", "i1", "u8", ">i8", "?"]),
            ("f32", "f4", [">f4", "i2", "i8"]),
            ("i32", "i4", ["i8", "u4", "?"]),
        ]:
            kernel = identity(kind)
            for source in sources:
                with self.subTest(f"{source} to {kind}"):
                    self.assertSame(kernel(np.array([0, 1], source)), np.array([0, 1], target))

    def test_conversions_that_lose_are_refused(self):
        for kind, value, text in [
            ("f32", np.array([0.1]), "must be f32, but is float64"),
            ("f32", np.array([2**24 + 1]), "cannot hold 16777217"),
            ("f32", [1e300], "cannot hold 1e+300"),
            ("f64", np.array([2**53 + 1]), "cannot hold"),
            ("f64", np.array([1j]), "complex128"),
            ("f64", ["1"], "<U1"),
            ("f64", np.array(["2000"], "M8[s]"), "datetime64"),
            ("i32", [2**31], "cannot hold 2147483648"),
            ("i64", np.array([2**63], "u8"), "cannot hold"),
            ("i64", [1.5], "float64"),
            ("bool", [2], "int64"),
        ]:
            with self.subTest(text):
                self.assertFails(scanjit.ArgumentError, text, identity(kind), value)

    def test_pythons_floats_round(self):
        self.assertSame(identity("f32")([0.1]), np.array([0.1], "f4"))

    def test_unaligned_data(self):
        packed = np.zeros(3, "i1,f8")
        packed["f1"] = [1, 2, 3]
        self.assertEqual(sums(packed["f1"], 0).total, 6)

    def test_gaps_become_nan(self):
        kernel = identity("f64")
        for kind in "f8", ">f4", "i8":
            masked = np.ma.array([1, 2**62 + 1, 3], kind, mask=[0, 1, 0])
            before = masked.data.copy()
            self.assertSame(kernel(masked), [1.0, np.nan, 3.0])
            self.assertSame(kernel([[masked, masked]])[0, 1], [1.0, np.nan, 3.0])
            self.assertSame(masked.data, before)
        lazy = type("Variable", (), {"__array__": lambda *_, **__: masked})()  # as netCDF4's
        self.assertSame(kernel(lazy), [1.0, np.nan, 3.0])
        self.assertTrue(np.isnan(sums([1.0], np.ma.masked).total))
        self.assertFails(scanjit.ArgumentError, "masked elements", identity("i64"), masked)
        self.assertSame(identity("i64")(np.ma.array([1, 2])), [1, 2])


class Loading(Case):
    def test_defines_and_imports_survive_pickling(self):
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "näme.scan").write_text("const gain = 1.0\nconst on = true\nconst table = [0, 0]\n")
            text = 'import "näme.scan"\nprogram p(x: f64) -> (y: f64) { y = if on { 0 } else { gain * x + table[1] } }'
            (Path(folder) / "main.scan").write_text(text, encoding="utf-8")
            define = {"gain": np.float32(2.5), "on": False, "table": [1, 2]}
            kernels = [
                scanjit.load(Path(folder) / "main.scan", define=define),
                scanjit.compile(text, define=define, import_path=folder),
            ]
        for kernel in kernels:
            self.assertEqual(
                [kernel(2), pickle.loads(pickle.dumps(kernel))(2), scanjit.compile(kernel.source)(2)], [7] * 3
            )

    def test_a_kernel_pickles_as_its_text(self):
        self.assertEqual(sums.source, SUMS)
        self.assertIn(SUMS.encode(), pickle.dumps(sums))
        self.assertEqual(
            repr(sums), "<scanjit.Kernel sums(q: f64[z], top: f64, scale: f64 = 1.0) -> (path: f64[z], total: f64)>"
        )

    def test_sleef_math_gives_the_bits_of_the_first_release(self):
        text, released = "program p(x: f64) -> (y: f64) { y = exp(x) }", float.fromhex("0x1.deb39c3c884a8p+0")
        self.assertEqual(pickle.loads(pickle.dumps(scanjit.compile(text, sleef_math=True)))(0.6259), released)
        self.assertNotEqual(scanjit.compile(text)(0.6259), released)

    def test_statuses_become_exceptions(self):
        self.assertFails(OSError, "absent.scan", scanjit.load, "absent.scan")
        self.assertFails(scanjit.ProgramError, "<text>:1:", scanjit.compile, "program (")
        self.assertFails(scanjit.ProgramError, "gravity", scanjit.compile, SUMS, define={"gravity": 1})
        self.assertFails(scanjit.ArgumentError, "threads", scanjit.compile, SUMS, threads=-1)
        self.assertFails(scanjit.ArgumentError, "threads= cannot be", scanjit.compile, SUMS, threads=2**32)
        self.assertFails(scanjit.ArgumentError, "did you mean 'strategy'", scanjit.compile, SUMS, stratgy="id")
        self.assertFails(scanjit.ArgumentError, "must be a string", scanjit.compile, SUMS.encode())
        self.assertFails(scanjit.StrategyError, "nonsense", scanjit.compile(SUMS, strategy="nonsense"), [1.0], 0)
        lookup = scanjit.compile("program at(q: f64[z], k: i64[n]) -> (y: f64[n]) { y = map i in n { q[k[i]] } }")
        self.assertFails(scanjit.RunError, "index 5", lookup, [1.0], [0, 5])
        endless = "program p(x: f64) -> (y: f64) { y = while y > 0 with (y = x) { y = y - 1 } }"
        self.assertFails(scanjit.RunError, "after 10 iterations", scanjit.compile(endless, while_limit=10), 20.0)
        with mock.patch.dict(os.environ, SCAN_MAX_TEXT="10"):
            self.assertFails(scanjit.LimitError, "SCAN_MAX_TEXT", scanjit.compile, SUMS)
        with mock.patch.dict(os.environ, SCAN_CACHE_ONLY="1"):
            self.assertFails(
                scanjit.NotCachedError, "unseen", scanjit.compile(SUMS.replace("sums", "unseen")), [1.0], 0
            )

    def test_warnings_are_pythons(self):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            kernel = scanjit.compile("program p(x, spare: f64) -> (y: f64) { y = x }")
            pickle.loads(pickle.dumps(kernel))
        self.assertEqual([(each.category, each.filename) for each in caught], [(scanjit.ProgramWarning, __file__)])
        self.assertIn("'spare'", str(caught[0].message))


class Tuning(Case):
    def test_a_strategy_is_used_and_changes_no_bit(self):
        inputs = system(37, 6)
        tuned = scanjit.load(EXAMPLES / "tridiag.scan", strategy="mapPar; vectorize(2)")
        self.assertIn("2 lanes", tuned.explain())
        self.assertSame(tuned(*inputs), solver(*inputs))

    def test_explain_follows_the_arguments(self):
        self.assertNotIn("axis0", sums.explain())
        self.assertIn("q: f64[axis0, z], axis 0 fastest", sums.explain(uniform(9, 64).T, 0))

    def test_tune_keeps_its_strategy(self):
        kernel, q = scanjit.compile(SUMS), uniform(64, 9)
        strategy = kernel.tune(q, 0, seconds=0.2)
        self.assertIn(strategy.encode(), pickle.dumps(kernel))
        self.assertEqual(kernel.explain(q, 0), scanjit.compile(SUMS, strategy=strategy).explain(q, 0))
        self.assertSame(kernel(q, 0).path, q.cumsum(1))


class Derivatives(Case):
    def test_tangent_and_adjoint(self):
        q, dq, seed = (uniform(2, 4, seed=seed) for seed in range(3))
        tangent = sums.tangent("q", "scale")(q, 0, q_tl=dq, scale_tl=1, scale=2)
        np.testing.assert_allclose(tangent.path_tl, (2 * dq + q).cumsum(1), 1e-14)
        adjoint = pickle.loads(pickle.dumps(sums.adjoint(["q"])))(q, 0, path_ad=seed, total_ad=1, scale=2)
        np.testing.assert_allclose(adjoint.q_ad, 2 * (seed[:, ::-1].cumsum(1)[:, ::-1] + 1), 1e-14)
        self.assertFails(scanjit.Error, "'tip'", sums.tangent, "tip")


class Threads(Case):
    def test_many_threads_share_a_kernel(self):
        kernel, inputs = scanjit.compile(SUMS), [uniform(3, 4 + n % 3, seed=n) for n in range(200)]
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            for q, result in zip(inputs, pool.map(lambda q: kernel(q, 0), inputs), strict=True):
                self.assertSame(result.path, q.cumsum(1))

    def test_the_gil_is_released(self):
        kernel = scanjit.compile("program p(n: i64) -> (y: f64) { y = fold k in n with (y = 1.0) { y = sqrt(y + 1) } }")
        kernel(1)
        worker, moments = threading.Thread(target=kernel, args=[50_000_000]), [time.monotonic()]
        worker.start()
        while worker.is_alive():
            moments.append(time.monotonic())
            time.sleep(0.001)
        moments.append(time.monotonic())
        self.assertLess(np.diff(moments).max(), 0.7 * (moments[-1] - moments[0]))
