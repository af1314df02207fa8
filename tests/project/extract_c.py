"""Join a page's blocks of C into one file: extract_c.py PAGE.md OUT.c"""

import re
import sys
from pathlib import Path

page, out = map(Path, sys.argv[1:])
blocks = re.findall(r"^```c\n(.*?)^```$", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
out.write_text("\n".join(blocks), encoding="utf-8")
