"""Tests of scanjit-bench itself. The arguments are the program, and its Fortran peers or an empty word."""

import json
import math
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

BENCH, FORTRAN = sys.argv[1:3]
PHYSICS = Path(__file__).parent / "physics"

# Each changes a constant by about a hundredth, in a branch that few points take where the kernel has one.
MISTAKES = {
    "boundary_layer": ("0.28 *", "0.283 *"),
    "cape": ("1 + 0.887", "1 + 0.9"),
    "chemistry": ("1.2e-13", "1.21e-13"),
    "cloud": ("cloud(state[i], grid[i], dt)", "cloud(state[i], grid[i], 1.01 * dt)"),
    "kessler": ("124.9", "126"),
    "pressure_levels": ("lapse = 0.0065", "lapse = 0.00655"),
    "saturation": ("c - 5e-4", "c - 5.05e-4"),
    "seawater": ("9.1697e-10", "9.26e-10"),
    "sedimentation": ("1.15 /", "1.16 /"),
    "shortwave": ("0.46 *", "0.465 *"),
    "tracer_advection": ("{ low, 3 * q - 2 * low }", "{ low, 3.01 * q - 2.01 * low }"),
    "warm_rain": ("0.308 *", "0.311 *"),
}


def bench(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([BENCH, "--quick", *arguments], capture_output=True, text=True, check=False)


class Harness(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text)
        return self.folder / name

    def write_indices(self, values: list[int]) -> Path:
        header = f"{{'descr': '<i8', 'fortran_order': False, 'shape': ({len(values)},)}}\n".encode()
        path = self.folder / "at.npy"
        path.write_bytes(
            b"\x93NUMPY\x01\x00" + struct.pack(f"<H{len(header)}s{len(values)}q", len(header), header, *values)
        )
        return path

    @unittest.skipUnless(FORTRAN, "there are no Fortran peers")
    def test_a_wrong_kernel_is_not_timed(self) -> None:
        for name, (right, wrong) in MISTAKES.items():
            with self.subTest(name):
                source = (PHYSICS / f"{name}.scan").read_text() + f"#: peer {name}\n"
                source = source.replace('import "', f'import "{PHYSICS}/')
                path = self.write("wrong.scan", source.replace(right, wrong))
                result = bench("--file", path, "--size", "22x23x20", "--layout", "block32", "--contender", "fortran")
                self.assertEqual(result.returncode, 1)
                self.assertRegex(result.stdout, "fortran +FAILED: .*wrong answer")

    def test_the_headline_is_over_the_best_peer(self) -> None:
        report, chart = self.folder / "report.json", self.folder / "chart.svg"
        result = bench("--kernel", "kessler", "--strategy", "auto", "--json", report, "--svg", chart)
        self.assertEqual(result.returncode, 0, result.stdout)
        run = json.loads(report.read_text())
        ratios = {
            case["layout"]: min(row["over_scanjit"] for row in case["contenders"][2:] if row["status"] == "measured")
            for case in run["cases"]
        }
        self.assertEqual([line["layout"] for line in run["headlines"]], [*ratios, "overall"])
        counted = [ratios[layout] for layout in ("column", "level", "block32")]
        overall = run["headlines"][-1]
        self.assertAlmostEqual(overall["geometric_mean"] / math.prod(counted) ** (1 / 3), 1, places=4)
        self.assertAlmostEqual(overall["worst"] / min(counted), 1, places=4)
        self.assertIn("geometric mean", "".join(ElementTree.parse(chart).getroot().itertext()))

    @unittest.skipUnless(FORTRAN, "there are no Fortran peers")
    def test_the_chart_has_a_row_for_each_kernel(self) -> None:
        report, chart = self.folder / "report.json", self.folder / "chart.svg"
        cases = ["--kernel", "saturation,seawater", "--layout", "column,level,block8,block32", "--strategy", "auto"]
        self.assertEqual(bench(*cases, "--json", report, "--svg", chart).returncode, 0)
        rows = ElementTree.parse(chart).findall("{*}g")
        names, means = zip(*([text.text for text in row.findall("{*}text")] for row in rows), strict=True)
        self.assertEqual(names, ("saturation", "seawater", "geometric mean"))
        self.assertEqual([len(row.findall("{*}path[@fill]")) for row in rows], [3, 3, 3])
        overall = json.loads(report.read_text())["headlines"][-1]
        self.assertAlmostEqual(float(means[-1]), overall["geometric_mean"], delta=0.006)

    def test_other_runs_get_bars(self) -> None:
        chart = self.folder / "chart.svg"
        bench("--kernel", "remap", "--layout", "level", "--contender", "scanjit,plain-c", "--svg", chart)
        self.assertIn("core, overall", "".join(ElementTree.parse(chart).getroot().itertext()))

    def test_kernels_set_aside_run_only_on_request(self) -> None:
        self.assertNotIn("ekman", bench("--list").stdout)
        self.assertIn("ekman", bench("--list", "--suite", "aside").stdout)

    def test_a_file_gives_the_values_and_sizes(self) -> None:
        program = self.write(
            "p.scan", "program p(at: i64[n], x: f64[3]) -> (y: f64[n]) { y = map i in n { x[at[i]] } }"
        )
        for last, status in ((2, 0), (3, 1)):
            for layout in ("level", "block8"):
                indices = self.write_indices([0] * 18 + [last])
                result = bench("--file", program, "--set", f"at={indices}", "--layout", layout, "--tune", "0.05")
                self.assertEqual(result.returncode, status, result.stdout)
                self.assertRegex(result.stdout, "FAILED: .*index" if status else "(?s)n=19.*tuned: ")

    def test_bad_settings_are_named(self) -> None:
        for setting, message in (
            ("nq=4", "'nq' is not a size"),
            ("dt=fast", "cannot read dt=fast"),
            ("dt=x.npy", "x.npy"),
        ):
            result = bench("--file", PHYSICS / "saturation.scan", "--layout", "level", "--set", setting)
            self.assertEqual(result.returncode, 1)
            self.assertIn(message, result.stdout)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
