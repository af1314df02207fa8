"""Both halves of scripts/check-gpu, on a few programs. The second runs on the stand-in for CUDA's runtime."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

FEW = "bench/physics/sedimentation|past_the_top|near_overflow"


class CheckGpu(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        if not shutil.which("c++"):
            raise unittest.SkipTest("there is no C++ compiler here")
        cls.scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.bundle = cls.scratch / "the bundle"
        cls.prepare = [sys.executable, "-B", Path(__file__).with_name("prepare.py"), os.environ["RECORDER"]]
        cls.prepare += [os.environ["BENCH"], cls.bundle, f"--only={FEW}"]
        subprocess.run(cls.prepare, check=True)
        cls.programs = (cls.bundle / "programs.txt").read_text().splitlines()

    def check(self, mode, bundle=None, **variables):
        command = [(bundle or self.bundle) / "check-gpu", mode]
        result = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
        return result.returncode, result.stdout + result.stderr

    def with_one_program(self):
        bundle = shutil.copytree(self.bundle, self.scratch / self.id())
        line = next(line for line in self.programs if line.startswith("bench-sedimentation-f"))
        (bundle / "programs.txt").write_text(f"{line}\n")
        return bundle, next(bundle.glob(f"programs/{line.split()[0]}.*.call"))

    def test_the_stand_in_gives_the_expected_bits(self):
        status, printed = self.check("stand-in")
        self.assertEqual(status, 0, printed)
        self.assertIn(f"{len(self.programs)} gave the expected answers", printed)
        self.assertEqual(sum(line.startswith("adjoint-") for line in self.programs), 2)
        self.assertEqual(printed.count("times cuSPARSE's time"), 8)

    def test_one_wrong_bit_fails(self):
        bundle, call = self.with_one_program()
        contents = bytearray(call.read_bytes())
        contents[-8] ^= 1
        call.write_bytes(contents)
        status, printed = self.check("stand-in", bundle)
        self.assertEqual(status, 1, printed)
        self.assertRegex(printed, r"FAILED running bench-sedimentation-f.*element \d+ of")

    def test_what_the_time_limit_cuts_off_fails(self):
        status, printed = self.check("stand-in", CHECK_SECONDS="0")
        self.assertEqual(status, 1, printed)
        self.assertIn("not finished within", printed)

    def test_a_finding_of_the_sanitizer_fails(self):
        """This nvcc makes programs that do nothing, and the sanitizer beside it finds only races."""
        tools = self.scratch / "tools"
        tools.mkdir()
        scripts = {
            "nvcc": 'until [ "$1" = -o ]; do shift; done; echo "#!/bin/sh" >"$2"; chmod +x "$2"',
            "compute-sanitizer": 'echo "a hazard"; [ "$2" != racecheck ]',
        }
        for name, script in scripts.items():
            (tools / name).write_text(f"#!/bin/sh\n{script}\n")
            (tools / name).chmod(0o755)
        status, printed = self.check("run", NVCC="nvcc", PATH=f"{tools}:{os.environ['PATH']}")
        self.assertEqual(status, 1, printed)
        self.assertRegex(printed, r"FAILED racecheck of adjoint-sedimentation-f-\d+: a hazard")
        self.assertIn("3 runs under compute-sanitizer were clean, and 1 steps failed", printed)

    def test_it_says_when_nvcc_is_absent(self):
        self.assertEqual(self.check("run", NVCC="no-nvcc"), (77, "There is no no-nvcc here, so nothing was checked.\n"))

    def test_a_folder_in_use_is_left_alone(self):
        self.assertIn("is in use", subprocess.run(self.prepare, capture_output=True, text=True).stderr)

    @unittest.skipUnless(os.environ["HAS_NVCC"] == "1", "there is no working nvcc here, so only the stand-in is used")
    def test_nvcc_compiles_and_links(self):
        status, printed = self.check(
            "compile", self.with_one_program()[0], NVCC_FLAGS="-arch=sm_80 -Werror=all-warnings"
        )
        if "cusparse.h: No such file" in printed:
            self.skipTest("this nvcc has no cuSPARSE")
        self.assertEqual(status, 0, printed)
        self.assertIn("3 built", printed)
