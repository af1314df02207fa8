"""What an output file keeps of its inputs, and what a program adds."""

from test_netcdf import NetcdfTest

REGIONAL = """
dimensions: time = UNLIMITED; lev = 2; rlat = 1; rlon = 2; two = 2;
variables:
  double time(time), time_bnds(time, two); time:units = "days since 2001-01-01"; time:bounds = "time_bnds";
  double rlat(rlat), rlon(rlon);
  float lev(lev), a(lev), ps(time, rlat, rlon); lev:formula_terms = "a: a ps: ps";
  char pole; pole:grid_mapping_name = "rotated_latitude_longitude";
  float lon(rlat, rlon); lon:units = "degrees_east";
  short x(time, lev, rlat, rlon); x:units = "K"; x:long_name = "temperature"; x:scale_factor = 0.5f;
    x:valid_range = 0s, 9s; x:grid_mapping = "pole"; x:coordinates = "lon"; x:ancillary_variables = "flag";
  byte flag(rlon); int other(rlon);
  :Conventions = "CF-1.8"; :history = "made";
data:
  time = 7; time_bnds = 6, 8; rlat = 0; rlon = 0, 1; lev = 1, 2; a = 3, 4; ps = 5, 6; lon = 10, 11;
  x = 2, 4, 6, 8; flag = 0, 1; other = 8, 9;
"""
DOUBLE = "program p(x: f32[n, nz]) -> (x: f32[n, nz]) { x = 2 * x }"
SUM = """program p(x: f32[n, nz]) -> (s: f32[n] with (units = "K m", long_name = "a \\"sum\\"")) {
  s = map i in n { sum(x[i]) }
}"""


class Metadata(NetcdfTest):
    def written(self, text, *words, output="out.nc"):
        self.quietly(self.program(text), *words, "-o", output)
        return self.dump(output)

    def test_a_variable_in_place_keeps_its_attributes_and_all_that_they_name(self):
        saved = self.written(DOUBLE, "-i", self.generate(REGIONAL))
        self.assert_has(
            saved,
            "float x(time, lev, rlat, rlon) ;",
            'x:units = "K" ; x:long_name = "temperature" ;',
            'x:grid_mapping = "pole" ;',
            "pole:grid_mapping_name",
            'x:coordinates = "lon" ;',
            *("x = 2, 4, 6, 8 ;", "time = 7 ;", "time_bnds = 6, 8 ;", "a = 3, 4 ;", "ps = 5, 6 ;", "flag = 0, 1 ;"),
        )
        self.assertNotRegex(saved, "scale_factor|valid_range|other")

    def test_a_new_variable_has_the_grid_the_date_and_its_own_attributes(self):
        saved = self.written(SUM, "-i", self.generate(REGIONAL))
        self.assert_has(
            saved,
            "float s(time, rlat, rlon) ;",
            's:units = "K m" ; s:long_name = "a \\"sum\\"" ;',
            's:grid_mapping = "pole" ;',
            ':Conventions = "CF-1.8" ;',
            *("s = 4, 6 ;", "time = 7 ;", "lon = 10, 11 ;"),
        )
        self.assertRegex(saved, r':history = "\d{4}-\S+ scanjit run p.scan -i in.nc -o out.nc --json\\n(", ")?made"')
        self.assertNotRegex(saved, "temperature|lev")

    def test_columns_keep_a_latitude_and_longitude_that_nothing_names(self):
        name = self.generate("""dimensions: b = 1; a = 2; variables: float x(b, a), lat(a), lon(a);
            lat:units = "degrees_north"; data: x = 1, 2; lat = 3, 4; lon = 5, 6;""")
        self.assert_has(self.written(SUM, "-i", name), 's:coordinates = "lon lat"', "lat = 3, 4 ;", "s = 1, 2 ;")
        self.assertNotIn("coordinates", self.written("program p(lon: f32) -> (lon: f32) { lon = -lon }", "-i", name))

    def test_a_climatology_in_the_year_0_gets_a_calendar_with_the_same_dates(self):
        for last, is_given in (8783, True), (8784, False):
            name = self.generate(f"""dimensions: t = 2; variables: float x(t), t(t);
                t:units = "hour since 0000-01-01 00:00:00"; data: x = 1, 2; t = 366, {last};""")
            saved = self.written("program p(x: f32) -> (y: f32) { y = x }", "-i", name)
            self.assertEqual('t:calendar = "366_day"' in saved, is_given)
            self.quietly(self.program("program p(x, y: f32) -> (z: f32) { z = x - y }"), "-i", name, "out.nc")

    def test_a_derivative_does_not_have_the_units_of_its_variable(self):
        text = 'program p(x: f32[n]) -> (y: f32[n] with (units = "K")) { y = 2 * x }'
        saved = self.written(text, "--tangent", "x", "x=[1]", "x_tl=[1]")
        self.assertEqual(("y:units" in saved, "y_tl:units" in saved), (True, False))

    def test_attributes_are_checked(self):
        text = 'program p(x: f64) -> (y: f64 with (unit = "K")) { y = x }'
        self.assert_refused(["check", self.program(text)], "p.scan:1:", "'unit'", "units, long_name")

    def test_levels_given_as_an_input_become_the_coordinate(self):
        text = """program p(x: f32[n, nz], plev: f32[np] with (units = "Pa")) -> (y: f32[n, np]) {
          y = map i in n, k in np { x[i, 0] * plev[k] }
        }"""
        saved = self.written(text, "-i", self.generate(REGIONAL), "plev=[850, 500]")
        self.assert_has(saved, "y(time, plev, rlat, rlon)", 'plev:units = "Pa" ; plev:axis = "Z"', "plev = 850, 500 ;")
        self.assert_has(saved, "y = 850, 1700, 500, 1000 ;")
        text = "program p(plev: f64[np]) -> (y: f64[np]) { y = 2 * plev }"
        self.assert_has(self.written(text, "plev=[85000, 50000]"), "y(plev)", "plev = 85000, 50000 ;")
        self.assertNotIn("x(", self.written("program p(x: f64[n]) -> (y: f64[n]) { y = x }", "x=[1, 2]"))

    def test_a_dimension_gives_way_to_an_output_of_its_name(self):
        name = self.generate("dimensions: y = 1; n = 2; variables: float y(y), x(y, n); data: y = 5; x = 1, 2;")
        text = "program p(x: f32[a, b]) -> (y: f32[a, b]) { y = x }"
        self.assert_has(self.written(text, "-i", name), "y(y_2, n)", "y_2 = 5 ;", "y = 1, 2 ;")
        self.assert_refused(["run", "p.scan", "-i", name, "-o", name], "'y'", "coordinate")

    def test_an_input_file_keeps_its_other_variables(self):
        name = self.generate(REGIONAL + "group: inner { variables: int v(rlon); data: v = 3, 4; }")
        saved = self.written(SUM, "-i", name, output=f"./{name}")
        self.assert_has(saved, "s = 4, 6 ;", "other = 8, 9 ;", "x = 2, 4, 6, 8 ;", "x:scale_factor", "v = 3, 4 ;")
        self.assert_has(self.written(DOUBLE, "-i", name, output=name), "s = 4, 6 ;", "other = 8, 9 ;", "float x(")
        self.assert_refused(["run", "p.scan", "-i", name, "--select", "lev=0", "-o", name], name, "--select")

    def test_an_input_file_that_was_read_backwards_keeps_its_direction(self):
        body = "dimensions: lev = 2; variables: float lev(lev), {0}(lev); data: lev = {1}; {0} = 1, 2;"
        first, second = (
            self.generate(body.format(*each), name=f"{each[0]}.nc") for each in [("q", "5, 9"), ("u", "9, 5")]
        )
        text = "program p(q, u: f32[nz]) -> (y: f32[nz]) { y = 10 * q + u }"
        saved = self.written(text, "-i", first, "-i", second, output=second)
        self.assert_has(saved, "lev = 9, 5 ;", "u = 1, 2 ;", "y = 21, 12 ;")
