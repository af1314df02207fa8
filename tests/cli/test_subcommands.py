"""check, explain, emit, rules, tune and cache, and how a strategy is chosen."""

import contextlib
import os
import pty
import re
import shlex

from command import ROOT, CommandTest

SOLVER = str(ROOT / "examples/tridiag.scan")
SYSTEM = ["a=[[0, 1]]", "b=[[2, 2]]", "c=[[1, 0]]", "d=[[4, 5]]"]
SOLUTION = {"x": [[1, 2]]}


class Subcommands(CommandTest):
    def test_check_lists_the_arguments(self):
        text = "program p(x: f32[n + 1], k: i64) -> (x: f32[n + 1], y: bool) { x, y = x, k > 0 }"
        self.assertEqual(
            self.call("check", self.program(text)).stdout,
            "program p\n  in place  x: f32[n + 1]\n  input     k: i64\n  output    y: bool\n",
        )

    def test_the_flag_wins_over_the_environment(self):
        for variable in "SCAN_STRATEGY", "SCAN_STRATEGY_tridiag":
            self.assert_refused(["run", SOLVER, *SYSTEM], variable, env={variable: "mapPra"})
            self.assertEqual(self.outputs(SOLVER, *SYSTEM, "--strategy", "id", env={variable: "mapPra"}), SOLUTION)

    def test_sleef_math_gives_the_bits_of_the_first_release(self):
        program = self.program("program p(x: f64) -> (y: f64) { y = exp(x) }")
        released = {"y": float.fromhex("0x1.deb39c3c884a8p+0")}
        self.assertEqual(self.outputs(program, "x=0.6259", "--sleef-math"), released)
        self.assertNotEqual(self.outputs(program, "x=0.6259"), released)
        self.assertIn("Sleef_", self.call("emit", program, "--lang=c", "--sleef-math").stdout)
        for language in "opencl", "fortran":
            words = ["emit", program, "--lang", language]
            self.assertNotEqual(self.call(*words).stdout, self.call(*words, "--sleef-math").stdout)

    def test_a_strategy_as_windows_saves_it(self):
        self.assertEqual(self.outputs(SOLVER, *SYSTEM, "-s", "\ufeffmapPar;\r\n\tvectorize(4);\r\n"), SOLUTION)

    def test_a_bad_strategy_has_status_1(self):
        self.assert_refused(["explain", SOLVER, "--strategy", "mapPra"], "mapPar")

    def test_a_fortran_module_is_not_written_with_a_strategy_that_does_not_apply(self):
        words = "emit", self.identity("f64[n]"), "--lang=fortran", "--strategy"
        self.assert_refused([*words, "fuseAll"], "'fuseAll' does not apply")
        self.assertIn("'id'", self.call(*words, "id").stdout)

    def test_explain_follows_the_strategy_and_the_layout(self):
        def explain(*words):
            return self.call("explain", SOLVER, *words).stdout

        self.assertIn("mapPar", explain("--strategy", "mapPar"))
        self.assertNotEqual(explain("--order", "c"), explain("--order", "f"))
        self.assertIn("auto(lanes, ", explain("n=9", "nz=60", "--order", "f").split("chosen")[0].splitlines()[-1])
        self.assertIn("auto(sunk, ", explain("--order", "f").split("chosen")[0].splitlines()[-1])

    def test_emit_prints_each_stage(self):
        stages = ["ir", "rewritten", "loops", "lanes", "llvm", "asm"]
        texts = {stage: self.call("emit", SOLVER, "--lang", stage).stdout for stage in stages}
        self.assertEqual(len(set(texts.values())), len(stages))
        self.assertIn("fdiv", texts["llvm"])

    def test_emit_for_another_machine(self):
        self.assertIn("zmm", self.call("emit", SOLVER, "--lang=asm", "--order=f", "--target=avx512").stdout)
        self.assertIn(".2d", self.call("emit", SOLVER, "--lang=asm", "--order=f", "--target=aarch64").stdout)

    def test_rules(self):
        self.assertRegex(self.call("rules").stdout, r"(?m)^ *vectorize")

    def test_tune_ends_with_a_line_to_paste(self):
        result = self.call("tune", SOLVER, "n=256", "nz=16", "--seconds", "0.3")
        self.assertEqual(result.stderr, "")
        (line,) = shlex.split(result.stdout.splitlines()[-1])
        variable, _, strategy = line.partition("=")
        self.assertEqual(variable, "SCAN_STRATEGY_tridiag")
        self.assertEqual(self.outputs(SOLVER, *SYSTEM, env={variable: strategy}), SOLUTION)

    def test_tune_takes_values_and_names_a_size_that_it_lacks(self):
        self.assertIn("SCAN_STRATEGY_tridiag='", self.call("tune", SOLVER, "b=[[2, 2]]", "--seconds", "0.1").stdout)
        self.assert_refused(["tune", SOLVER, "n=256"], "'nz'")

    def test_tune_shows_progress_on_a_terminal(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.call("tune", SOLVER, "n=64", "nz=8", "--seconds", "0.1", stderr=terminal)
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # how a terminal reports its end
            while more := os.read(screen, 4096):
                shown += more
        self.assertGreater(len(re.findall(rb"\rtuning \[[# ]+\] +\d+%", shown)), 1)

    def test_the_cache_fills_and_clears(self):
        cached = {"SCAN_CACHE_DIR": str(self.folder / "cache")}
        frozen = {**cached, "SCAN_CACHE_ONLY": "1"}
        self.outputs(SOLVER, *SYSTEM, env=cached)
        self.assertEqual(self.outputs(SOLVER, *SYSTEM, env=frozen), SOLUTION)
        self.assertIn(cached["SCAN_CACHE_DIR"], self.call("cache", "info", env=cached).stdout)
        self.call("cache", "clear", env=cached)
        self.assert_refused(["run", SOLVER, *SYSTEM], "cache", env=frozen)
