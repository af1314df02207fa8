"""The manual's commands work, and the examples are programs that the tests run."""

import re
import shlex
import shutil
import subprocess
import sys

from command import ROOT, SCANJIT, CommandTest


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


class Docs(CommandTest):
    def test_commands_print_what_the_pages_show(self):
        """Runs each '$ scanjit' line of the console blocks. In what follows it, '...' stands for any text."""
        shutil.copytree(ROOT / "examples", self.folder / "examples")
        shown = [
            (page.name, *found)
            for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
            for block in blocks(page, "console")
            for found in re.findall(r"^\$ scanjit ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)
        ]
        self.assertTrue(shown)
        for page, line, expected in shown:
            with self.subTest(page=page, line=line):
                pattern = ".*".join(map(re.escape, expected.split("...")))
                self.assertRegex(self.call(*shlex.split(line.replace("\\\n", ""))).stdout, rf"(?s)\A{pattern}\Z")

    def test_the_fortran_page_quotes_the_example(self):
        (quoted,) = blocks(ROOT / "docs/fortran.md", "fortran")
        self.assertIn(quoted, (ROOT / "examples/blocks.f90").read_text())

    def test_each_example_compiles_and_gives_the_answers_of_its_case(self):
        examples = sorted((ROOT / "examples").glob("*.scan"))
        self.assertTrue(examples)
        for example in examples:
            with self.subTest(example.name):
                self.assertTrue(self.call("emit", example, "--lang", "llvm").stdout)
                for case in (ROOT / "tests/cases").rglob(example.name):
                    runs = re.findall(r"^#[-<>$~!].*\n", case.read_text(encoding="utf-8"), re.MULTILINE)
                    joined = self.folder / example.name
                    joined.write_text(example.read_text(encoding="utf-8") + "".join(runs), encoding="utf-8")
                    subprocess.run([sys.executable, ROOT / "tests/cases/run.py", SCANJIT, joined], check=True)
