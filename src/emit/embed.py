"""Turns templates into C strings. A line '#embed "FILE"' stands for that file, less the project's headers.

Usage: embed.py OUTPUT DEPFILE TEMPLATE..."""

import re
import sys
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1]
COMMENT = r"/\*(?:[^*]|\*(?!/))*\*/\n"
FUNCTION = rf"(?<=\n\n)(?:{COMMENT})?(?:SCAN_INLINE|SCAN_DEVICE|static) [^(;\n]*?([\w$]+)\("
embedded_paths: set[Path] = set()


def expanded(text: str) -> str:
    """A .def file is a table that is part of the code around it, so it is embedded where it is included."""
    return re.sub(r'^#(?:embed "(.*)"|include "(.*\.def)")\n', embedded, text, flags=re.MULTILINE)


def embedded(found: re.Match[str]) -> str:
    path = SOURCES / (found[1] or found[2])
    embedded_paths.add(path)
    text = expanded(path.read_text(encoding="utf-8"))
    return re.sub(r'^#include (?:"|<scanjit/).*\n+', "", text, flags=re.MULTILINE)


def as_array(path: Path) -> str:
    """Each function after a blank line gets the mark that makes it a piece (see pieces.c)."""
    contents = expanded(re.sub(FUNCTION, r"//// \1\n\g<0>", path.read_text(encoding="utf-8")))
    lines = (line.replace("\\", "\\\\").replace('"', '\\"') for line in contents.splitlines())
    return f"const char template_{path.stem}[] =\n" + "\n".join(f'    "{line}\\n"' for line in lines) + ";\n"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text("\n".join(as_array(Path(name)) for name in sys.argv[3:]), encoding="utf-8")
    needs = " ".join(str(path).replace(" ", "\\ ") for path in sorted(embedded_paths))
    Path(sys.argv[2]).write_text(f"{sys.argv[1]}: {needs}\n", encoding="utf-8")
