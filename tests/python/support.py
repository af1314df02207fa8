"""What the package's tests share."""

import importlib.util
import inspect
import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
sys.path.append(str(EXAMPLES))
diagnostics = importlib.import_module("diagnostics")


def needs(*modules):
    missing = [name for name in modules if not importlib.util.find_spec(name)]
    return unittest.skipIf(missing, f"this Python lacks {', '.join(missing)}")


def uniform(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(0.5, 1.5, shape)


def system(*shape):
    """A diagonally dominant tridiagonal system for each column."""
    return [uniform(*shape, seed=seed) + 4 * (seed == 1) for seed in range(4)]


def thomas(a, b, c, d):
    a, b, c, d = (np.array(each, float) for each in np.broadcast_arrays(a, b, c, d))
    c[..., 0], d[..., 0] = c[..., 0] / b[..., 0], d[..., 0] / b[..., 0]
    for k in range(1, a.shape[-1]):
        m = b[..., k] - a[..., k] * c[..., k - 1]
        c[..., k], d[..., k] = c[..., k] / m, (d[..., k] - a[..., k] * d[..., k - 1]) / m
    for k in reversed(range(a.shape[-1] - 1)):
        d[..., k] -= c[..., k] * d[..., k + 1]
    return d


class Case(unittest.TestCase):
    def assertSame(self, actual, expected):
        """In shape, type and every element."""
        np.testing.assert_array_equal(np.asarray(actual), np.asarray(expected), strict=True)

    def assertFails(self, kind, text, function, *args, **named):
        with self.assertRaises(kind) as caught:
            function(*args, **named)
        self.assertIn(text, str(caught.exception))
        return str(caught.exception)

    def assertPointsAt(self, message, function):
        """The message names the file and the line of `function` that ends in `# here`."""
        lines, first = inspect.getsourcelines(function)
        line = first + next(number for number, text in enumerate(lines) if text.rstrip().endswith("# here"))
        self.assertIn(f"{inspect.getsourcefile(inspect.unwrap(function))}:{line}:", message)

    def run_python(self, *arguments, **options):
        done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout
