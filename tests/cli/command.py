"""What the tests of the command share. SCANJIT names the executable."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SCANJIT = str(Path(os.environ["SCANJIT"]).resolve())


class CommandTest(unittest.TestCase):
    """Each test works in an empty folder of its own."""

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="scanjit-"))
        self.addCleanup(shutil.rmtree, self.folder)

    def write(self, name, contents):
        (self.folder / name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return name

    def program(self, text):
        return self.write("p.scan", text)

    def identity(self, kind):
        return self.program(f"program p(x: {kind}) -> (y: {kind}) {{ y = x }}")

    def files(self):
        return sorted(str(path.relative_to(self.folder)) for path in self.folder.rglob("*"))

    def call(self, *words, status=0, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        environment = {**os.environ, **(env or {})}
        result = subprocess.run([SCANJIT, *words], cwd=self.folder, env=environment, text=True, timeout=120, **options)
        self.assertEqual(result.returncode, status, f"scanjit {words}: {result.stderr}")
        return result

    def outputs(self, *words, **options):
        return json.loads(self.call("run", *words, "--json", **options).stdout)

    def echo(self, kind, value, *flags):
        """What an argument of that type makes of `value`."""
        return self.outputs(self.identity(kind), f"x={value}", *flags)["y"]

    def assert_refused(self, words, *phrases, status=1, **options):
        result = self.call(*words, status=status, **options)
        self.assertFalse(result.stdout)
        for phrase in phrases:
            self.assertIn(phrase, result.stderr)

    def assert_value_refused(self, kind, value, *phrases):
        self.assert_refused(["run", self.identity(kind), f"x={value}"], *phrases)

    def assert_same(self, got, expected):
        """Tells zeros by their sign and integers from floats, and takes NaN for NaN."""
        self.assertEqual(repr(got), repr(expected))
