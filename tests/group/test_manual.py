"""The worked example prints what its page shows. SCANJIT_EXAMPLE names the program that was built from that page."""

import os
import re
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class Manual(unittest.TestCase):
    def test_the_worked_example(self):
        page = (ROOT / "docs/distributed.md").read_text(encoding="utf-8")
        (ranks,) = re.findall(r"^mpirun -n (\d+) ./relax$", page, re.MULTILINE)
        shown = re.findall(r"^```text\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)[0]
        command = [ROOT / "scripts/mpirun-local", ranks, os.environ["SCANJIT_EXAMPLE"]]
        self.assertEqual(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout, shown)
