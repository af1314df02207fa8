#!/usr/bin/env python3
"""Run worked programs through the scanjit command and compare their answers.

A case is a program whose comments hold its runs:
  #> name = VALUE     an argument: JSON, FILE.nc:VARIABLE in the folder that SCANJIT_TEST_DATA names, or
                      FILE.cdl:VARIABLE beside the case, for ncgen
  #$ FLAGS            more flags for this run, quoted as in a shell
  #< name = JSON      an expected output
  #~ 1e-12            the error allowed, relative to each output's largest expected magnitude; without it, none
  #! WORD...          expect exit status 1, and each word in the message
  #? WORD...          expect a warning or an error with each word
  #--                 start the next run
A file with none of these is a module.
"""

import argparse
import json
import math
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from unittest import SkipTest

SKIPPED = 77  # the exit status that Meson reads as a skip
DATA = os.environ.get("SCANJIT_TEST_DATA", "")


@dataclass
class Run:
    arguments: dict[str, str] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)
    tolerance: float = 0.0
    error_words: list[str] = field(default_factory=list)
    warning_words: list[str] = field(default_factory=list)


def read_runs(path: Path) -> list[Run]:
    runs = [Run()]
    for line in path.read_text(encoding="utf-8").splitlines():
        mark, rest = line[:2], line[2:]
        name, _, value = (part.strip() for part in rest.partition("="))
        if line.startswith("#--"):
            runs.append(Run())
        elif mark == "#>":
            runs[-1].arguments[name] = value
        elif mark == "#<":
            runs[-1].outputs[name] = value
        elif mark == "#$":
            runs[-1].flags += shlex.split(rest)
        elif mark == "#~":
            runs[-1].tolerance = float(rest)
        elif mark == "#!":
            runs[-1].error_words += rest.split()
        elif mark == "#?":
            runs[-1].warning_words += rest.split()
    return [] if runs == [Run()] else runs


def largest_magnitude(value: object) -> float:
    if isinstance(value, list):
        return max(map(largest_magnitude, value), default=0.0)
    return abs(value) if isinstance(value, int | float) and math.isfinite(value) else 0.0


def mismatch(where: str, got: object, expected: object, allowed: float) -> str | None:
    if isinstance(got, list) and isinstance(expected, list) and len(got) == len(expected):
        problems = (mismatch(f"{where}[{i}]", got[i], expected[i], allowed) for i in range(len(got)))
        return next(filter(None, problems), None)
    if isinstance(got, int | float) and isinstance(expected, int | float):
        if got == expected or abs(got - expected) <= allowed or (math.isnan(got) and math.isnan(expected)):
            return None
    return f"{where} is {got!s:.80}, not {expected!s:.80}"


def judge(run: Run, path: Path, result: subprocess.CompletedProcess[str]) -> str | None:
    """Say what is wrong with the result, if anything is."""
    ending = f"exit status {result.returncode}: {result.stderr.strip()[:2000]}"
    message = result.stderr.replace(str(path), "")
    if run.warning_words:
        as_expected = result.returncode in (0, 1) and all(word in message for word in run.warning_words)
        return None if as_expected else f"expected a warning with {run.warning_words}; {ending}"
    if run.error_words:
        as_expected = result.returncode == 1 and all(word in message for word in run.error_words)
        return None if as_expected else f"expected an error with {run.error_words}; {ending}"
    if result.returncode != 0:
        return ending
    if not run.outputs:
        return "the run expects neither outputs nor an error"
    printed = json.loads(result.stdout)
    for name, text in run.outputs.items():
        expected = json.loads(text)
        if problem := mismatch(name, printed.get(name), expected, run.tolerance * largest_magnitude(expected)):
            return problem
    return None


def located(value: str, case: Path, scratch: str) -> str:
    """The value as the command takes it."""
    stem, is_text, variable = value.partition(".cdl:")
    if not is_text:
        return str(Path(DATA, value)) if ".nc:" in value else value
    if not shutil.which("ncgen"):
        raise SkipTest("needs ncgen")
    made = Path(scratch, f"{stem}.nc")
    subprocess.run(["ncgen", "-k", "nc4", "-o", made, case.with_name(f"{stem}.cdl")], check=True)
    return f"{made}:{variable}"


def attempt(options: argparse.Namespace, path: Path, run: Run, scratch: str) -> str | None:
    values = [f"{name}={located(value, path, scratch)}" for name, value in run.arguments.items()]
    command = [options.scanjit, "run", str(path), *values, "--json", *shlex.split(options.flags), *run.flags]
    # Oclgrind only logs what it finds.
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as log:
        if options.oclgrind:
            # Oclgrind lacks some of the intrinsics that its own optimiser makes.
            checks = ["--data-races", "--build-options", "-cl-opt-disable", "--log", log.name]
            command = [options.oclgrind, *checks, *command, "--backend=opencl"]
        try:
            result = subprocess.run(command, capture_output=True, text=True, timeout=120)
        except subprocess.TimeoutExpired as error:
            return f"no answer in {error.timeout} s"
        report = log.read(2000).strip()
    if options.oclgrind and "which the OpenCL device lacks" in result.stderr:
        raise SkipTest(result.stderr.strip())
    return f"Oclgrind reports: {report}" if report else judge(run, path, result)


def compile_as_cuda(options: argparse.Namespace, path: Path) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "case.cu")
        emit = [options.scanjit, "emit", str(path), "--lang=cuda", *shlex.split(options.flags)]
        result = subprocess.run(emit, capture_output=True, text=True)
        if result.returncode == 0:
            source.write_text(result.stdout, encoding="utf-8")
            build = [options.nvcc, "-Werror=all-warnings", "-Xcompiler=-Wall,-Werror", "-arch=sm_80", "-c", source.name]
            result = subprocess.run(build, cwd=folder, capture_output=True, text=True)
    return f"exit status {result.returncode}: {(result.stdout + result.stderr)[:2000]}" if result.returncode else None


def problems_of(options: argparse.Namespace, path: Path) -> list[str | None]:
    """Give an entry for each run; or with --nvcc, one if the file is a valid program and not a module."""
    runs = read_runs(path)
    if not options.nvcc:
        with tempfile.TemporaryDirectory() as scratch:
            return [attempt(options, path, run, scratch) for run in runs]
    is_valid = subprocess.run([options.scanjit, "check", str(path)], capture_output=True).returncode == 0
    return [compile_as_cuda(options, path)] if runs and is_valid else []


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scanjit")
    parser.add_argument("cases", type=Path, nargs="?", help="a case, or a folder; by default SCANJIT_TEST_CASES")
    parser.add_argument("--flags", default="", help="for 'scanjit run', as in --flags='--order f'")
    parser.add_argument("--nvcc", help="instead of running each valid case, compile its CUDA with this")
    parser.add_argument("--oclgrind", help="run each case as OpenCL under this, and fail on any report")
    parser.add_argument("--slice", default="1/1", help="K/N takes the K-th of every N cases")
    options = parser.parse_args()
    if not options.cases:
        if not DATA or not os.environ.get("SCANJIT_TEST_CASES"):
            print("set SCANJIT_TEST_CASES and SCANJIT_TEST_DATA to folders of cases and of their real data")
            return SKIPPED
        options.cases = Path(os.environ["SCANJIT_TEST_CASES"])

    passed = failed = 0
    first, step = map(int, options.slice.split("/"))
    paths = sorted(options.cases.rglob("*.scan")) if options.cases.is_dir() else [options.cases]
    for path in paths[first - 1 :: step]:
        try:
            problems = problems_of(options, path)
        except SkipTest as reason:
            print(f"[SKIP] {path.name}: {reason}")
            continue
        for number, problem in enumerate(problems, start=1):
            if problem:
                print(f"{path}, run {number}: {problem}")
                failed += 1
            else:
                passed += 1
    print(f"{passed} passed, {failed} failed")
    return 0 if passed and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
