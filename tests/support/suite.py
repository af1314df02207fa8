"""Run the unittest files named on the command line, and end with the line that scripts/tally.py counts."""

import sys
import unittest
from pathlib import Path

SKIPPED = 77  # the exit status that Meson reads as a skip


def main(paths: list[Path]) -> int:
    sys.dont_write_bytecode = True
    suite = unittest.TestSuite(unittest.TestLoader().discover(str(path.parent), path.name) for path in paths)
    result = unittest.TextTestRunner(stream=sys.stdout, verbosity=2).run(suite)
    failed = len({getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors})
    for test, reason in result.skipped:
        print(f"[SKIP] {test.id()}: {reason}")
    passed = max(result.testsRun - failed - sum(not hasattr(test, "test_case") for test, _ in result.skipped), 0)
    print(f"{passed} passed, {failed} failed")
    if result.skipped and not passed and not failed:
        return SKIPPED
    return 0 if passed and not failed else 1


if __name__ == "__main__":
    sys.exit(main([Path(argument).resolve() for argument in sys.argv[1:]]))
