"""The first half of scripts/check-gpu: records calls of the cases, the physics kernels and their adjoints."""

import argparse
import gzip
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
sys.path.insert(0, str(HERE.parent / "cases"))

from run import read_runs  # noqa: E402

MOST_BYTES = 30_000_000
PHYSICS_GRID = "13x11x12"  # more columns than one group has items
SANITIZED = re.compile(
    "core-tridiag-|read_after_barrier-c|physics-kessler-c|fill_value_as_index-|adjoint-sedimentation-f"
)


class Bundle:
    """The folder that the second half runs in. Calls that have the same source share a program."""

    def __init__(self, recorder: Path, folder: Path, scratch: Path) -> None:
        self.recorder, self.folder, self.scratch = recorder, folder, scratch
        self.programs: dict[str, str] = {}
        self.calls = 0

    def command(self, *words: str | Path) -> subprocess.CompletedProcess[str]:
        variables = {"SCAN_RECORD": str(self.scratch), "SCAN_CACHE_DIR": "off"}
        variables |= {name: value for name, value in os.environ.items() if not name.startswith("SCAN_")}
        return subprocess.run([self.recorder, *words], capture_output=True, text=True, env=variables)

    def write_program(self, name: str, source: str, main: str) -> None:
        prefix = re.findall(r"^scan_status (\w+)_run_with\(", source, re.MULTILINE)[0]
        whole = (
            "static int local_scratch_limit;\n#define SCAN_MAX_LOCAL_SCRATCH local_scratch_limit\n"
            f'{source}\n#define ENTRY(name) {prefix}_##name\n#include "{main}"\n'
        )
        (self.folder / "programs" / f"{name}.cu.gz").write_bytes(gzip.compress(whole.encode()))

    def record(self, name: str, words: list[str], *, may_fail: bool = False) -> None:
        """An error that comes before the call leaves nothing to record."""
        call = self.scratch / "call.bin"
        for order in "cf":
            result = self.command("run", *words, f"--order={order}", "--threads=1")
            if result.returncode and not may_fail:
                sys.exit(f"{name}: {result.stderr}")
            if not call.exists():
                return
            source = (self.scratch / "program.cu").read_text(encoding="utf-8")
            if source not in self.programs:
                self.programs[source] = f"{name}-{order}-{len(self.programs)}"
                self.write_program(self.programs[source], source, "replay.cuh")
            self.calls += 1
            shutil.move(call, self.folder / "programs" / f"{self.programs[source]}.{self.calls}.call")

    def record_case(self, path: Path) -> None:
        for run in read_runs(path):
            values = [f"{name}={value}" for name, value in run.arguments.items()]
            self.record(
                f"{path.parent.name}-{path.stem}", [str(path), *values, *run.flags], may_fail=bool(run.error_words)
            )

    def record_physics(self, path: Path, bench: Path) -> None:
        """The adjoint is for every float input, and each output is its own seed."""
        inputs, outputs = self.scratch / path.stem, self.scratch / f"{path.stem}-outputs"
        inputs.mkdir()
        where = ["--kernel", path.stem, "--layout=column", "--scenario=base", "--size", PHYSICS_GRID]
        subprocess.run([bench, "--suite=physics", *where, "--save-inputs", inputs], check=True)
        words = [str(path), f"--input={inputs}"]
        self.record(f"bench-{path.stem}", [*words, f"--output={outputs}/"])
        active = ",".join(each.stem for each in float_arrays(inputs))
        seeds = [f"{each.stem}_ad={each}" for each in float_arrays(outputs)]
        self.record(f"adjoint-{path.stem}", [*words, f"--adjoint={active}", *seeds])

    def add_solver(self) -> None:
        for order in "cf":
            result = self.command("emit", ROOT / "examples/tridiag.scan", "--lang=cuda", f"--order={order}")
            result.check_returncode()
            self.write_program(f"solver-{order}", result.stdout, "time_solver.cuh")

    def finish(self) -> None:
        """Those that are sanitized take longest, so they start first."""
        names = sorted(self.programs.values(), key=lambda name: not SANITIZED.search(name))
        lines = (f"{name} {'sanitize' if SANITIZED.search(name) else 'run'}\n" for name in names)
        (self.folder / "programs.txt").write_text("".join(lines), encoding="utf-8")
        for path in [ROOT / "scripts/check-gpu", HERE / "call_file.h", *HERE.glob("*.cuh")]:
            shutil.copy(path, self.folder)
        shutil.copytree(HERE.parent / "emit/cuda", self.folder / "stand-in")


def float_arrays(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.glob("*.npy")) if b"'descr': '<f" in path.read_bytes()[:64]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recorder", type=Path)
    parser.add_argument("bench", type=Path)
    parser.add_argument("folder", type=Path, help="to make")
    parser.add_argument("--only", default="", help="a regular expression for the paths of the programs to take")
    options = parser.parse_args()
    if options.folder.exists() and (options.folder.is_file() or any(options.folder.iterdir())):
        sys.exit(f"{options.folder} is in use; name a new or empty folder")
    (options.folder / "programs").mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        bundle = Bundle(options.recorder.resolve(), options.folder, Path(scratch))
        bundle.add_solver()
        for path in sorted(ROOT.glob("bench/physics/*.scan")) + sorted(ROOT.glob("tests/cases/*/*.scan")):
            if path.parent.name == "mistakes" or not re.search(options.only, str(path.relative_to(ROOT))):
                continue
            if path.is_relative_to(ROOT / "bench"):
                bundle.record_physics(path, options.bench.resolve())
            else:
                bundle.record_case(path)
        bundle.finish()
    size = sum(path.stat().st_size for path in options.folder.rglob("*"))
    print(f"{bundle.calls} calls of {len(bundle.programs)} programs, in {size / 1e6:.1f} MB.")
    print(f"Copy {options.folder} to a machine with nvcc and a GPU, and start 'check-gpu run' from it.")
    if size > MOST_BYTES:
        sys.exit(f"That is more than the {MOST_BYTES // 1_000_000} MB that it is meant to fit.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
