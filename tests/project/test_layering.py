"""The directions in which the folders may include each other."""

import graphlib
import os
import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PUBLIC = "include/scanjit"
ON_IR = {"src/base", "src/ir", "src/runtime"}

# Besides itself, the public headers and the system's.
MAY_USE = {
    PUBLIC: set(),
    "src/base": set(),
    "src/runtime": {"src/base"},
    "src/ir": {"src/base", "src/runtime"},
    "src/builder": ON_IR,
    "src/parse": {"src/base", "src/builder"},
    "src/transform": ON_IR,
    "src/interp": ON_IR,
    "src/rewrite": ON_IR,
    "src/passes": ON_IR,
    "src/lower": ON_IR | {"src/passes"},
    "src/emit": ON_IR | {"src/passes", "jit"},
    "src/group": ON_IR,
    "src/distribute": ON_IR | {"src/group", "src/rewrite", "src/driver"},
    "src/cli": {"src/base"},
    "jit": ON_IR | {"src/passes", "LLVM"},
    "src/driver": ON_IR | {"src/interp", "src/rewrite", "src/passes", "src/lower", "src/emit", "jit"},
    "examples": set(),
}


def layer_of(path):
    parts = Path(os.path.relpath(path, ROOT)).parts
    return "/".join(parts[:2]) if parts[0] in ("src", "include") else parts[0]


def layers_used_by(path):
    for name in re.findall(r'^\s*#\s*include\s*["<]([^">]+)', path.read_text(encoding="utf-8"), re.MULTILINE):
        if name.startswith(("llvm/", "llvm-c/")):
            yield name, "LLVM"
        for folder in (path.parent, ROOT / "include", ROOT / "src", ROOT):
            if (folder / name).is_file():
                yield name, layer_of(folder / name)
                break


def sources():
    folders = ("include", "src", "jit", "examples")
    return [path for folder in folders for path in (ROOT / folder).rglob("*") if path.suffix in (".c", ".h", ".def")]


class Layering(unittest.TestCase):
    def test_every_folder_has_a_place(self):
        self.assertEqual({layer_of(path) for path in sources()} - MAY_USE.keys(), set())

    def test_the_directions_have_no_cycle(self):
        order = list(graphlib.TopologicalSorter(MAY_USE).static_order())
        self.assertLess(order.index("src/runtime"), order.index("src/ir"))

    def test_includes_keep_their_directions(self):
        uses = [(path, name, used) for path in sources() for name, used in layers_used_by(path)]
        self.assertIn("src/base", {used for _, _, used in uses})
        wrong = [
            f"{path.relative_to(ROOT)} includes {name}"
            for path, name, used in uses
            if used not in MAY_USE.get(layer_of(path), set()) | {PUBLIC, layer_of(path)}
        ]
        self.assertEqual(wrong, [])
