"""Which dimensions of a file stand for a program's axes."""

import json

from test_netcdf import NetcdfTest

SUM = "program p(q: f64[n, nz]) -> (s: f64[n]) { s = map i in n { sum(q[i]) } }"
ONE_COLUMN = "program p(q: f64[nz]) -> (s: f64) { s = sum(q) }"
PRODUCT = "program p(q, u: f64[nz]) -> (y: f64[nz]) { y = q * u }"


class Matching(NetcdfTest):
    def field(self, dimensions, declarations="", name="in.nc"):
        """A file in which q counts from 1."""
        count = 1
        for length in dimensions.values():
            count *= length
        lengths = "".join(f"{each} = {length}; " for each, length in dimensions.items())
        values = ", ".join(map(str, range(1, count + 1)))
        body = f"dimensions: {lengths} variables: float q({', '.join(dimensions)}); {declarations} data: q = {values};"
        return self.generate(body, name=name)

    def test_each_sign_of_the_conventions_marks_the_levels(self):
        for sign in 'axis = "Z"', 'positive = "Down"', 'standard_name = "air_pressure"', 'units = "hPa"':
            name = self.field({"a": 2, "b": 3}, f"float a(a); a:{sign};")
            self.assertEqual(self.quietly(self.program(SUM), "-i", name), {"s": [5, 7, 9]}, sign)

    def test_usual_names_do_where_nothing_is_described(self):
        for levels in "bottom_top", "height_2", "nVertLevels":
            self.assertEqual(self.quietly(self.program(SUM), "-i", self.field({levels: 2, "b": 3})), {"s": [5, 7, 9]})

    def test_the_description_wins_over_a_usual_name(self):
        name = self.field({"a": 2, "level": 3}, 'float a(a); a:axis = "Z"; float level(level); level:axis = "X";')
        self.assertEqual(self.quietly(self.program(SUM), "-i", name), {"s": [5, 7, 9]})

    def test_position_comes_last_and_the_flag_first(self):
        words = self.program(SUM), "-i", self.field({"a": 2, "b": 3})
        self.assertEqual(self.quietly(*words), {"s": [6, 15]})
        self.assertEqual(self.quietly(*words, "--dim", "nz=a"), {"s": [5, 7, 9]})
        self.assert_refused(["run", *words, "--dim", "nzz=a"], "did you mean 'nz'")
        self.assert_refused(["run", *words, "--dim", "nz=c"], "a = 2, b = 3")

    def test_a_match_that_the_file_contradicts_is_refused(self):
        name = self.field({"a": 2, "b": 3}, 'float a(a); a:units = "degrees_north"; float b(b); b:axis = "X";')
        words = self.program(SUM), "-i", name
        self.assert_refused(["run", *words], "a = 2, b = 3", "vertical", "--dim nz=b")
        self.assertEqual(self.quietly(*words, "--dim", "nz=b"), {"s": [6, 15]})
        self.assert_has(self.call("run", self.identity("f64[n, nz]"), "x=in.nc:q").stderr, "warning", "--dim nz=b")

    def test_a_single_level_or_column_is_not_dropped_to_shift_the_others(self):
        self.assertEqual(self.quietly(self.program(SUM), "-i", self.field({"lev": 1, "lat": 2, "lon": 2})),
                         {"s": [1, 2, 3, 4]})  # fmt: skip
        self.assertEqual(self.outputs("p.scan", "-i", self.field({"a": 2, "b": 1, "c": 3})), {"s": [[6], [15]]})

    def test_n_is_the_steps_of_a_single_column_with_a_warning_if_that_matters(self):
        name = self.field({"time": 2, "lev": 3, "lat": 1, "lon": 1})
        self.assertEqual(self.quietly(self.program(SUM), "-i", name), {"s": [6, 15]})
        total = self.program("program p(q: f64[n, nz]) -> (s: f64) { s = sum(q[:, 0]) }")
        self.assert_has(self.call("run", total, "-i", name).stderr, "warning", "--dim n=time")
        self.assertEqual(self.quietly(total, "-i", name, "--dim", "n=lat,lon"), {"s": [1, 4]})
        along_x = self.program(ONE_COLUMN.replace("nz", "nx"))
        self.assert_has(self.call("run", along_x, "-i", name).stderr, "warning", "'lon', of length 1", "'time'")

    def test_work_along_an_unknown_size_gets_a_warning_if_it_misses_the_levels(self):
        words = self.program(SUM.replace("nz", "m")), "-i", self.field({"lev": 2, "lat": 2, "lon": 2})
        self.assert_has(self.call("run", *words).stderr, "warning", "'lon'", "the levels 'lev'", "--dim m=")
        self.assertEqual(self.quietly(*words, "--dim", "m=lev"), {"s": [6, 8, 10, 12]})
        self.assert_has(self.call("run", self.program(ONE_COLUMN.replace("nz", "n")), *words[1:]).stderr, "--dim n=")
        self.quietly(self.identity("f64[a, b]"), "x=in.nc:q")

    def test_other_dimensions_are_mapped_over_and_horizontal_ones_are_the_columns(self):
        name = self.field({"time": 2, "member": 2, "lev": 2, "lat": 2, "lon": 2})
        sums = [[[6, 8, 10, 12], [22, 24, 26, 28]], [[38, 40, 42, 44], [54, 56, 58, 60]]]
        self.assertEqual(self.quietly(self.program(SUM), "-i", name, "-o", "out.nc"), {"s": sums})
        self.assert_has(self.dump("out.nc"), "s(time, member, lat, lon)", "s = 6, 8, 10, 12, 22,")
        self.assertEqual(self.quietly(self.program(ONE_COLUMN), "-i", name)["s"][1][0], [[38, 40], [42, 44]])

    def test_an_argument_without_a_mapped_dimension_is_shared(self):
        name = self.generate("""dimensions: time = 2; lev = 2; variables: float q(time, lev), u(lev);
                                data: q = 1, 2, 3, 4; u = 10, 100;""")
        self.assertEqual(self.quietly(self.program(PRODUCT), "-i", name), {"y": [[10, 200], [30, 400]]})

    def test_one_size_is_one_dimension_in_every_argument(self):
        name = self.generate("""dimensions: a = 2; b = 2; variables: float q(a, b), u(b, a);
                                data: q = 1, 2, 3, 4; u = 1, 3, 2, 4;""")
        difference = self.program("program p(q, u: f64[r, c]) -> (y: f64[r, c]) { y = q - u }")
        self.assertEqual(self.quietly(difference, "-i", name), {"y": [[0, 0], [0, 0]]})

    def test_steps_and_ranges_can_be_selected(self):
        words = self.program(ONE_COLUMN), "-i", self.field({"time": 4, "lev": 2})
        for chosen, sums in {"1": 7, "-1": 15, "1:3": [7, 11], "::3": [3, 15], "-2:": [11, 15]}.items():
            self.assertEqual(self.quietly(*words, "--select", f"time={chosen}"), {"s": sums})
        self.assertEqual(self.quietly(*words, "--select", "lev=1"), {"s": [2, 4, 6, 8]})
        self.assert_refused(["run", *words, "--select", "time=4"], "'time'", "0 to 3")
        self.assert_refused(["run", *words, "--select", "tiem=0"], "'tiem'")
        self.assert_refused(["run", *words, "--select", "time=2001-01"], "indices", status=2)


class Aligning(NetcdfTest):
    def along(self, variable, dimension, units, coordinates, more=""):
        count = coordinates.count(",") + 1
        body = f"""dimensions: {dimension} = {count}; variables: float {variable}({dimension});
            double {dimension}({dimension}); {dimension}:units = "{units}"; {more}
            data: {dimension} = {coordinates}; {variable} = {", ".join(map(str, range(1, count + 1)))};"""
        return f"--input={self.generate(body, name=f'{variable}.nc')}"

    def test_reversed_coordinates_are_aligned_and_others_refused(self):
        words = self.program(PRODUCT), self.along("q", "lev", "hPa", "1000, 850, 500")
        self.assertEqual(self.quietly(*words, self.along("u", "plev", "Pa", "5e4, 8.5e4, 1e5")), {"y": [3, 4, 3]})
        other = self.along("u", "lev", "hPa", "1000, 700, 500")
        self.assert_refused(["run", *words, other], "q.nc:q", "u.nc:u", "850", "700", "--ignore-coordinate lev")
        self.assertEqual(self.quietly(*words, other, "--ignore-coordinate", "lev"), {"y": [1, 4, 9]})

    def test_a_selection_takes_the_same_levels_from_each_file(self):
        first = self.along("q", "lev", "hPa", "1000, 850, 500, 200")
        words = self.program(PRODUCT), first, self.along("u", "lev", "hPa", "200, 500, 850, 1000")
        self.assertEqual(self.quietly(*words, "--select", "lev=::2"), {"y": [4, 6]})
        self.program("program p(q, u: f64) -> (y: f64) { y = q * u }")
        self.assertEqual(self.quietly(*words, "--select", "lev=0"), {"y": 4})
        self.along("u", "lev", "hPa", "1000, 700")
        self.assertEqual(self.quietly(*words, "--select", "lev=0"), {"y": 1})
        self.assert_refused(["run", *words, "--select", "lev=1"], "850 hPa", "700 hPa", "--ignore-coordinate lev")

    def test_half_levels_are_made_to_run_like_full_ones(self):
        text = "program p(q: f64[nz], u: f64[nz + 1]) -> (y: f64[nz]) { y = map k in nz { 10 * q[k] + u[k] } }"
        words = self.program(text), self.along("q", "lev", "m", "5, 15")
        self.assertEqual(self.quietly(*words, self.along("u", "ilev", "m", "0, 10, 20")), {"y": [11, 22]})
        self.assertEqual(self.quietly(*words, self.along("u", "ilev", "m", "20, 10, 0")), {"y": [13, 22]})

    def test_dates_are_compared_in_any_units(self):
        product = self.program("program p(q, u: f64) -> (y: f64) { y = q * u }")
        for calendar, units, times in [
            ("standard", "hours since 1900-01-01 00:00:00.0", "878016, 878040"),
            ("standard", "days since 1-1-1", "730181, 730182"),
            ("proleptic_gregorian", "days since 0001-01-01T00:00:00Z", "730179, 730180"),
            ("noleap", "days since 2000-01-01 12:00", "58.5, 59.5"),
            ("360_day", "days since 1999-01-01", "420, 421"),
        ]:
            more = f'time:calendar = "{calendar}";'
            words = product, self.along("q", "time", "days since 2000-03-01", "0, 1", more)
            self.assertEqual(self.quietly(*words, self.along("u", "time", units, times, more)), {"y": [1, 4]}, units)
            self.assert_refused(["run", *words, self.along("u", "time", units, "0, 1", more)], "coordinates differ")

    def test_single_times_that_differ_get_a_warning(self):
        product = self.program("program p(q, u: f64) -> (y: f64) { y = q * u }")
        inputs = [self.along(name, "time", "days since 2000-01-01", day) for name, day in [("q", "1"), ("u", "2")]]
        result = self.call("run", product, *inputs, "--json")
        self.assertEqual(json.loads(result.stdout), {"y": 1})
        self.assert_has(result.stderr, "warning", "q.nc:q", "u.nc:u")

    def test_so_does_a_single_time_that_serves_a_series(self):
        product = self.program("program p(q, u: f64) -> (y: f64) { y = q * u }")
        inputs = [self.along(name, "time", "days since 2000-01-01", days) for name, days in [("q", "1, 2"), ("u", "2")]]
        self.assert_has(self.call("run", product, *inputs).stderr, "warning", "u.nc:u", "every 'time'")
        self.assertEqual(self.quietly(product, *inputs, "--ignore-coordinate", "time"), {"y": [1, 2]})
