#!/usr/bin/env python3
"""Time a column integral over a large NetCDF file, beside `cdo vertsum`, which also makes the file.

Every run is a whole process with scanjit's cache off, and reads the file from the page cache. The exit status is 1 if
the two disagree, if scanjit is slower, or if it takes 300 MB.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

GRID, COLUMNS, LEVELS = "r720x360", 720 * 360, 50
MOST_MEGABYTES = 300
FORMATS = {"netcdf4": ["-f", "nc4"], "classic": ["-f", "nc2"], "deflated": ["-f", "nc4", "-z", "zip_1"]}
PROGRAM = "program vertsum(T: f32[n, nz]) -> (T_sum: f32[n]) { T_sum = map i in n { f32(sum(f64(T[i]))) } }"


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def run(command: list[str], folder: str) -> Cost:
    started = time.monotonic()
    with subprocess.Popen(command, cwd=folder, env={**os.environ, "SCAN_CACHE_DIR": "off"}) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return Cost(time.monotonic() - started, usage.ru_maxrss * 1024 / 1e6)


def make_file(folder: str, flags: list[str], steps: int) -> None:
    """The standard atmosphere's temperatures, with noise along the ground and a trend in time."""
    heights = ",".join(str(400 * level) for level in range(LEVELS))
    one_step = ["-add", f"-enlarge,{GRID}", "-selname,T", f"-stdatm,{heights}", f"-random,{GRID}"]
    series = ["-expr,T=T+ctimestep()", "-settaxis,2000-01-01,00:00:00,6hour", f"-duplicate,{steps}"]
    run(["cdo", "-s", "-b", "F32", *flags, *series, *one_step, "in.nc"], folder)
    with Path(folder, "in.nc").open("rb") as made:
        os.fsync(made.fileno())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder that has the command")
    parser.add_argument("--format", action="append", choices=FORMATS, help="run only these (default: all)")
    parser.add_argument("--gigabytes", type=float, default=2, help="of values in the file (default: 2)")
    parser.add_argument("--rounds", type=int, default=3, help="keep the fastest of this many runs (default: 3)")
    options = parser.parse_args()
    if not shutil.which("cdo"):
        sys.exit("this needs cdo")
    scanjit = str(options.build.resolve() / "src/cli/scanjit")
    commands = [
        [scanjit, "run", "vertsum.scan", "-i", "in.nc", "-o", "ours.nc", "--threads", "2"],
        *(["cdo", "-s", "-P", threads, "vertsum", "in.nc", "theirs.nc"] for threads in "12"),
    ]
    failed = False
    print(f"{'format':<10}{'scanjit s':>10}{'MB':>6}{'cdo s':>8}{'MB':>6}{'cdo / scanjit':>15}")
    for name in options.format or FORMATS:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "vertsum.scan").write_text(PROGRAM, encoding="utf-8")
            make_file(folder, FORMATS[name], 1 + int(options.gigabytes * 1e9 / (4 * COLUMNS * LEVELS)))
            rounds = [[run(command, folder) for command in commands] for _ in range(max(options.rounds, 1))]
            run(["cdo", "-s", "-w", "diff,abslim=0.05", "ours.nc", "theirs.nc"], folder)
        ours, theirs = min(costs[0] for costs in rounds), min(min(costs[1:]) for costs in rounds)
        failed = failed or ours.seconds > theirs.seconds or ours.megabytes >= MOST_MEGABYTES
        print(
            f"{name:<10}{ours.seconds:>10.2f}{ours.megabytes:>6.0f}{theirs.seconds:>8.2f}{theirs.megabytes:>6.0f}"
            f"{theirs.seconds / ours.seconds:>15.2f}"
        )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
