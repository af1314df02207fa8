"""Turns the files of runtime/ into C strings. A line '#embed "FILE"' stands for that file, less its includes."""

import re
import sys
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1]


def embedded(found: re.Match[str]) -> str:
    return re.sub(r"^#include .*\n+", "", (SOURCES / found[1]).read_text(encoding="utf-8"), flags=re.MULTILINE)


def as_array(path: Path) -> str:
    contents = re.sub(r'^#embed "(.*)"\n', embedded, path.read_text(encoding="utf-8"), flags=re.MULTILINE)
    lines = (line.replace("\\", "\\\\").replace('"', '\\"') for line in contents.splitlines())
    return f"const char runtime_{path.stem}[] =\n" + "\n".join(f'    "{line}\\n"' for line in lines) + ";\n"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text("\n".join(as_array(Path(name)) for name in sys.argv[2:]), encoding="utf-8")
