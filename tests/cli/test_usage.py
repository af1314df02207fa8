"""Help, and mistakes in the command line."""

import re
import shlex
import shutil

from command import ROOT, CommandTest

COMMANDS = ["run", "check", "explain", "emit", "rules", "tune", "verify", "cache"]


class Usage(CommandTest):
    def test_version(self):
        self.assertRegex(self.call("--version").stdout, r"^scanjit \d+\.\d+\.\d+\n$")

    def test_the_overview_lists_every_command(self):
        self.assertEqual(re.findall(r"^  (\w+)  ", self.call("--help").stdout, re.MULTILINE), COMMANDS)

    def test_each_commands_help_has_an_example_that_works(self):
        shutil.copytree(ROOT / "examples", self.folder / "examples")
        for command in COMMANDS:
            with self.subTest(command):
                text = self.call(command, "--help").stdout
                self.assertEqual(text, self.call("help", command).stdout)
                example = shlex.split(text.split("Example:")[1])
                self.assertEqual(example[:2], ["scanjit", command])
                self.assertTrue(self.call(*example[1:]).stdout)

    def test_mistakes_have_status_2_and_name_their_cause(self):
        for line, phrase in [
            ("", "command"),
            ("rnu p.scan", "did you mean 'run'"),
            ("run", "FILE"),
            ("run p.scan --stratgy id", "did you mean '--strategy'"),
            ("run p.scan -x", "'-x'"),
            ("run p.scan --strategy", "needs a value"),
            ("run p.scan -o ''", "needs a value"),
            ("run p.scan --json=1", "no value"),
            ("run p.scan --order z", "c|f"),
            ("run p.scan --backend cuda", "jit|interp|c|opencl"),
            ("run p.scan --threads 0", "positive integer"),
            ("run p.scan --threads 1.5", "positive integer"),
            ("run p.scan x=[1, 2]", "quotes"),
            ("run p.scan x=1 x=2", "twice"),
            ("check p.scan --json", "does not take --json"),
            ("check p.scan q.scan", "q.scan"),
            ("emit p.scan", "--lang"),
            ("emit p.scan --lang cobol", "llvm|asm"),
            ("tune p.scan --seconds nan", "positive number"),
            ("cache", "info|clear"),
            ("cache purge", "info|clear"),
        ]:
            with self.subTest(line):
                self.assert_refused(shlex.split(line), phrase, status=2)

    def test_flags_may_come_anywhere(self):
        self.assertEqual(self.outputs("--order=F", self.identity("i32"), "--threads", "2", "x = 3"), {"y": 3})

    def test_a_program_that_cannot_be_read_has_status_1(self):
        self.assert_refused(["run", "absent.scan"], "absent.scan")
        self.assert_refused(["check", self.program("program p(x: f64) -> (y: f64) {\n  y = z\n}")], "p.scan:2:7", "z")

    def test_odd_paths_and_windows_text(self):
        text = "\ufeff# Δp in hPa\r\nprogram p(x: f64) -> (y: f64) {\r\n\ty = 1.5 * x\r\n}\r\n"
        name = self.write("-é a=b:c.scan", text)
        self.assertEqual(self.call("run", "--json", "--", name, "x=2").stdout, '{"y": 3.0}\n')

    def test_a_failed_write_to_standard_output_is_an_error(self):
        with open("/dev/full", "w") as full:
            self.assert_refused(["run", self.identity("f64"), "x=1"], "standard output", stdout=full)
