"""Saved calls, lines in other tools, and the session of the page on debugging."""

import os
import re
import shutil
import subprocess
import unittest
from itertools import pairwise
from pathlib import Path

from command import ROOT, SCANJIT, CommandTest

LIBRARY = os.environ.get("SCANJIT_LIBRARY", "")
MODULE = 'const floor = 0.0\nfn drain(q) {\n  assert q >= floor, "it\'s \\"dry\\" */ 100%s ??/"\n  q / 2 - 1\n}\n'
PROGRAM = """import "lib/water.scan"
type air = (q: f64[n, nz], top: i32)
program step(s: air, on: bool[n]) -> (s: air, spare: f32[m]) {
  s.q = map i in n { scan k in nz with (sum = 0.0) { sum += s.q[i, k]; yield if on[i] { drain(sum) } else { sum } } }
  s.top += 1
  spare = zeros(m)
}
"""
VALUES = ["s.top=4", "on=[true,true]", "m=3"]


class Debugging(CommandTest):
    def setUp(self):
        super().setUp()
        (self.folder / "lib").mkdir()
        self.write("lib/water.scan", MODULE)
        self.run_words = ["run", self.program(PROGRAM), *VALUES, "s.q=[[1,1,1],[3,-2.5,9]]"]

    def shell(self, script, **env):
        path = f"{Path(SCANJIT).parent}:{os.environ['PATH']}"
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 300}
        return subprocess.run(script, shell=True, cwd=self.folder, env={**os.environ, "PATH": path, **env}, **options)

    def replay_of(self, *words):
        message = self.call(*words, status=1, env={"SCAN_FAILURE_DIR": "it's $here"}).stderr
        shutil.rmtree(self.folder / "lib")
        return re.search("to replay it: (.*)", message)[1]

    def test_a_saved_call_fails_again_with_its_old_inputs_and_defines(self):
        replay = self.replay_of(*self.run_words, "-Dfloor=0.75", "--order=f")
        again = self.shell(replay)
        self.assertEqual(again.returncode, 1)
        self.assertIn("""water.scan:3:3: assertion failed: it's "dry" */ 100%s ??/, at i = 1, k = 1""", again.stdout)
        passed = self.shell(f"{replay} -Dfloor=0 --json").stdout.replace(" ", "")
        self.assertIn('"s.q":[[-0.5,0.0,0.5],[0.5,-0.75,3.75]]', passed)
        self.assertIn('"s.top":5', passed)

    def test_a_saved_call_keeps_an_added_axis_and_checking(self):
        self.program("type r = (q: f64[n])\nprogram p(s: r) -> (y: f64[n]) { y = max(0, sqrt(s.q)) }")
        for order, place in ("f", "p.scan:2"), ("c", "program.scan"):
            (self.folder / "lib").mkdir(exist_ok=True)
            replay = self.replay_of("run", "p.scan", "s.q=[[1,2],[-3,4]]", "--add-axis=b", "--order", order, "--check")
            self.assertRegex(self.shell(replay).stdout, rf"{place}.*sqrt\(-3.0\) gives NaN")

    def test_a_saved_adjoint_is_derived_again(self):
        self.program('program p(x: f64) -> (y: f64) { assert x > 0, "low"; y = x * x }')
        replay = self.replay_of("run", "p.scan", "--adjoint=x", "x=-1", "y_ad=1")
        self.assertIn("assertion failed: low\n", self.shell(replay).stdout)

    def test_only_a_failure_is_saved(self):
        self.call(*self.run_words, env={"SCAN_FAILURE_DIR": "saved"})
        self.assertFalse((self.folder / "saved").exists())

    def test_a_folder_that_cannot_be_made_loses_no_message(self):
        phrases = ["assertion failed", "could not be saved", "p.scan/saved"]
        self.assert_refused([*self.run_words, "-Dfloor=1"], *phrases, env={"SCAN_FAILURE_DIR": "p.scan/saved"})

    def test_explain_and_emitted_c_have_lines(self):
        self.assertRegex(self.call("explain", "p.scan").stdout, r"scan k in .*, line 4\n")
        lines = self.call("emit", "p.scan", "--lang=c").stdout.splitlines()
        self.assertIn('#line 3 "lib/water.scan"', lines)
        self.assertTrue(any(line.startswith("#line 4") and "0.5" in after for line, after in pairwise(lines)))
        own = [(number, line) for number, line in enumerate(lines, 2) if "__BASE_FILE__" in line]
        self.assertTrue(own)
        self.assertEqual([line for _, line in own], [f"#line {number} __BASE_FILE__" for number, _ in own])

    def test_the_cache_tells_lines_apart(self):
        def is_compiled(lines):
            env = {"SCAN_CACHE_DIR": str(self.folder / "cache"), "SCAN_LOG": "1", "SCAN_LINES": lines}
            return "cache miss" in self.call(*self.run_words, env=env).stderr

        self.assertEqual([is_compiled(lines) for lines in "011"], [True, True, False])
        self.write("lib/water.scan", "\n" + MODULE)
        self.assertEqual([is_compiled(lines) for lines in "01"], [False, True])

    @unittest.skipUnless(LIBRARY and shutil.which("gdb"), "it needs gdb, and a build without sanitizers")
    def test_gdb_stops_at_a_line_of_a_module(self):
        steps = "-ex 'handle all nostop' -ex 'set breakpoint pending on' -ex 'break water.scan:4' -ex run -ex bt"
        for perf_map in "01":
            shown = self.shell(
                f"gdb -batch {steps} -ex 'info inferiors' --args scanjit {' '.join(self.run_words)}",
                SCAN_LINES="1",
                SCAN_PERF_MAP=perf_map,
                JITDUMPDIR=str(self.folder),
            ).stdout
            if "ptrace" in shown:
                self.skipTest("processes cannot be traced here")
            Path(f"/tmp/perf-{re.search(r'process ([0-9]+)', shown)[1]}.map").unlink(missing_ok=True)
            self.assertRegex(shown, r"#0 .*drain \(\) at lib/water.scan:4\n#1 .*scanjit_step.* at p.scan:4")
            dumps = [path.read_bytes() for path in self.folder.rglob("jit-*.dump")]
            self.assertEqual([b"water.scan" in dump for dump in dumps], [True] * int(perf_map))

    @unittest.skipUnless(LIBRARY and shutil.which("gfortran"), "it needs gfortran, and a build without sanitizers")
    def test_the_page_finds_the_planted_nan(self):
        """Runs each '$' line in one folder. In what follows it, '...' stands for any text."""
        shutil.copytree(ROOT / "examples/column_model", self.folder, dirs_exist_ok=True)
        page = (ROOT / "docs/debugging.md").read_text(encoding="utf-8")
        session = "".join(re.findall(r"^```shell-session\n(.*?)^```$", page, re.MULTILINE | re.DOTALL))
        steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE)
        self.assertGreater(len(steps), 4)
        folder = str(Path(LIBRARY).resolve().parent)
        env = {"LIBRARY_PATH": folder, "LD_LIBRARY_PATH": folder, "SCAN_CACHE_DIR": str(self.folder / "cache")}
        for line, expected in steps:
            pattern = ".*".join(map(re.escape, expected.split("...")))
            self.assertRegex(self.shell(line, **env).stdout, rf"(?s)\A{pattern}\Z", line)
