"""The example diagnostics and the manual, against other people's answers."""

import contextlib
import os
import re
import runpy
import shutil
import tempfile
import unittest
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
from support import EXAMPLES, ROOT, Case, diagnostics, needs

DATA = Path(os.environ.get("SCANJIT_TEST_DATA") or "/nonexistent")
AIR = {name: np.moveaxis(each, 0, -1) for name, each in diagnostics.made_up_atmosphere(5, 6, 40).items()}
SOUNDING = [AIR[name] for name in ("p", "t", "q", "height")]
LEVELS = np.linspace(1e5, 1e4, 10)


def run_manual(write_file):
    """Runs the manual's Python in a folder with a `wrfout.nc`. Gives its variables, and the plot."""
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/python.md").read_text(encoding="utf-8"), re.M | re.S)
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        mock.patch.dict(os.environ, MPLBACKEND="agg"),
    ):
        write_file("wrfout.nc")
        shutil.copy(EXAMPLES / "tridiag.scan", ".")
        Path("manual.py").write_text("\n".join(blocks), encoding="utf-8")
        variables = runpy.run_path("manual.py")
        variables["ds"].load().close()
        return variables, Path("cape.png").read_bytes()


def write_made_up_file(path):
    import xarray as xr

    dims = "south_north", "west_east"
    fields = {"P": 0 * AIR["p"], "PB": AIR["p"], "T": AIR["t"] * (1e5 / AIR["p"]) ** 0.2857 - 300, "QVAPOR": AIR["q"]}
    lat, lon = np.mgrid[20:25, -90:-84]
    ds = xr.Dataset({name: ((*dims, "bottom_top"), each.astype("f4")) for name, each in fields.items()})
    ds = ds.assign_coords(XLAT=(dims, lat), XLONG=(dims, lon)).transpose("bottom_top", ...)
    ds.expand_dims("Time").to_netcdf(path)


def metpy_cape(p, t, q):
    from metpy import calc
    from metpy.units import units

    p, t = np.array(p, float) * units.Pa, np.array(t, float) * units.K
    with warnings.catch_warnings(action="ignore"):
        return calc.surface_based_cape_cin(p, t, calc.dewpoint(calc.vapor_pressure(p, np.array(q, float))))[0].m


class MadeUpAir(Case):
    def test_against_python(self):
        new = np.linspace(AIR["interfaces"][..., 0], AIR["interfaces"][..., -1], 8, axis=-1)
        for kernel, inputs in [
            (diagnostics.cape, SOUNDING),
            (diagnostics.sea_level_pressure, SOUNDING),
            (diagnostics.to_pressure_levels, [AIR["t"], AIR["p"], np.broadcast_to(LEVELS, (5, 6, 10))]),
            (diagnostics.remap, [AIR["q"], AIR["interfaces"], new]),
        ]:
            result = kernel(*inputs)
            self.assertGreater(np.nanmax(result), 0)
            for at in np.ndindex(5, 6):
                np.testing.assert_allclose(result[at], kernel.__wrapped__(*(each[at] for each in inputs)), 1e-9, 1e-9)

    @needs("xarray", "netCDF4", "matplotlib", "dask")
    def test_the_manual(self):
        variables, plot = run_manual(write_made_up_file)
        self.assertTrue(plot.startswith(b"\x89PNG"))
        np.testing.assert_allclose(variables["energy"], diagnostics.cape(*SOUNDING), 0.1, 100)
        self.assertGreater(variables["energy"].max(), 1000)

    @needs("metpy", "xarray", "netCDF4", "matplotlib", "dask")
    def test_against_metpy(self):
        from metpy.interpolate import log_interpolate_1d

        with warnings.catch_warnings(action="ignore"):
            expected = log_interpolate_1d(LEVELS, AIR["p"], AIR["t"], axis=2)
        np.testing.assert_allclose(diagnostics.to_pressure_levels(AIR["t"], AIR["p"], LEVELS), expected, 1e-12)
        expected = [metpy_cape(*(each[at] for each in SOUNDING[:3])) for at in np.ndindex(5, 6)]
        np.testing.assert_allclose(run_manual(write_made_up_file)[0]["energy"].data.ravel(), expected, 0.03, 20)


@needs("xarray", "netCDF4")
@unittest.skipUnless((DATA / "wrf_katrina_result.nc").exists(), "SCANJIT_TEST_DATA has no wrf_katrina_result.nc")
class Katrina(Case):
    @classmethod
    def setUpClass(cls):
        import xarray as xr

        ds = xr.load_dataset(DATA / "wrf_katrina_input.nc").isel(Time=0)
        cls.stored = xr.load_dataset(DATA / "wrf_katrina_result.nc")
        p, interfaces = ds.P + ds.PB, ((ds.PH + ds.PHB) / 9.81).rename(bottom_top_stag="bottom_top")
        cls.sounding = (
            p,
            (ds["T"] + 300) * (p / 1e5) ** (287 / 1004.5),
            ds.QVAPOR,
            (interfaces[1:] + interfaces[:-1]) / 2,
        )

    def test_against_wrf_python(self):
        dims, (p, _, _, height) = {"z": "bottom_top"}, self.sounding
        np.testing.assert_allclose(
            diagnostics.sea_level_pressure(*self.sounding, dims=dims) / 100, self.stored.slp, 1e-6
        )
        np.testing.assert_allclose(
            diagnostics.cape(*self.sounding, dims=dims), self.stored.cape_3d[0, 0].fillna(0), 0.02, 5
        )
        # wrf-python is linear in pressure, not in its logarithm.
        height = diagnostics.to_pressure_levels(height, np.exp(p.astype(float) / 8.5e4), [np.e], dims=dims)
        np.testing.assert_allclose(height[0], self.stored.interplevel, 1e-5)

    @needs("metpy", "matplotlib", "dask")
    def test_the_manual_against_metpy(self):
        energy = run_manual(lambda path: shutil.copy(DATA / "wrf_katrina_input.nc", path))[0]["energy"]
        expected = np.array([metpy_cape(*(each[:, j, j] for each in self.sounding[:3])) for j in range(0, 48, 4)])
        # MetPy gives 0 for a few parcels that are still rising at this file's top, which is near 500 hPa.
        self.assertGreater(np.count_nonzero(expected), 9)
        np.testing.assert_allclose(energy.data.diagonal()[::4][expected > 0], expected[expected > 0], 0.03, 20)
