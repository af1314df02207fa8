#!/usr/bin/env python3
"""Times a strategy against id on generated programs and awkward shapes, in both orders, and prints the worst first."""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

SHAPES = [
    (3000,),
    (400_000,),
    (1, 400_000),
    (3, 200_000),
    (8, 60),
    (32, 137),
    (1000, 1000),
    (8192, 256),
    (20_000, 60),
    (100_000, 3),
    (400_000, 1),
    (1, 4096, 48),
    (2, 50_000, 60),
    (3, 4, 50_000),
    (8, 1, 60),
    (96, 96, 48),
    (200, 200, 2),
    (4096, 1, 48),
]

# Each maps values near 1 to values near 1.
BODIES = {
    "cheap": "x * y",
    "rational": "(1 + x * (0.5 + x * (0.25 - 0.1 * y))) / (1 + y * y)",
    "costly": "exp(-x) + pow(y, 0.3)",
    "sparse": "if x > 1.4 { log(x) + pow(y, 0.3) } else { y }",
}


@dataclass
class Writer:
    """Writes the parts of a program over the inputs a and b. The last axis has the levels, and the index k."""

    shape: tuple[int, ...]
    real: str
    chance: random.Random

    def __post_init__(self) -> None:
        self.sizes = ["l", "m", "n"][-len(self.shape) :]
        self.indices = ["i", "j", "k"][-len(self.shape) :]
        self.here = ", ".join(self.indices)
        self.value = f"f(a[{self.here}], b[{self.here}])"
        self.field = f"{self.real}[{', '.join(self.sizes)}]"
        self.plane = f"{self.real}[{', '.join(self.sizes[:-1])}]" if len(self.shape) > 1 else self.real

    def loop(self, body: str, axes: slice = slice(None), kind: str = "map") -> str:
        generators = ", ".join(f"{i} in {n}" for i, n in zip(self.indices[axes], self.sizes[axes], strict=True))
        return f"{kind} {generators} {{ {body} }}"

    def nested(self, outer: int, result: str, before: str = "") -> str:
        """Binds y to `result`, within a map over the first `outer` axes if there are any."""
        return "y = " + self.loop(before + result, slice(outer)) if outer else f"{before}y = {result}"

    def by_column(self, result: str, before: str = "") -> str:
        return self.nested(len(self.shape) - 1, result, before)

    def moved(self, axis: int, index: str) -> str:
        return ", ".join(index if place == axis % len(self.shape) else i for place, i in enumerate(self.indices))

    def neighbours(self, axes: list[int], form: str) -> str:
        places = (
            self.moved(x, form.format(f"{self.indices[x]} {sign} 1", self.sizes[x])) for x in axes for sign in "+-"
        )
        return f"f(({' + '.join(f'a[{place}]' for place in places)}) / {2 * len(axes)}, b[{self.here}])"

    def some_axes(self, axes: list[int]) -> list[int]:
        return sorted(self.chance.sample(axes, self.chance.randint(1, len(axes))))


def halo(w: Writer) -> tuple[str, str]:
    axes = w.some_axes([axis for axis, extent in enumerate(w.shape) if extent > 2])
    ranges = (
        f"{i} in 1..{n} - 1" if x in axes else f"{i} in {n}"
        for x, (i, n) in enumerate(zip(w.indices, w.sizes, strict=True))
    )
    return w.field, f"y = map {', '.join(ranges)} {{ {w.neighbours(axes, '{0}')} }}"


def wrapped(w: Writer, form: str) -> tuple[str, str]:
    return w.field, "y = " + w.loop(w.neighbours(w.some_axes(list(range(len(w.shape)))), form))


def scan(w: Writer) -> tuple[str, str]:
    direction = w.chance.choice(["forward", "backward"])
    upwind = f"f(a[{w.moved(0, f'max({w.indices[0]} - 1, 0)')}], b[{w.here}])"
    term = w.chance.choice([w.value, upwind, f"f(a[{w.here}], 1 + 0.1 * s)"])
    return w.field, w.by_column(f"scan k in n {direction} with (s = 0.0) {{ s = 0.5 * s + {term} }}")


def two_sweeps(w: Writer) -> tuple[str, str]:
    down = f"scan k in n with (c = 0.0, d = 0.0) {{ r = 1 / (3 - c); c, d = b[{w.here}] * r, ({w.value} + d) * r }}"
    up = "scan k in n backward with (x = 0.0) { x = d[k] + c[k] * x }"
    return w.field, w.by_column(up, f"c, d = {down}; ")


def bounded(w: Writer) -> tuple[str, str]:
    bound = f"min(i64((a[{w.moved(-1, '0')}] - 0.5) * {w.chance.choice(['3', f'{w.real}(n)'])}), n - 1) + 1"
    loop = w.chance.choice(
        ["fold k in 0..{} with (s = 0.0) {{ s = 0.5 * s + {} }}", "reduce(add, 0.0) k in 0..{} {{ {} }}"]
    )
    return w.plane, w.by_column(loop.format(bound, w.value))


def reduction(w: Writer) -> tuple[str, str]:
    kind = f"reduce({w.chance.choice(['add', 'max'])}, 0.0)"
    if w.chance.random() < 0.3:
        return w.real, "y = " + w.loop(w.value, kind=kind)
    return w.plane, w.by_column(w.loop(w.value, slice(-1, None), kind))


def normalised(w: Writer) -> tuple[str, str]:
    outer = w.chance.randrange(len(w.shape))
    inner = slice(outer, None)
    top, scaled = w.loop(w.value, inner, "reduce(max, 0.0)"), w.loop(f"a[{w.here}] / top", inner)
    return w.field, w.nested(outer, scaled, f"top = {top}; ")


def gather(w: Writer) -> tuple[str, str]:
    axis = w.chance.randrange(len(w.shape))
    index = f"min(i64((b[{w.here}] - 0.5) * {w.real}({w.sizes[axis]})), {w.sizes[axis]} - 1)"
    return w.field, "y = " + w.loop(f"f(a[{w.moved(axis, index)}], b[{w.here}])")


def few_read(w: Writer) -> tuple[str, str]:
    start = f"t = map k in n {{ {w.value} }}; at = min(i64((b[{w.moved(-1, '0')}] - 0.5) * {w.real}(n)), n - 1)"
    return w.plane, w.by_column("t[at] - t[max(at - 1, 0)]", f"{start}; ")


# Each gives the output's type and the program's statements.
KINDS: dict[str, Callable[[Writer], tuple[str, str]]] = {
    "map": lambda w: (w.field, "y = " + w.loop(w.value)),
    "halo": halo,
    "periodic": lambda w: wrapped(w, "({0}) % {1}"),
    "clamped": lambda w: wrapped(w, "min(max({0}, 0), {1} - 1)"),
    "scan": scan,
    "two-sweeps": two_sweeps,
    "bounded": bounded,
    "reduction": reduction,
    "normalised": normalised,
    "gather": gather,
    "few-read": few_read,
}


def generate(seed: int, case: int) -> tuple[str, str]:
    """Gives a summary and a file for scanjit-bench. The kinds take turns, and so do the shapes."""
    chance = random.Random(f"{seed} {case}")
    kind, shape = list(KINDS)[case % len(KINDS)], SHAPES[(case + seed) % len(SHAPES)]
    body, real = chance.choice(list(BODIES)), chance.choice(["f32", "f64"])
    writer = Writer(shape, real, chance)
    output, statements = KINDS[kind](writer)
    sizes = "".join(f"#: {name} = {extent}\n" for name, extent in zip(writer.sizes, shape, strict=True))
    source = (
        f"fn f(x, y) {{ {BODIES[body]} }}\nprogram p(a, b: {writer.field}) -> (y: {output}) {{\n  {statements}\n}}\n"
    )
    return f"{kind}, {body}, {real}, {' x '.join(map(str, shape))}", source + sizes


def measure(options: argparse.Namespace, source: str) -> list[tuple[float, float, str]]:
    """Gives the strategy's time, that of id, and the order, for each order. A failure ends the sweep."""
    with tempfile.TemporaryDirectory() as folder:
        program, report = Path(folder, "case.scan"), Path(folder, "case.json")
        program.write_text(source)
        command = [options.bench, "--file", program, "--json", report]
        command += ["--strategy", options.strategy, "--strategy", "id"]
        command += ["--threads", options.threads, *(["--quick"] if options.quick else ["--rounds", options.rounds])]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            sys.exit(source + result.stdout + result.stderr)
        times = [
            [row["median_seconds"] for row in case["contenders"]] for case in json.loads(report.read_text())["cases"]
        ]
    return [(ours, plain, order) for (_, ours, plain), order in zip(times, ("Fortran", "C"), strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", help="the path of scanjit-bench")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", type=int, default=99, help="198 pair every kind with every shape (99)")
    parser.add_argument("--case", type=int, action="append", help="print this case's file and run only it; repeatable")
    parser.add_argument("--strategy", default="auto")
    parser.add_argument("--threads", default="2")
    parser.add_argument("--rounds", default="5")
    parser.add_argument("--quick", action="store_true", help="check the results; the times mean little")
    options = parser.parse_args()
    rows = []
    for case in options.case or range(options.cases):
        summary, source = generate(options.seed, case)
        if options.case:
            print(source)
        elif sys.stderr.isatty():
            print(f"case {case + 1} of {options.cases}", end="\r", file=sys.stderr)
        rows += [(ours / plain, ours, plain, case, order, summary) for ours, plain, order in measure(options, source)]
    print(f"{'/ id':>7} {'ms':>9} {'id ms':>9} {'case':>5}  order    program")
    for ratio, ours, plain, case, order, summary in sorted(rows, reverse=True):
        print(f"{ratio:7.2f} {ours * 1e3:9.4f} {plain * 1e3:9.4f} {case:5}  {order:8} {summary}")
    if rows:
        mean = statistics.geometric_mean(row[0] for row in rows)
        over = sum(row[0] > 1.3 for row in rows)
        print(f"{over} of {len(rows)} are over 1.3; the worst is {max(rows)[0]:.2f}, and the geometric mean {mean:.2f}")


if __name__ == "__main__":
    main()
