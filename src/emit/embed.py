"""Turns templates into C strings. A line '#embed "FILE"' stands for that file, less the project's headers."""

import re
import sys
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1]


def expanded(text: str) -> str:
    """A .def file is a table that is part of the code around it, so it is embedded where it is included."""
    return re.sub(r'^#(?:embed "(.*)"|include "(.*\.def)")\n', embedded, text, flags=re.MULTILINE)


def embedded(found: re.Match[str]) -> str:
    text = expanded((SOURCES / (found[1] or found[2])).read_text(encoding="utf-8"))
    return re.sub(r'^#include (?:"|<scanjit/).*\n+', "", text, flags=re.MULTILINE)


def as_array(path: Path) -> str:
    contents = expanded(path.read_text(encoding="utf-8"))
    lines = (line.replace("\\", "\\\\").replace('"', '\\"') for line in contents.splitlines())
    return f"const char template_{path.stem}[] =\n" + "\n".join(f'    "{line}\\n"' for line in lines) + ";\n"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text("\n".join(as_array(Path(name)) for name in sys.argv[2:]), encoding="utf-8")
