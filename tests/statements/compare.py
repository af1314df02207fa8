#!/usr/bin/env python3
"""Compare the benchmark's physics kernels with the same kernels written with statements, which are in this folder.

Without --time, each pair must give the same numbers on the benchmark's own inputs, and every `for` loop over the
columns must have become a map. With it, this prints the time of each rewritten kernel over that of the original.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
BENCH = HERE.parents[1] / "bench"


def call(*words: object) -> str:
    result = subprocess.run([str(word) for word in words], capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{' '.join(map(str, words))}:\n{result.stdout}{result.stderr}")
    return result.stdout


def inputs_for(scanjit: str, original: Path, folder: Path) -> list[str]:
    """Run the kernel's recipe. An input with a range of values gets the upper end."""
    text = original.read_text(encoding="utf-8")
    settings = {name: value.split(":")[-1] for name, value in re.findall(r"^#: (\w+) = (.*)$", text, re.MULTILINE)}
    declared = re.findall(r"^  (?:input|in place) +(\w+): (\w+)(?:\[(.*)\])?$", call(scanjit, "check", original), re.M)
    lines = [
        f"{name} = {kind}(({settings.get(name, 0)})" + (f" + zeros({axes}))" if axes else ")")
        for name, kind, axes in declared
    ]
    outputs = ", ".join(f"{name}: {kind}" + (f"[{axes}]" if axes else "") for name, kind, axes in declared)
    body = "\n".join(lines + re.findall(r"^#> (.*)$", text, re.MULTILINE))
    recipe = folder / "recipe.scan"
    recipe.write_text(f'import "weather.scan"\nprogram recipe(first: i64) -> ({outputs}) {{\n{body}\n}}\n')
    sizes = ["n=80", f"nz={settings.get('nz', 20)}", "first=4000"]
    call(scanjit, "run", recipe, "-I", BENCH / "recipes", *sizes, "--backend=interp", "-o", folder)
    return [f"{name}={folder / name}.npy" for name, _, _ in declared]


def problem_with(scanjit: str, rewritten: Path, folder: Path) -> str | None:
    original = BENCH / "physics" / rewritten.name
    inputs = inputs_for(scanjit, original, folder)
    wanted = call(scanjit, "run", original, *inputs, "--json", "--backend=interp")
    if call(scanjit, "run", rewritten, *inputs, "--json", "--order=f").replace("-0.0,", "0.0,") != wanted.replace(
        "-0.0,", "0.0,"
    ):
        return "its numbers differ"
    outermost = re.findall(r"^  \S.* = (map|scan|fold|while)\b", call(scanjit, "emit", rewritten, "--lang=ir"), re.M)
    return None if set(outermost) == {"map"} else f"its outermost loops are {outermost}"


def times_of(bench: str, text: str, folder: Path, flags: list[str]) -> dict[str, float]:
    program, results = folder / "kernel.scan", folder / "results.json"
    program.write_text(text)
    call(bench, "--file", program, "--contender=scanjit", "--json", results, *flags)
    return {case["layout"]: min(case["contenders"][0]["samples"]) for case in json.loads(results.read_text())["cases"]}


def ratios_for(bench: str, rewritten: Path, folder: Path, flags: list[str]) -> dict[str, float]:
    original = (BENCH / "physics" / rewritten.name).read_text(encoding="utf-8")
    facts = "".join(re.findall(r"^#[:>] .*\n", original, re.MULTILINE))
    texts = [original, rewritten.read_text(encoding="utf-8") + facts]
    before, after = (times_of(bench, text, folder, flags) for text in texts)
    return {layout: after[layout] / before[layout] for layout in before}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the scanjit command; with --time, scanjit-bench")
    parser.add_argument("kernels", nargs="*")
    parser.add_argument("--time", action="store_true")
    parser.add_argument("--layout", default="column,level,block32")
    parser.add_argument("--size", default="154x161x60")
    options = parser.parse_args()
    failed = False
    for path in [HERE / f"{name}.scan" for name in options.kernels] or sorted(HERE.glob("*.scan")):
        with tempfile.TemporaryDirectory() as folder:
            if options.time:
                flags = ["--layout", options.layout, "--size", options.size, "--rounds=25"]
                ratios = ratios_for(options.program, path, Path(folder), flags)
                print(f"{path.stem:18}", *(f"{layout} {ratio:.2f}" for layout, ratio in ratios.items()), sep="  ")
            elif problem := problem_with(options.program, path, Path(folder)):
                print(f"{path.name}: {problem}")
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
