"""Add up the tests inside each of Meson's, from its testlog.json, and list what was skipped and why."""

import json
import re
import sys
from pathlib import Path

COLOUR = re.compile(r"\x1b\[[0-9;]*m")
CRITERION_LINE = re.compile(r"^.*Synthesis: Tested: \d+ \| Passing: (\d+) \| Failing: (\d+).*$", re.MULTILINE)
SKIP_LINE = re.compile(r"^\[SKIP\] (.*)$", re.MULTILINE)
PLAIN_LINE = re.compile(r"^(\d+) passed, (\d+) failed$", re.MULTILINE)


def count(output: str, succeeded: bool) -> tuple[int, int]:
    """Give the tests that passed and failed. A program that prints no count is one test."""
    if criterion := CRITERION_LINE.search(output):
        print(criterion[0])
    line = criterion or PLAIN_LINE.search(output)
    passed, failed = (int(line[1]), int(line[2])) if line else (int(succeeded), 0)
    return passed, failed if succeeded else max(failed, 1)


def main(log: Path) -> int:
    counts = []
    skips: list[str] = []
    for test in map(json.loads, log.read_text(encoding="utf-8").splitlines()):
        output = COLOUR.sub("", f"{test.get('stdout', '')}\n{test.get('stderr', '')}")
        reasons = SKIP_LINE.findall(output)
        if test["result"] == "SKIP":
            reasons = reasons or [output.strip()]
        else:
            counts.append(count(output, test["result"] == "OK"))
        skips += [f"skipped in {test['name']}: {reason}" for reason in reasons]
    passed, failed = sum(passed for passed, _ in counts), sum(failed for _, failed in counts)
    print(*sorted(skips), f"{passed} passed, {failed} failed", sep="\n")
    return 0 if passed and not failed else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
