"""Values written as JSON, and what `run` prints."""

import json
import struct
from math import inf, nan

from command import CommandTest


class Json(CommandTest):
    def test_floats_read_back_exactly(self):
        values = [0.1, 1 / 3, -0.0, 5e-324, 1.7976931348623157e308, 1e22, 123456789.0, nan, inf, -inf]
        self.assert_same(self.echo("f64[n]", json.dumps(values)), values)

    def test_integers_become_floats_with_their_sign_and_size(self):
        self.assert_same(self.echo("f64[n]", f"[-0, 0, {10**20}, -{10**30}]"), [-0.0, 0.0, 1e20, -1e30])

    def test_a_decimal_rounds_to_f32_once(self):
        # Just above the midpoint of two floats, which is where rounding through f64 would land.
        self.assertEqual(self.echo("f32", "1.00000005960464477539062500001"), 1 + 2**-23)
        self.assertEqual(self.echo("f32", "0.1"), struct.unpack("f", struct.pack("f", 0.1))[0])

    def test_integers_keep_all_their_bits(self):
        values = [2**63 - 1, -(2**63), 2**53 + 1]
        self.assert_same(self.echo("i64[n]", json.dumps(values)), values)
        self.assert_same(self.echo("i32[n]", "[2.0, 1e3, -2147483648]"), [2, 1000, -(2**31)])

    def test_numbers_are_those_of_the_language(self):
        typed = {".5": 0.5, "+1": 1.0, "5.": 5.0, "-.5E+1": -5.0, "1.e2": 100.0, "007": 7.0, "nan": nan, "-inf": -inf}
        for text, value in typed.items():
            self.assert_same(self.echo("f64", text), value)
        self.assert_same(self.echo("f64[n]", f"[{', '.join(typed)}]"), list(typed.values()))
        self.assert_same(self.echo("i64[n]", "[+1, -007, 010]"), [1, -7, 10])

    def test_bools(self):
        self.assert_same(self.echo("bool[n]", "[true, false, 1, 0]"), [True, False, True, False])

    def test_either_order_gives_the_same_values(self):
        values = [[[100 * i + 10 * j + k for k in range(4)] for j in range(3)] for i in range(2)]
        for order in "cf":
            self.assertEqual(self.echo("i32[a, b, c]", json.dumps(values), "--order", order), values)

    def test_what_would_change_is_refused(self):
        for kind, value, *phrases in [
            ("i32[n]", "[1, 1.5]", "[1]", "1.5", "not an integer"),
            ("i32", "2147483648", "out of range"),
            ("i64", str(2**63), "out of range"),
            ("i64", str(-(2**63) - 1), "out of range"),
            ("i64", "NaN", "not an integer"),
            ("f32", "1e39", "out of range"),
            ("f64", "1e999", "out of range"),
            ("bool", "2", "out of range"),
            ("f64", "true", "not a number"),
            ("f64[n]", "[1, null]", "not a number"),
            ("f64[n]", '["1"]', "not a number"),
            ("f64", "1,5", "not JSON"),
            ("f64", "1.d0", "not JSON"),
            ("f64", "", "not JSON"),
            ("f64[n]", "[1, 2", "not JSON"),
            ("f64[n]", "[1] 2", "not JSON"),
            ("f64[n]", "1", "rank 0"),
            ("f64[n]", "[[1]]", "rank 2"),
            ("f64[n, m]", "[[1, 2], [3]]", "[1]", "length 1"),
            ("f64[n, m]", "[[1], 2]", "not a list"),
        ]:
            with self.subTest(kind=kind, value=value):
                self.assert_value_refused(kind, value, "'x'", *phrases)

    def test_an_empty_list_is_an_empty_array_of_any_rank(self):
        self.assertEqual(self.echo("f64[a, b, 3]", "[]"), [])
        self.assertEqual(self.echo("f64[a, b, c]", "[[], []]"), [[], []])
        text = "program p(x: f64[n, nz + 1], h: f64[nz]) -> (y: f64[nz]) { y = h }"
        self.assertEqual(self.outputs(self.program(text), "x=[]", "h=[1, 2]"), {"y": [1, 2]})


class Binding(CommandTest):
    def test_an_output_starts_as_zeros_or_as_given(self):
        inner = self.program("program p(x: i32[n]) -> (y: i32[n]) { y = map i in 1..n { x[i] } }")
        self.assertEqual(self.outputs(inner, "x=[1, 2]"), {"y": [0, 2]})
        self.assertEqual(self.outputs(inner, "x=[1, 2]", "y=[7, 7]"), {"y": [7, 2]})

    def test_a_size_that_only_an_output_has(self):
        count = self.program("program p(x: i64) -> (y: i64[m]) { y = map i in m { x + i } }")
        self.assertEqual(self.outputs(count, "x=5", "m=3"), {"y": [5, 6, 7]})
        self.assertEqual(self.outputs(count, "x=5", "y=[0, 0]"), {"y": [5, 6]})
        self.assert_refused(["run", count, "x=5"], "'m'")
        self.assert_refused(["run", count, "x=5", "m=-1"], "'m' is a size")
        self.assert_refused(["run", count, "x=5", "m=3", "y=[0]"], "m=3", "[1]")

    def test_missing_and_misspelt_arguments(self):
        add = self.program("program p(pressure, other: f64[n]) -> (y: f64[n]) { y = pressure + other }")
        self.assert_refused(["run", add], "'pressure' (f64[n]), 'other' (f64[n])")
        self.assert_refused(["run", add, "presure=[1]"], "did you mean 'pressure'")

    def test_the_summary_has_shape_range_and_mean(self):
        copy = self.program("program p(x: f64[n, m], k: i64, e: f32[z]) -> (y: f64[n, m], j: i64, f: f32[z]) {\n"
                            "  y, j, f = x, k, e\n}")  # fmt: skip
        self.assertEqual(
            self.call("run", copy, "x=[[1, NaN], [-2, 7]]", "k=4", "e=[]").stdout,
            "y: f64[2, 2]  min -2  max 7  mean 2  NaN in 1 of 4\nj: i64 = 4\nf: f32[0]  empty\n",
        )

    def test_json_can_be_saved(self):
        self.assertEqual(self.call("run", self.identity("i32[n]"), "x=[1, 2]", "-o", "out.json").stdout, "")
        self.assertEqual(json.loads((self.folder / "out.json").read_text()), {"y": [1, 2]})

    def test_its_own_json_and_folders_read_back(self):
        step = self.program("program p(x: f64[n], k: i64, on: bool[n]) -> (x: f64[n], k: i64, on: bool[n]) {\n"
                            "  x, k, on = -x, k + 1, not on\n}")  # fmt: skip
        for saved in "out.json", "folder":
            self.call("run", step, "x=[0.1, NaN, inf, 0]", "k=1", "on=[1, 0, 0, 1]", "-o", saved)
            expected = {"x": [0.1, nan, inf, 0.0], "k": 3, "on": [True, False, False, True]}
            self.assert_same(self.outputs(step, "-i", saved), expected)
            self.assert_same(self.outputs(step, f"x={saved}", f"k={saved}:k", f"on={saved}"), expected)
        self.assert_refused(["run", step, "-i", "out.json", "x=out.json:y"], "out.json has no member 'y'")

    def test_the_name_of_another_format_does_not_become_a_folder(self):
        for name in "out.csv", "out.zarr", "out.npz", "out.grb2", "out.h5", "OUT.TXT", "-":
            self.assert_refused(["run", self.identity("f64"), "x=1", "-o", name], name, "FILE.nc")
        self.assertEqual(self.files(), ["p.scan"])
        for name in "run_0.5", "run.v2", "out.csv/":
            self.call("run", "p.scan", "x=1", "-o", name)
            self.assertTrue((self.folder / name / "y.npy").exists())
