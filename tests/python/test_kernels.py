"""Python functions as kernels. Python itself, running the same function, is the oracle."""

import math
import os
import pickle
import random
import tempfile
import types
import unittest
from pathlib import Path
from typing import NamedTuple

import numpy as np
from support import Case, uniform

import scanjit
from scanjit import bool_, f32, f64, i32, i64

COLUMNS = np.random.default_rng(0).normal(size=(9, 6)).round(1)
TABLE = np.array([[1.0, 2.0], [3.0, 5.0], [7.0, 11.0]])


class Layer(NamedTuple):
    base: int
    top: int


class Oracle(Case):
    def check(self, function, *inputs, tolerance=0.0):
        """On all columns at once, against Python on each. So does the kernel's text, by way of a pickle."""
        kernel, inputs = scanjit.kernel(function), inputs or [COLUMNS]
        with np.errstate(all="ignore"):
            expected = [function(*(each[i].copy() for each in inputs)) for i in range(len(inputs[0]))]
        expected = (
            [np.array(each) for each in zip(*expected, strict=True)]
            if isinstance(expected[0], tuple)
            else [np.array(expected)]
        )
        for version in kernel, pickle.loads(pickle.dumps(kernel)):
            results = version(*(each.copy() for each in inputs))
            for number, pair in enumerate(
                zip(results if isinstance(results, tuple) else [results], expected, strict=True)
            ):
                np.testing.assert_allclose(*pair, rtol=tolerance, err_msg=f"result {number}")
                self.assertEqual(*((each.dtype, each.shape) for each in pair), f"result {number}")
        return kernel


class ControlFlow(Oracle):
    def test_break_continue_and_else(self):
        def f(t: f64["z"]):
            total = count = 0
            for k in range(len(t)):
                if t[k] < -1:
                    break
                if t[k] < 0:
                    continue
                total += t[k]
                count += 1
            else:
                total = -total
            return total + 0.0, count, k

        self.check(f)

    def test_returns_from_nested_loops(self):
        def first_pair(t, gap):
            for i in range(len(t)):
                j = i + 1
                while j < len(t):
                    if t[j] - t[i] > gap:
                        return Layer(i, j)
                    j += 1
            return Layer(base=-1, top=-1)

        def f(t: f64["z"]):
            layer = first_pair(t, gap=2.0)
            if layer.top < 0:
                return 0.0, layer.base
            return t[layer.top], layer[0]

        self.check(f)

    def test_arrays_returned_from_within_loops(self):
        def f(t: f64["z"]):
            kept = np.zeros_like(t)
            for k in range(len(t)):
                for j in range(k):
                    if t[j] + t[k] > 2:
                        return kept * j, k
                else:
                    if t[k] < -0.6:
                        return t - kept, -k
                kept[k] = t[k]
            return -kept, 0

        self.assertEqual(set(np.sign(self.check(f)(COLUMNS)[1])), {-1, 0, 1})

    def test_while(self):
        def f(t: f64["z"]):
            x, steps, k = abs(t[0]) + 1, 0, 0
            while True:
                x, before = (x + 2 / x) / 2, x
                steps += 1
                if abs(x - before) < 1e-9:
                    break
            while k < len(t) and t[k] < 0.5:
                k += 1
            else:
                k = -k
            return x, steps, k

        self.check(f)

    def test_every_kind_of_for(self):
        def f(t: f64["z"]):
            s, n = 0.0, t.shape[0]
            for k in range(n - 1, 0, -1):
                s = 2 * s + t[k]
            for k in range(1, n, 2):
                s = 2 * s + k
            for k in reversed(range(n - 1, -1, -4)):
                s = 2 * s + k
            for k, (a, b) in enumerate(zip(t[1:], reversed(t)), 1):  # noqa: B905
                s = 2 * s + k * a - b
            for weight in 0.5, 2, t[0]:
                s *= weight
            for row in TABLE:
                s += row[1]
            return s

        self.check(f)

    def test_conditions_give_pythons_values(self):
        def f(t: f64["z"]):
            a, b = t[0], t[1]
            kept = c if (c := a * b) > 0 else 1
            return max(a, 0.0) or b, a and b, -0.5 < a <= b, not min(a, 0.0), kept + 0.0, (a > 0) & ~(b > 0) ^ (a > b)

        self.check(f)

    def test_a_variable_that_only_some_paths_bind(self):
        def f(t: f64["z"]) -> f64:
            for value in t:
                if value > 0:
                    last = value
            return last  # here

        kernel = self.check(f, abs(COLUMNS) * [1, 1, -1, 1, -1, -1] + [1, 0, 0, 0, 0, 0])
        self.assertPointsAt(self.assertFails(scanjit.RunError, "'last' has not been given", kernel, [-1.0]), f)

    def test_assert_raise_and_a_missing_return(self):
        @scanjit.kernel
        def f(x: f64) -> f64:
            assert x < 10, "too warm"  # here
            if x < 0:
                raise ValueError("too cold")
            if x > 1:
                return x

        self.assertEqual(f(2.0), 2)
        self.assertPointsAt(self.assertFails(scanjit.RunError, "too warm", f, [2.0, 11.0]), f)
        self.assertFails(scanjit.RunError, "too cold", f, -1.0)
        self.assertFails(scanjit.RunError, "without returning", f, 0.5)

    def test_checking_mode_prints_and_finds_the_first_nan(self):
        text = "def f(x: f64):\n    print(f'x is {x:.1f}')\n    return max(0.0, np.sqrt(x))"
        module = defined(text)
        self.assertEqual(scanjit.kernel(module.f)(-1.0), 0)
        with tempfile.TemporaryFile("w+") as captured:
            saved = os.dup(2)
            os.dup2(captured.fileno(), 2)
            try:
                self.assertFails(scanjit.RunError, "scheme.py:6:", scanjit.kernel(check=True)(module.f), [4.0, -1.5])
            finally:
                os.dup2(saved, 2)
                os.close(saved)
            captured.seek(0)
            self.assertRegex(captured.read(), r"scheme.py:5: .*x is 4")


class Numbers(Oracle):
    def test_division_and_rounding(self):
        def f(x: f64, y: f64, i: i64, j: i64):
            return x // y, x % y, i // j, i % j, i / j, round(x), int(x), math.floor(x), math.ceil(x), i**3, x**-2

        x, y = np.array([[-7.5, 7.5, 2.5, -0.5, 6.0, 1.0], [2.0, -2.0, 0.1, 3.0, -3.0, 0.1]])
        self.check(f, x, y, np.array([-7, 7, 7, -7, 0, 6]), np.array([2, -2, 2, -2, 5, 3]), tolerance=1e-15)

    def test_types_are_numpys(self):
        @scanjit.kernel
        def f(t: f32["z"], i: i32, wet: bool_["z"], dt: float):
            total = 0
            for k in range(len(t)):
                total += k * t[k] * dt
            return total, t[0] * i, i + 1, i / 2, math.sqrt(t[0]), np.sqrt(t[0]), f64(t[0]) + t[1], wet.sum(), 2.0 * wet

        results = f(np.ones(3, "f4"), 3, [True, False, True], 0.5)
        self.assertEqual([each.dtype.str[1:] for each in results], "f4 f8 i4 f8 f8 f4 f8 i8 f8".split())
        self.assertEqual(results[:-1], (1.5, 3, 4, 1.5, 1, 1, 2, 2))

    def test_functions(self):
        def f(x: f64, y: f64):
            a = math.exp(x) + math.log(y, 3) + math.atan2(x, y) + math.erf(x) + math.pow(y, x) + math.fabs(-x) + math.pi
            return a, np.arcsin(x / 2) + np.hypot(x, y) + np.log10(y) + np.square(x) + np.rint(x) + np.power(x, 1.5)

        self.check(f, uniform(9), uniform(9, seed=1), tolerance=1e-14)

    def test_nan_is_treated_as_by_each_function(self):
        def f(t: f64["z"]):
            a, b = t[0], t[1]
            pairs = max(a, b), min(b, a, 0.5), np.maximum(a, b), np.fmin(a, b), np.clip(a, -0.5, 1), np.sign(a)
            return pairs[0], pairs[1], pairs[2], pairs[3], pairs[4], pairs[5], max(t), t.max(), np.argmin(t)

        self.check(f, np.where(np.eye(9, 6), np.nan, COLUMNS))

    def test_overflow_is_an_error(self):
        @scanjit.kernel
        def f(which: int, i: int, small: i32, x: float) -> int:
            if which == 0:
                return i * i  # here
            if which == 1:
                return -i - 2
            if which == 2:
                return small + small
            if which == 3:
                product = 1
                for k in range(1, small):
                    product *= k
                return product
            if which == 4:
                return np.full(3, i).sum()
            return int(x)

        for which, fits, expected, too_large in [
            (0, (3037000499, 0, 0), 3037000499**2, (3037000500, 0, 0)),
            (1, (2**63 - 2, 0, 0), -(2**63), (2**63 - 1, 0, 0)),
            (2, (0, -(2**30), 0), -(2**31), (0, 2**30, 0)),
            (3, (0, 21, 0), math.factorial(20), (0, 22, 0)),
            (4, (2**61, 0, 0), 3 * 2**61, (2**62, 0, 0)),
            (5, (0, 0, -(2.0**63)), -(2**63), (0, 0, math.nan)),
        ]:
            with self.subTest(which):
                self.assertEqual(f(which, *fits), expected)
                self.assertFails(scanjit.RunError, "NaN" if which == 5 else "overflow", f, which, *too_large)
        self.assertPointsAt(self.assertFails(scanjit.RunError, "overflow in '*'", f, 0, 2**32, 0, 0), f)

    def test_counters_and_indices_need_no_check(self):
        @scanjit.kernel
        def f(t: f64["z"]) -> f64:
            k = count = 0
            while k + 1 < len(t):
                count += t[k] > 0
                k += 2
            return t[(2 * len(t) - 1) // 3] * (count - k)

        self.assertNotIn("assert", f.source)


class Arrays(Oracle):
    def test_negative_constants_count_from_the_end(self):
        def f(t: f64["z"]):
            return t[-1], t[-3:-1], t[1:] - t[:-1], t[::-1], t[-2:0:-2], t[1::2], t - t[:1]

        self.check(f)

    def test_a_negative_variable_is_an_error(self):
        @scanjit.kernel
        def f(t: f64["z"], k: int, end: int) -> f64:
            return t[k] + t[:end].sum()  # here

        self.assertEqual(f([1.0, 2.0], 1, 1), 3)
        self.assertPointsAt(self.assertFails(scanjit.Error, "index -1", f, [1.0, 2.0], -1, 1), f)
        self.assertPointsAt(self.assertFails(scanjit.Error, "bound is negative", f, [1.0, 2.0], 1, -1), f)

    def test_stores(self):
        def f(t: f64["z"]):
            y, m = np.empty_like(t), np.zeros((2, len(t)))
            y[0] = t[0]
            for k in range(1, len(t)):
                y[k] = 0.5 * y[k - 1] + t[k]
                m[0][k] += y[k]
            m[1] = t
            m[:, -1] = 3, 4
            m[1, ::-2] = y[:3]
            y[1:] = y[:-1]
            y *= 2
            return y, m

        self.assertEqual(self.check(f)(COLUMNS)._fields, ("y", "m"))

    def test_whole_arrays(self):
        def f(t: f64["z"]):
            outer = t[:, None] * TABLE[1]
            joined = np.concatenate(([0.0], np.cumsum(t)))
            return (
                np.where(t > 0, t, 0),
                outer.sum(axis=1),
                outer.min(axis=0),
                t.mean(),
                (t > 1).any(),
                joined,
                np.diff(t),
            )

        self.check(f, tolerance=1e-14)

    def test_searches_and_interpolation(self):
        def f(t: f64["z"]):
            rising, wanted = np.cumsum(np.round(abs(t))), np.array([-1, 0, 1, 1.5, 2, 9, np.nan])
            places = np.searchsorted(rising, wanted), np.searchsorted(rising, wanted, side="right")
            values = np.interp(wanted, rising, t, right=np.nan), np.interp(t[0], np.linspace(-1, 1, 6), np.flip(t))
            return places[0], places[1], np.searchsorted(rising, t[1]), values[0], values[1]

        self.check(f, tolerance=1e-15)

    def test_masks_ranges_and_angles(self):
        def f(t: f64["z"]):
            y = t * np.arange(1, len(t) + 1) + np.arange(len(t))
            y[y < 0] = np.finfo(t.dtype).eps
            whole, rest = divmod(np.argmax(t), 4)
            angle = math.degrees(t[0]) + np.rad2deg(t[1]) + math.radians(t[2]) * np.deg2rad(t[3])
            return y, np.dot(y, y), whole, rest in (1, 3), rest not in [0, whole], angle

        self.check(f, tolerance=1e-14)

    def test_names_of_one_array_see_its_changes(self):
        def bump(x, k):
            x[k] += 1

        def f(t: f64["z"]):
            a = t.copy()
            same, old, new = a, t.copy(), np.zeros_like(t)
            for k in range(3):
                if t[k] > 0:
                    bump(same, k)
                for j in range(len(t)):
                    new[j] = old[j] + old[max(j - 1, 0)]
                old, new = new, old
            return a, old

        self.check(f)

    def test_an_argument_that_is_stored_into_is_updated_in_place(self):
        @scanjit.kernel
        def clamp(q: f64["z"]) -> f64:
            lost = np.minimum(q, 0).sum()
            q[:] = np.maximum(q, 0)
            return lost

        q = np.array([[1.0, -2.0], [-3.0, -4.0]])
        self.assertSame(clamp(q), [-2.0, -7.0])
        self.assertSame(q, [[1.0, 0.0], [0.0, 0.0]])


class Interface(Oracle):
    def test_names_defaults_and_extents(self):
        class Result(NamedTuple):
            final: f64["z"]
            ones: f32["count"]

        @scanjit.kernel(strategy="id")
        def scan(z: f64["z + 1"], θ: f64, count: int, *, type: f64 = 2.0) -> Result:
            """A docstring."""
            return np.diff(z) * θ * type, np.ones(count)

        self.assertEqual((scan.__name__, scan.__doc__), ("scan", "A docstring."))
        for version in scan, pickle.loads(pickle.dumps(scan)):
            self.assertSame(version(z=[0, 1, 3], θ=2, count=1).final, [4.0, 8.0])
            self.assertSame(version([0, 1, 3], 2, 2, type=1).ones, np.ones(2, "f4"))
        self.assertSame(scan.tangent("θ")([0, 1], 2, 1, θ_tl=1)[2], [2.0])
        self.assertSame(scan.__wrapped__(np.array([0, 1]), 2, 1)[0], [4.0])

    def test_a_result_must_fill_its_declaration(self):
        def f(t: f64["z"]) -> f64["z"]:
            return t[1:]  # here

        self.assertPointsAt(self.assertFails(scanjit.Error, "equal", lambda: scanjit.kernel(f)(COLUMNS)), f)

    def test_a_change_to_a_global_is_followed(self):
        settings, table = types.SimpleNamespace(gain=2.0), np.array([1.0, 2.0])

        @scanjit.kernel
        def f(k: int) -> f64:
            return later(table[k] * settings.gain)

        self.assertFails(scanjit.ProgramError, "unknown name 'later'", f, 0)
        later = abs
        self.assertEqual(f(1), 4)
        settings.gain = 3.0
        self.assertEqual(f(1), 6)
        table[1] = 5
        self.assertEqual(f(1), 15)
        later = scanjit.kernel(halved)
        self.assertEqual(f(1), 7.5)

    def test_a_change_to_a_modules_variable_is_followed(self):
        function = defined("GAIN = 2\ndef f(x: f64):\n    return GAIN * abs(x)").f
        kernel = scanjit.kernel(function)
        for change, expected in ({}, 2), ({"GAIN": 3.0}, 3), ({"abs": halved}, -1.5):
            function.__globals__.update(change)
            self.assertEqual(kernel(-1.0), expected)


def halved(x: f64) -> f64:
    return x / 2


REFUSED = [
    ("return sum([x for x in t])", "a list comprehension is not supported"),
    ("try: pass\n    finally: pass", "'try' is not supported"),
    ("print(t, end='')", "'print' is not supported"),
    ("return np.linalg.norm(t)", "'np.linalg.norm' is not supported"),
    ("return np.sum(t, dtype=float)", "this form of 'np.sum'"),
    ("return t.T", "'.T' is not supported"),
    ("return t @ t", "'@' is supported only on constants"),
    ("return k & 1", "'&' is supported only on bools"),
    ("return 2 ** k", "needs a constant exponent"),
    ("return (k > 0) + (k > 1)", "disagree on '+' of bools"),
    ("return k + 2**63", "does not fit in i64"),
    ("return 1 // 0", "ZeroDivisionError"),
    ("return t[k / 2]", "an index must be an integer"),
    ("return t[t > 0]", "an index must be an integer"),
    ("return t[0, 0]", "too many indices"),
    ("return t[::k]", "step must be a constant"),
    ("return 1 if t > 0 else 0", "neither true nor false"),
    ("return maths.e", "unknown name 'maths'; did you mean 'math'?"),
    ("return f(t, k)", "recursion is not supported"),
    ("x = t if k else 0.0; return x", "an array with 1 axis on one path and a number on another"),
    ("for j in range(k): x = x + j", "'x' has no value here"),
    ("a = []; a.append(k)", "a list's '.append' is not supported"),
    ("a = b = [1]; a += [2]", "changing a list"),
    ("t[t > 0] = t", "a store through a mask"),
    ("a, b = t", "takes a tuple of 2"),
    ("a = [0, 0]; a[k] = 1", "can be stored into"),
    ("a = t.copy(); v = a[1:]; a[1] = 0; return v", "may share its memory with one that line 5 changes"),
    ("v = t[1:]; v[0] = 1; return 0", "argument 't' may share its memory"),
    ("a = t.copy(); b = a if k else 2 * a; b[0] = 1; return a", "may share its memory"),
    ("a = np.zeros(2, int); a += 0.5", "cannot take float64 in place"),
    ("while (k := k - 1): pass", "must change nothing"),
    ("return 'text'", "must return numbers or arrays"),
]


def defined(text):
    """The functions in this text, which is written to a file."""
    folder = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(folder.cleanup)
    path = Path(folder.name) / "scheme.py"
    path.write_text(f"import math\nimport numpy as np\nfrom scanjit import f64\n{text}\n", encoding="utf-8")
    namespace = {"__name__": "scheme"}
    exec(compile(path.read_text(encoding="utf-8"), path, "exec"), namespace)
    return types.SimpleNamespace(**namespace)


class Refusals(Case):
    def test_each_is_named_with_its_line(self):
        for body, text in REFUSED:
            with self.subTest(body):
                module = defined(f'def f(t: f64["z"], k: int):\n    {body}')
                message = self.assertFails(scanjit.ProgramError, text, lambda: scanjit.kernel(module.f).source)  # noqa: B023
                self.assertRegex(message, r"scheme\.py:5:\d+: ")

    def test_a_helper_shows_its_caller_and_a_caret(self):
        module = defined("def helper(x):\n    return 'é' and {x}\ndef f(x: f64):\n    return helper(x)")
        message = self.assertFails(scanjit.ProgramError, "a set is not", scanjit.kernel, module.f)
        self.assertRegex(
            message,
            r"scheme.py:5:20: .*\n      return 'é' and {x}\n {21}\^\n  in the call of 'helper' at .*scheme.py:7",
        )

    def test_arrays_that_come_to_share_memory_in_a_loop(self):
        def f(t: f64["z"]):
            a, b = t.copy(), t.copy()
            for k in range(len(t)):
                a[k] = 0
                b[k] += 1  # here
                b = a
            return b

        self.assertPointsAt(self.assertFails(scanjit.ProgramError, "may share its memory", scanjit.kernel, f), f)

    def test_declarations(self):
        for text, expected in [
            ("def f(t):\n    return t", "'t' must be one argument with a type"),
            ("def f(t: f64['z +']):\n    return t", "'z +' is not an extent"),
            ("def f(t: f64['z']) -> f64:\n    return t", "declared to return f64, but returns an array"),
            ("def f(t: f64) -> int:\n    return t", "declared to return i64"),
            ("def f(t: f64):\n    pass", "returns nothing"),
        ]:
            with self.subTest(text):
                module = defined(text)
                self.assertFails(scanjit.ProgramError, expected, scanjit.kernel, module.f)
        self.assertFails(scanjit.ProgramError, "cannot be found", scanjit.kernel, eval("lambda x: x"))


def random_block(rng, depth, in_loop):
    """Statements on the floats a and b, the integers i and j, and the arrays t, u and v."""

    def index():
        return rng.choice(["0", "-1", "i % 6", "j % 6", *["k"] * 3 * in_loop])

    def number():
        return rng.choice(["a", "b", "i", "1", "0.5", f"t[{index()}]", f"u[{index()}]", f"v[{index()}]"])

    def condition():
        return rng.choice(["{0} > {1}", "{0} < {1} or i == j", "0 < {0} <= {1}", "j % 2"]).format(number(), number())

    lines = []
    for _ in range(rng.randint(1, 3)):
        kind = rng.choice(
            ["float", "integer", "store", "swap", *["if", "if", "for", "while"] * (depth < 3), *["leave"] * (depth > 0)]
        )
        if kind == "float":
            lines.append(f"{rng.choice('ab')} = {number()} {rng.choice('+-')} 0.5 * {number()}")
        elif kind == "integer":
            lines.append(rng.choice(["i += 1", "j = i - j", "j = 0", f"i = int({condition()})", "i, j = j, i"]))
        elif kind == "store":
            lines.append(f"{rng.choice('uv')}[{index()}] {rng.choice(['=', '+='])} {number()}")
        elif kind == "swap":
            lines.append(rng.choice(["u, v = v, u", "u = v - t", "v += u"]))
        elif kind == "leave":
            lines += [
                f"if {condition()}:",
                "    " + rng.choice(["return a + 1.0, i, u", *["break", "continue"] * 2 * in_loop]),
            ]
        else:
            head = {
                "if": [f"if {condition()}:"],
                "for": [f"for k in {rng.choice(['range(6)', 'range(i % 6, -1, -1)', 'range(1, len(t), 2)'])}:"],
                "while": [
                    f"w{depth} = 0",
                    f"while w{depth} < 3 and ({condition()}):",
                    f"    k = w{depth} = w{depth} + 1",
                ],
            }[kind]
            lines += head + ["    " + line for line in random_block(rng, depth + 1, in_loop or kind != "if")]
            if rng.random() < 0.4:
                lines += ["else:"] + ["    " + line for line in random_block(rng, depth + 1, in_loop)]
    return lines


class RandomFunctions(Oracle):
    seeds = range(20)

    def test_against_python(self):
        for seed in self.seeds:
            rng = random.Random(seed)
            lines = ["a, b, i, j, u, v = 0, t[0], 0, 1, t.copy(), np.zeros(len(t))"]
            lines += [*random_block(rng, 0, False), *random_block(rng, 0, False), "return a - b, i + j, u + v"]
            text = "\n    ".join(['def f(t: f64["z"]):', *lines])
            with self.subTest(f"seed {seed}:\n{text}"):
                module = defined(text)
                self.check(module.f)
