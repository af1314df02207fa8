"""Reading and writing NetCDF. The files are made by ncgen and read back by ncdump."""

import json
import os
import re
import resource
import shutil
import subprocess
import unittest
from math import nan
from pathlib import Path

from command import ROOT, SCANJIT, CommandTest

CLIMATOLOGY = Path(os.environ.get("SCANJIT_TEST_DATA", "")) / "NCEP_06_climo.nc"

MODEL = """
dimensions: time = UNLIMITED; lev = 2; lat = 3; two = 2;
variables:
  double time(time); time:units = "days since 2000-01-01";
  float lat(lat); lat:units = "degrees_north"; lat:bounds = "lat_edges";
  float lat_edges(lat, two);
  int lev(lev);
  float height(lat);
  float T(time, lev, lat); T:coordinates = "height absent";
  double dt;
data:
  time = 31; lat = -45, 0, 45; lat_edges = -90, -20, -20, 20, 20, 90; lev = 850, 500; height = 7, 8, 9;
  T = 1, 2, 3, 4, 5, 6; dt = 10;
"""
SCALE = "program p(T: f64[{0}], dt: f64) -> (y: f64[{0}]) {{ y = dt * T }}"


@unittest.skipUnless(shutil.which("ncgen"), "needs ncgen")
class NetcdfTest(CommandTest):
    def generate(self, body, kind="nc4", name="in.nc"):
        source = f"netcdf made {{ {body} }}"
        subprocess.run(["ncgen", "-k", kind, "-o", self.folder / name], input=source, text=True, check=True)
        return name

    def vector(self, declaration, values, kind="nc4"):
        body = f"dimensions: n = {values.count(',') + 1}; variables: {declaration}; data: v = {values};"
        return self.generate(body, kind) + ":v"

    def dump(self, name, *flags):
        text = subprocess.run(["ncdump", *flags, self.folder / name], capture_output=True, text=True, check=True).stdout
        return re.sub(r"\s+", " ", text)

    def assert_has(self, text, *phrases):
        for phrase in phrases:
            self.assertIn(phrase, text)

    def peak_megabytes(self, *words):
        # A sanitizer would hold freed memory back.
        environment = {**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=0"}
        with subprocess.Popen([SCANJIT, *words], cwd=self.folder, env=environment, stderr=subprocess.DEVNULL) as child:
            _, status, usage = os.wait4(child.pid, 0)
        self.assertEqual(status, 0)
        return usage.ru_maxrss / 1024

    def quietly(self, *words):
        """The outputs of a run that has nothing to warn of."""
        result = self.call("run", *words, "--json")
        self.assertEqual(result.stderr, "")
        return json.loads(result.stdout)


class Reading(NetcdfTest):
    def test_input_binds_by_name_in_every_format(self):
        for kind in ("classic", "64-bit-offset", "cdf5", "nc4", "nc7"):
            with self.subTest(kind):
                words = self.program(SCALE.format("a, b, c")), "--input", self.generate(MODEL, kind)
                self.assertEqual(self.outputs(*words), {"y": [[[10, 20, 30], [40, 50, 60]]]})

    def test_a_value_wins_over_the_file_and_the_first_file_over_the_second(self):
        step = self.generate("variables: double dt; data: dt = 2;", name="step.nc")
        words = self.program(SCALE.format("lev, lat")), "--input", step, "--input", self.generate(MODEL)
        self.assertEqual(self.outputs(*words)["y"][0], [2, 4, 6])
        self.assertEqual(self.outputs(*words, "dt=3")["y"][0], [3, 6, 9])

    def test_axes_match_by_name_in_any_order(self):
        name = self.generate(MODEL) + ":T"
        for flags in [], ["--order", "c"], ["--order", "f"]:
            self.assertEqual(self.echo("f32[lat, lev]", name, *flags), [[1, 4], [2, 5], [3, 6]])
        self.assertEqual(self.echo("f32[lat, time, lev]", name), [[[1, 4]], [[2, 5]], [[3, 6]]])
        self.assertEqual(self.echo("f32[column, lev]", name), [[1, 4], [2, 5], [3, 6]])

    def test_matching_by_name_keeps_the_files_layout(self):
        columns = self.program("program p(T: f32[lat, lev]) -> (y: f32[lat, lev]) { y = T }")
        self.call("run", columns, "--input", self.generate(MODEL), "-o", "y.npy")
        self.assertIn(b"'fortran_order': True", (self.folder / "y.npy").read_bytes())

    def test_groups_and_names_with_colons(self):
        body = "dimensions: n = 2; group: model { variables: int v(n); data: v = 1, 2; }"
        self.assertEqual(self.echo("i32[n]", self.generate(body, name="wrfout_d01_00:00:00") + ":model/v"), [1, 2])

    def test_packed_values_are_unpacked(self):
        name = self.vector("short v(n); v:scale_factor = 0.1; v:add_offset = 200.; v:_FillValue = -1s", "3, -1")
        self.assert_same(self.echo("f64[n]", name), [3 * 0.1 + 200, nan])
        self.assertAlmostEqual(self.echo("f32[n]", name)[0], 200.3, places=4)
        name = self.vector('byte v(n); v:_Unsigned = "true"; v:scale_factor = 0.5f; v:_FillValue = -1b', "-2, -1")
        self.assert_same(self.echo("f64[n]", name), [127.0, nan])

    def test_fill_and_missing_values_become_nan(self):
        for declaration, gap in [
            ("float v(n); v:_FillValue = 1.e36f", "1.e36"),
            ("float v(n); v:_FillValue = 1.e36f; v:missing_value = -999.f", "-999"),
            ("float v(n); v:missing_value = 1.e20", "1.e20"),
            ('float v(n); v:missing_value = "-99.9"', "-99.9"),
            ("int v(n); v:missing_value = -8, -9", "-9"),
            ("float v(n)", "_"),
            ("double v(n)", "_"),
            ("int64 v(n)", "_"),
            ("short v(n); v:valid_range = 0s, 10s", "11"),
            ("double v(n); v:valid_min = 0.", "-1"),
        ]:
            with self.subTest(declaration):
                self.assert_same(self.echo("f64[n]", self.vector(declaration, f"5, {gap}")), [5.0, nan])

    def test_bytes_have_no_default_fill_value(self):
        for kind, default in ("byte", -127), ("ubyte", 255):
            self.assertEqual(self.echo("i32[n]", self.vector(f"{kind} v(n)", f"5, {default}")), [5, default])

    def test_a_float_range_on_packed_values_is_in_unpacked_units(self):
        name = self.vector("short v(n); v:add_offset = 500.f; v:valid_range = 150.f, 350.f", "-200, 200")
        self.assert_same(self.echo("f32[n]", name), [300.0, nan])

    def test_a_range_up_to_255_means_unsigned_bytes(self):
        for attribute in "valid_range = 0s, 255s", "valid_range = 0b, -1b", "valid_max = 250":
            self.assertEqual(self.echo("i32[n]", self.vector(f"byte v(n); v:{attribute}", "1, -56")), [1, 200])
        self.assertEqual(self.echo("i32[n]", self.vector("byte v(n); v:valid_range = -99s, 99s", "1, -56")), [1, -56])

    def test_a_malformed_range_is_ignored_with_a_warning(self):
        for bounds in '"0, 2"', "2.f", "0.f, 1.f, 2.f", "2.f, 0.f", "NaNf, 2.f":
            name = self.vector(f"float v(n); v:valid_range = {bounds}", "1, 3")
            result = self.call("run", self.identity("f32[n]"), f"x={name}", "--json")
            self.assertEqual(json.loads(result.stdout), {"y": [1, 3]})
            self.assert_has(result.stderr, "warning", "in.nc:v", "valid_range")

    def test_a_variable_that_is_masked_entirely_gets_a_warning(self):
        name = self.vector("float v(n); v:valid_max = 2.f", "3, 4")
        self.assert_has(self.call("run", self.identity("f32[n]"), f"x={name}").stderr, "warning", "in.nc:v", "masked")
        self.quietly("p.scan", "x=" + self.vector("float v(n); v:valid_max = 2.f", "3, 1"), "--slab=0.000001")

    def test_a_fill_value_never_passes_as_an_integer(self):
        self.assertEqual(self.echo("i64[n]", self.vector("int v(n); v:_FillValue = -999", "1, 2")), [1, 2])
        self.assert_value_refused("i32[n]", self.vector("int v(n); v:_FillValue = -999", "1, _"), "fill", "[1]")

    def test_a_conversion_that_loses_is_refused(self):
        self.assert_value_refused("f32[n]", self.vector("double v(n)", "1, 0.1"), "in.nc:v", "f64", "f32", "0.1")

    def test_mistakes_name_their_cause(self):
        self.generate(MODEL)
        self.assert_value_refused("f32[n]", "in.nc:hieght", "did you mean 'height'")
        self.assert_value_refused("f32[a, b, c, d]", "in.nc:T", "time = 1, lev = 2, lat = 3", "f32[a, b, c, d]")
        self.assert_value_refused("f32[n]", "absent.nc:T", "absent.nc", "No such file")
        self.assert_value_refused("f32[n]", "p.scan:T", "p.scan", "Unknown file format", "NetCDF", "Python package")
        self.assert_refused(["run", "p.scan", "--input", "in.nc"], "'x'", "x=in.nc:VARIABLE")
        self.assert_value_refused("f32[n]", self.vector("char v(n)", '"a"'), "text")

    def test_a_file_that_is_cut_short_is_refused(self):
        for kind in ("classic", "64-bit-offset", "cdf5", "nc4"):
            with self.subTest(kind):
                path = self.folder / self.generate(MODEL, kind)
                path.write_bytes(path.read_bytes()[:-1])
                self.assert_value_refused("f32[lev, lat]", "in.nc:T", "in.nc")


class Writing(NetcdfTest):
    def test_dimensions_and_coordinates_are_kept(self):
        self.call("run", self.program(SCALE.format("time, y_size, lev")), "-i", self.generate(MODEL), "-o", "out.nc")
        self.assert_has(
            self.dump("out.nc"),
            "time = UNLIMITED ; // (1 currently)",
            "double y(time, lat, lev) ; y:_FillValue = NaN ;",
            'y:coordinates = "height" ;',
            'lat:units = "degrees_north" ;',
            "time = 31 ;",
            "lat = -45, 0, 45 ;",
            "lat_edges = -90, -20, -20, 20, 20, 90 ;",
            "lev = 850, 500 ;",
            "height = 7, 8, 9 ;",
            "y = 10, 40, 20, 50, 30, 60 ;",
        )

    def test_other_dimensions_are_named_after_their_extents(self):
        text = """program p(x: i64[n]) -> (edges: i64[n + 1], square: bool[n, n], pair: i32[2], count: i64) {
          edges = map i in n + 1 { i }
          square = map i in n, j in n { x[i] < x[j] }
          pair, count = [1, 2], n
        }"""
        self.call("run", self.program(text), "x=[5, 6]", "-o", "out.nc")
        self.assert_has(
            self.dump("out.nc"),
            "int64 edges(n_plus_1) ;",
            "byte square(n, n_2) ;",
            "int pair(dim_2) ;",
            "square = 0, 1, 0, 0 ;",
            "count = 2 ;",
        )

    def test_an_output_may_have_a_coordinates_name(self):
        text = "program p(lev: i32[n]) -> (y, lev: i32[n]) { y, lev = lev, 100 * lev }"
        self.call("run", self.program(text), "-i", self.generate(MODEL), "-o", "out.nc")
        self.assert_has(self.dump("out.nc"), "y = 850, 500 ;", "lev = 85000, 50000 ;")

    def test_what_is_written_reads_back(self):
        self.call("run", self.identity("f32[n]"), "x=[1.5, NaN, -0.0]", "-o", "out.nc")
        self.assert_same(self.echo("f32[n]", "out.nc:y"), [1.5, nan, -0.0])
        self.call("run", self.identity("f32[n, m]"), "x=[[], []]", "-o", "out.nc")
        self.assertEqual(self.echo("f32[n, m]", "out.nc:y"), [[], []])

    def test_the_input_file_can_be_replaced(self):
        self.call("run", self.program(SCALE.format("lev, lat")), "-i", self.generate(MODEL), "-o", "in.nc")
        self.assert_has(self.dump("in.nc"), "y = 10, 20, 30, 40, 50, 60 ;", "lev = 850, 500 ;")

    def test_a_failed_write_loses_nothing(self):
        def fill_the_disk():
            resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

        self.write("out.nc", "precious")
        count = self.program("program p(x: i64) -> (y: i64[n]) { y = map i in n { x + i } }")
        self.assert_refused(["run", count, "x=1", "n=99999", "-o", "out.nc"], "out.nc", preexec_fn=fill_the_disk)
        self.assertEqual((self.files(), (self.folder / "out.nc").read_text()), (["out.nc", "p.scan"], "precious"))

    @unittest.skipUnless(CLIMATOLOGY.exists(), "set SCANJIT_TEST_DATA to a folder with NCEP_06_climo.nc")
    def test_heights_from_a_real_climatology_match_its_own(self):
        self.call("run", ROOT / "examples/heights.scan", "--input", CLIMATOLOGY, "-o", "heights.nc")
        self.assert_has(self.dump("heights.nc", "-c"), "float height(time, lev, lat, lon) ;", "lev = 1000, 925, 850,")
        error = self.program("""program p(height, Z3: f32[lev, lat, lon]) -> (mean: f64) {
          total = reduce(add, 0.0) k in lev, j in lat, i in lon { f64(abs(height[k, j, i] - Z3[k, j, i])) }
          mean = total / f64(lev * lat * lon)
        }""")
        self.assertLess(self.outputs(error, "-i", "heights.nc", "-i", CLIMATOLOGY)["mean"], 20)
