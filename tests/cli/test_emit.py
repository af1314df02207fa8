"""Emitted source in an application of its own, under each compiler that is installed."""

import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from command import ROOT, CommandTest

SOLVER = ROOT / "examples/tridiag.scan"
APPLICATION = Path(__file__).with_name("emitted_application.c")
# With -march=native on a processor that has AVX10, clang warns about its own choice of features.
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-Wno-invalid-feature-combination"]
OVERLAP = "5: output 'x' overlaps argument 'd'"
C_COMPILERS = ("gcc", "clang-19")
needs_opencl = unittest.skipUnless(os.environ.get("SCANJIT_HAS_OPENCL") == "1", "there is no OpenCL here")
needs_nvcc = unittest.skipUnless(os.environ.get("SCANJIT_HAS_NVCC") == "1", "there is no working nvcc here")


class Emit(CommandTest):
    def tool(self, *words, **options):
        result = subprocess.run(words, cwd=self.folder, capture_output=True, text=True, timeout=300, **options)
        self.assertEqual((result.returncode, result.stderr), (0, ""), words)
        return result.stdout

    def require(self, compiler, flags):
        """Skip unless the compiler is here, with its OpenMP if the flags ask for that."""
        if not shutil.which(compiler):
            self.skipTest(f"there is no {compiler} here")
        if "-fopenmp" in flags:
            probe = self.write("probe.c", "#include <omp.h>\nint main(void) { return !omp_get_max_threads(); }\n")
            if subprocess.run([compiler, "-fopenmp", probe], cwd=self.folder, capture_output=True).returncode:
                self.skipTest(f"{compiler} has no OpenMP here")

    def emit_solver(self, language, suffix):
        self.write("tridiag.h", self.call("emit", SOLVER, "--lang", f"{language}-header").stdout)
        return self.write(f"tridiag.{suffix}", self.call("emit", SOLVER, "--lang", language).stdout)

    def answers(self, **options):
        self.assertNotRegex(self.tool("ldd", "a.out").replace(str(self.folder), ""), "LLVM|scanjit")
        return self.tool("./a.out", **options).splitlines()

    def test_c_needs_only_a_compiler(self):
        source = self.emit_solver("c", "c")
        flags = [["-O2", "-march=native", "-fopenmp"], ["-O0", "-Wno-psabi", f"-I{ROOT}/include"]]
        for compiler, chosen in ((name, each) for name in C_COMPILERS for each in flags):
            with self.subTest(compiler=compiler, flags=chosen):
                self.require(compiler, chosen)
                self.tool(compiler, "-std=c11", *WARNINGS, *chosen, "-I.", source, APPLICATION, "-lm")
                solved, refused = self.answers()
                self.assertEqual(solved, "1 2 2 1")
                self.assertIn(OVERLAP, refused)

    def test_a_large_program_has_no_warnings_and_can_do_without_sleef(self):
        flags = [*WARNINGS, "-O1", "-Wno-psabi", "-fopenmp", "-DSCAN_LIBM"]
        for compiler, target in zip(C_COMPILERS, ("avx2", "host"), strict=True):
            with self.subTest(compiler=compiler):
                self.require(compiler, flags)
                words = ["--lang=c", "--order=f", "--sleef-math", "--target", target]
                source = self.call("emit", ROOT / "examples/kessler.scan", *words)
                self.tool(compiler, *flags, "-c", self.write("k.c", source.stdout))
                self.assertIn("Sleef", source.stdout)
                self.assertNotIn("Sleef", self.tool("nm", "k.o"))

    def test_fast_maths_is_refused(self):
        words = ["cc", "-ffast-math", "-fsyntax-only", self.emit_solver("c", "c")]
        self.assertIn("ask for fastMath", subprocess.run(words, cwd=self.folder, capture_output=True, text=True).stderr)

    def test_no_macro_of_the_headers_keeps_its_name(self):
        languages = ["c"] + ["opencl"] * (os.environ.get("SCANJIT_HAS_OPENCL") == "1")
        listed = "".join(
            self.tool("cc", "-D_GNU_SOURCE", "-dM", "-E", self.emit_solver(each, "c")) for each in languages
        )
        macros = set(re.findall(r"^#define ([A-Za-z]\w*) ", listed, re.MULTILINE)) - {"true", "false"}
        self.assertGreater(len(macros), 300)
        inputs = ", ".join(f"{name}: f64" for name in sorted(macros))
        header = self.call("emit", self.program(f"program p({inputs}) -> (y: f64) {{ y = 0.0 }}"), "--lang=c-header")
        self.assertEqual(set(re.findall(r"scan_array (\w+)[,)]", header.stdout)) & macros, set())

    def test_a_build_is_kept_in_the_cache(self):
        words = [self.identity("f64"), "x=2", "--backend=c"]
        cache = {"SCAN_CACHE_DIR": str(self.folder / "cache")}
        self.assert_refused(["run", *words], "not in the cache", env={**cache, "SCAN_CACHE_ONLY": "1"})
        self.assertEqual(self.outputs(*words, env=cache), {"y": 2})
        self.assertEqual(self.outputs(*words, env={**cache, "SCAN_CACHE_ONLY": "1"}), {"y": 2})

    @needs_opencl
    def test_opencl_runs_on_host_arrays_and_on_buffers(self):
        self.tool(
            "cc", "-std=c11", *WARNINGS, "-O2", "-I.", self.emit_solver("opencl", "c"), APPLICATION, "-lOpenCL", "-lm"
        )
        solved, refused, on_buffers, same_buffer, short_buffer = self.answers()
        self.assertEqual((solved, on_buffers), ("1 2 2 1", "2 4 4 2"))
        self.assertIn(OVERLAP, refused)
        self.assertIn(OVERLAP, same_buffer)
        self.assertEqual(short_buffer, "5: argument 'x' spans bytes 0..32, but its buffer has 16")

    @needs_opencl
    def test_opencl_without_a_device_says_so(self):
        (self.folder / "vendors").mkdir()
        words = ["run", self.identity("f64"), "x=2", "--backend=opencl"]
        self.assert_refused(words, "no OpenCL device", env={"OCL_ICD_VENDORS": str(self.folder / "vendors")})

    @needs_nvcc
    def test_cuda_links_into_a_c_application(self):
        self.tool(
            "nvcc",
            "-Werror=all-warnings",
            "-Xcompiler=-Wall,-Werror",
            "-I.",
            self.emit_solver("cuda", "cu"),
            APPLICATION,
        )
        solved, refused = self.answers()
        self.assertRegex(solved, r"^(1 2 2 1|1: in 'tridiag', cudaGetDevice failed: .*)$")
        self.assertIn(OVERLAP, refused)

    @needs_nvcc
    def test_cuda_has_no_contraction_and_copies_asynchronously(self):
        code = self.tool("nvcc", "-arch=sm_80", "-ptx", self.emit_solver("cuda", "cu"), "-o", "-")
        self.assertIn("mul.rn.f64", code)
        self.assertNotIn("fma.", code)
        self.assertIn("cp.async.ca.shared.global", code)

    @needs_nvcc
    def test_the_spill_report_has_what_ptxas_says(self):
        report = self.call("explain", SOLVER, "--target=cuda").stdout
        self.assertRegex(
            report, r"ptxas, for sm_80:\n    tridiag_over_i: [1-9]\d+ registers; bytes: 0 spilled, .* 32768 shared\n"
        )

    def test_the_spill_report_says_when_there_is_no_nvcc(self):
        report = self.call("explain", SOLVER, "--target=cuda", env={"SCAN_NVCC": "no-such-nvcc"}).stdout
        self.assertIn("ptxas has not been asked: cannot start 'no-such-nvcc'", report)
