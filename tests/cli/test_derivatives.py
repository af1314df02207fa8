"""--tangent, --adjoint and verify. The random tests hold both derivatives to differences and to each other."""

import json
import math
import re

from command import ROOT, CommandTest

INF, NAN = math.inf, math.nan
SMOOTH = "sqrt cbrt exp exp2 expm1 log log2 log1p log10 sin cos tan asin acos atan sinh cosh tanh erf erfc gamma abs"
NEWTON = "fn root(a) { while abs(x * x - a) > 0.1 with (x = a) { x = (x + a / x) / 2 } }"


def given(**values):
    return [f"{name}={json.dumps(value)}" for name, value in values.items()]


def pointwise(expression, before=""):
    return (
        f"{before}\nprogram p(a, _b: f64[n]) -> (y: f64[n]) {{ y = map i in n {{ x, b = a[i], _b[i]; {expression} }} }}"
    )


class Derivatives(CommandTest):
    def interpreted(self, text, *words, **values):
        return self.outputs(self.program(text), "--backend", "interp", *words, *given(**values))

    def assert_slopes(self, expression, x, expected, b=0, weight=1, before=""):
        """With respect to x, in both directions."""
        text, values = pointwise(expression, before), {"a": [x], "_b": [b]}
        self.assertEqual(self.interpreted(text, "--tangent", "a", a_tl=[weight], **values)["y_tl"], [expected])
        self.assertEqual(self.interpreted(text, "--adjoint", "a", y_ad=[weight], **values)["a_ad"], [expected])

    def verify(self, text, *words, status=0, **values):
        return self.call("verify", self.program(text), "--backend", "interp", *words, *given(**values), status=status)

    def test_kinks_and_singular_points(self):
        for expression, expected in {
            "min(x, b)": 1,
            "max(b, x)": 0,
            "abs(x)": 1,
            "sqrt(x) + cbrt(x) + x ** 0.875 + hypot(x, b)": 0,
            "pow(x, b + 1)": 1,
            "select(x > 0, log(x) / x, 3 * x)": 3,
            "min(2 * x + 1, (x + 5) / x * (x + 1))": 2,
            "exp(-(x + 1) / b * (x + 2))": 0,
            "floor(x) + f64(i32(x))": 0,
        }.items():
            with self.subTest(expression):
                self.assert_slopes(expression, 0, expected)

    def test_a_zero_perturbation_stays_zero(self):
        for expression in ("x * b", "exp(x * b + 1) * x", "log(x - 2) / b", "x / (b * x)"):
            for b in (INF, NAN):
                with self.subTest(expression, b=b):
                    self.assert_slopes(expression, 2, 0, b=b, weight=0)
        self.assert_slopes("x * b", 2, INF, b=INF)

    def test_every_function_passes_both_tests(self):
        binary = ["pow", "hypot", "atan2", "fmod", "copysign", "fmin", "fmax", "sign"]
        calls = [f"{f}(x)" for f in SMOOTH.split()] + [f"{f}(x, b)" for f in binary] + ["fma(x, b, x)", "gamma(-x)"]
        for call in calls:
            with self.subTest(call):
                self.verify(pointwise(call), a=[0.3, 0.9], _b=[0.8, 0.4])

    def test_a_derivative_can_be_scaled_or_stopped(self):
        self.assert_slopes("scale_derivative(x * x, b)", 3, 1.5, b=0.25)
        self.assert_slopes("x * scale_derivative(x, 0)", 3, 3)
        self.assert_slopes("with_derivative(round(x), x * x)", 3.25, 6.5)
        self.assertEqual(self.interpreted(pointwise("scale_derivative(x, 0.5)"), a=[3], _b=[0])["y"], [3])

    def test_a_rule_replaces_the_derivative_and_keeps_the_value(self):
        rule = NEWTON + " tangent (x) { a_tl / (2 * x) }"
        (value,) = self.interpreted(pointwise("root(x)", rule), a=[4], _b=[0])["y"]
        self.assertEqual([value], self.interpreted(pointwise("root(x)", NEWTON), a=[4], _b=[0])["y"])
        self.assert_slopes("root(x) + root(2.0)", 4, 1 / (2 * value), before=rule)

    def test_a_rule_may_have_arrays_records_integers_and_its_own_function(self):
        text = """
            fn solve(m, rhs, first) {
              x = scan k in len(rhs) with (x = 0.0) {
                x = (rhs[k] - select(k > first, m.low[k] * x, 0)) / m.diagonal[k]
              }
              x, first
            } tangent (x, _first) {
              moved = map k in len(x) { m_tl.diagonal[k] * x[k] + if k > first { m_tl.low[k] * x[k - 1] } else { 0 } }
              solve(m, rhs_tl - moved, first)
            }
            program p(a, b, d: f64[n, nz]) -> (y: f64[n, nz]) {
              y = map i in n { x, _ = solve((low = a[i], diagonal = b[i]), d[i], 0); x }
            }"""
        values = {"a": [[1, 2, 3]], "b": [[4, 5, 6]], "d": [[7, 8, 9]]}
        self.verify(text, **values)
        self.verify(text.replace("rhs_tl - moved", "rhs_tl + moved"), status=1, **values)

    def test_a_rule_that_cannot_be_right_is_refused(self):
        for rule, phrase in {
            "{ v_tl * v_tl }": "must be linear",
            "{ 2 * v }": "must be linear",
            "{ v_tl + 1 }": "must be linear",
            "{ v / v_tl }": "must be linear",
            "{ max(v_tl, 0) }": "must be linear",
            "{ if v_tl > 0 { v_tl } else { 0 } }": "tests a perturbation",
            "{ v_tl, v_tl }": "'f' gives 1 value, but its tangent rule gives 2",
            "(c, d) { c * d * v_tl }": "names 2",
        }.items():
            with self.subTest(rule):
                file = self.program(pointwise("f(x) + b", "fn f(v) { v }\ntangent " + rule))
                self.assert_refused(["check", file, "--adjoint", "a"], "p.scan:2:", phrase)
        file = self.program(pointwise("f(x) + b", "param c: f64 = 2\nfn f(v) { c * v } tangent { c * v_tl }"))
        self.call("check", file, "--tangent", "a")
        self.assert_refused(["check", file, "--tangent", "a,c"], "p.scan:2:", "active parameter")

    def test_bad_names_are_named(self):
        file = self.program("program p(rho, a, a_tl: f64, k: i32) -> (y: f64) { y = rho * a * a_tl * f64(k) }")
        for flag, name, phrase in [
            ("--adjoint", "rh", "did you mean 'rho'"),
            ("--adjoint", "k", "'k' cannot be active, because it is i32"),
            ("--tangent", "y", "'y' cannot be active, because it is an output"),
            ("--tangent", "a", "would be called 'a_tl'"),
        ]:
            self.assert_refused(["check", file, flag, name], phrase)
        self.assert_refused(["check", file, "--adjoint", ""], "needs the names", status=2)

    def test_the_tangent_of_the_adjoint_is_the_hessian_times_a_vector(self):
        text = "program p(x: f64[n]) -> (y: f64) { y = fold k in n with (s = 1.0) { s *= x[k] * x[k] } }"
        got = self.interpreted(text, "--adjoint", "x", "--tangent", "x", x=[2, 3], y_ad=1, x_tl=[1, 10])
        self.assertEqual((got["x_ad"], got["x_ad_tl"]), ([36, 24], [18 + 240, 24 + 80]))

    def test_a_while_loop_has_a_tape_of_fixed_size(self):
        text = """program p(a: f64[n], trips: i64[n]) -> (y: f64[n]) {
                    y = map i in n { while k < trips[i] with (k = 0, s = 1.0) { k += 1; s *= a[i] } final (s) } }"""
        trips, a = [0, 1, 16, 17, 256, 257, 4097, 70000], 1 + 2**-16
        got = self.outputs(self.program(text), "--adjoint", "a", *given(a=[a] * 8, trips=trips, y_ad=[1] * 8))
        for count, slope in zip(trips, got["a_ad"], strict=True):
            self.assertAlmostEqual(slope, count * a ** (count - 1), delta=1e-10 * count)

    def test_column_schemes_keep_lanes_and_threads_and_need_no_field(self):
        for name, active in {"tridiag": "a,b,c,d", "kessler": "theta,qv,qc,qr"}.items():
            report = self.call("explain", ROOT / f"examples/{name}.scan", "--adjoint", active, "--order", "f").stdout
            self.assertIn("mapPar @ loop(i)", report)
            self.assertIn("vectorize", report)
            temporaries = re.search(r"temporaries:\n(.*?)\n\n", report, re.DOTALL)[1]
            self.assertIn("each thread's scratch", temporaries)
            self.assertNotRegex(temporaries, r"\bn\b")

    def test_printed_text_binds_two_outputs_with_one_value(self):
        file = self.program("program p(x: f64[n]) -> (x, y: f64[n]) { y = map v in x { v * v }; x = y }")
        self.call("emit", file, "--lang", "scan", "-o", "printed.scan")
        self.assertEqual(self.outputs("printed.scan", "x=[3]", "--backend", "interp"), {"x": [9], "y": [9]})

    def test_small_arrays_need_no_tape(self):
        text = self.call("emit", ROOT / "bench/kernels/species_solve.scan", "--adjoint", "a,b", "--lang", "scan").stdout
        self.assertNotIn("fold", text)
        self.assertEqual(text.count("scan k"), 2)

    def test_kessler_is_finite_and_right_in_dry_and_wet_columns(self):
        def both(*levels):
            return [levels, levels]

        values = given(
            theta=both(300, 303, 306),
            qv=both(0.021, 0.012, 0.009),
            qc=[[0, 0, 0], [2e-3, 1.5e-3, 0]],
            qr=[[0, 0, 0], [1e-3, 2e-3, 4e-3]],
            rho=both(1.15, 1.1, 1.05),
            exner=both(1, 0.99, 0.98),
            z=both(50, 200, 400),
            dt=60,
        )
        self.assertIn("in 2 columns", self.call("verify", ROOT / "examples/kessler.scan", *values).stdout)

    def test_verify_names_the_columns_that_fail(self):
        text = """program p(t: f64[n, nz], rate: f64) -> (y: f64[n, nz], z: f64[n, nz]) {
                    y, z = map i in n {
                      scan k in nz with (s = 0.0) { s += rate * t[i, k]; yield s, floor(t[i, k]) + s } } }"""
        self.assertIn("in 3 columns", self.verify(text, t=[[1.5, 2.5]] * 3, rate=2).stdout)
        text = text.replace("floor(t[i, k])", "select(i == 1, scale_derivative(t[i, k], 0.5), 0)")
        result = self.verify(text, "--adjoint", "t", status=1, t=[[1.5, 2.5]] * 3, rate=2)
        self.assertEqual(re.findall(r"FAILS for (.*):.* in '(.)'", result.stdout), [("n=1", "z")])
        self.assertIn("the Taylor test fails", result.stderr)

    def test_verify_sees_an_infinite_slope_and_columns_that_are_coupled(self):
        result = self.verify(pointwise("asin(x) + b"), status=1, a=[0.5, 1], _b=[1, 1])
        self.assertIn("FAILS for n=1: not finite", result.stdout)
        self.assertIn("the symmetry test fails", result.stderr)
        self.assertIn(
            "in 1 column\n", self.verify(pointwise("x * a[(i + 2) % n] + b"), a=[1, 2, 3, 4], _b=[1] * 4).stdout
        )

    def test_verify_allows_for_single_precision_and_masked_points(self):
        result = self.verify(pointwise("x * exp(b)").replace("f64", "f32"), a=[1, NAN, 3], _b=[1, 2, 0.5])
        self.assertIn("'y' is not finite at 1 of its 3 elements", result.stdout)
        self.assertIn("nothing to test", self.verify(pointwise("x * b"), status=1, a=[NAN], _b=[1]).stderr)
