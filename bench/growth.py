#!/usr/bin/env python3
"""Show how compile time and peak memory grow with the size of a program, for each family of scanjit-scheme.

Each program is compiled by `scanjit explain` with the cache off. A family fails if ten times the program takes more
than 15 times the processor time or the memory. The exit status is 1 if any does.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

MOST_GROWTH = 15
# The last size is ten times the first.
SIZES = {
    "table": [800, 1000, 8000],
    "chemistry": [300, 3000],
    "reductions": [40, 100, 400],
    "concats": [8, 12, 80],
    "physics": [1, 10],
    "stencils": [40, 400],
    "scans": [20, 200],
    "branches": [200, 2000],
    "arguments": [40, 400],
}


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float


def compile_once(build: Path, program: str, order: str) -> Cost:
    command = [str(build / "src/cli/scanjit"), "explain", program, "--order", order]
    started = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env={**os.environ, "SCAN_CACHE_DIR": "off"}) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return Cost(time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def measure(build: Path, family: str, size: int, order: str, rounds: int) -> Cost:
    with tempfile.NamedTemporaryFile(suffix=".scan") as program:
        subprocess.run([build / "tests/random/scanjit-scheme", family, str(size)], stdout=program, check=True)
        return min(compile_once(build, program.name, order) for _ in range(rounds))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder that has the command and the tests")
    parser.add_argument("--family", action="append", choices=SIZES, help="run only these (default: all)")
    parser.add_argument("--rounds", type=int, default=3, help="keep the fastest of this many runs (default: 3)")
    options = parser.parse_args()
    failed = False
    print(f"{'family':<11}{'order':<6}{'size':>6}{'seconds':>9}{'processor':>11}{'MB':>6}  growth of those two")
    for family in options.family or SIZES:
        for order in "cf":
            costs: list[Cost] = []
            for size in SIZES[family]:
                costs.append(cost := measure(options.build, family, size, order, max(options.rounds, 1)))
                growth = (cost.processor_seconds / costs[0].processor_seconds, cost.megabytes / costs[0].megabytes)
                failed = failed or max(growth) > MOST_GROWTH
                print(
                    f"{family:<11}{order:<6}{size:>6}{cost.seconds:>9.2f}{cost.processor_seconds:>11.2f}"
                    f"{cost.megabytes:>6.0f}" + (f"  {growth[0]:.1f}, {growth[1]:.1f}" if len(costs) > 1 else ""),
                    flush=True,
                )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
