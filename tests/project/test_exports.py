"""What the shared library shows to a linker. SCANJIT_LIBRARY names it."""

import os
import re
import subprocess
import unittest
from pathlib import Path

HEADERS = Path(__file__).resolve().parents[2] / "include/scanjit"


def inspect(*command):
    return subprocess.run([*command, os.environ["SCANJIT_LIBRARY"]], capture_output=True, text=True, check=True).stdout


def exported():
    return set(inspect("nm", "--dynamic", "--defined-only", "--format=just-symbols").split())


class Exports(unittest.TestCase):
    def test_it_exports_what_the_headers_declare_and_nothing_else(self):
        own = set(HEADERS.glob("*.h")) - {HEADERS / "mpi.h"}
        text = "".join(header.read_text(encoding="utf-8") for header in own)
        self.assertEqual(exported(), set(re.findall(r"^SCAN_API [^(;]*?\b(scan_\w+)\(", text, re.MULTILINE)))

    def test_nothing_that_was_released_is_gone(self):
        released = set(Path(__file__).with_name("released_symbols.txt").read_text().split())
        self.assertIn("scan_kernel_run", released)
        self.assertEqual(released - exported(), set())

    def test_it_has_a_soname(self):
        self.assertRegex(inspect("objdump", "--private-headers"), r"SONAME +libscanjit\.so\.0\n")
