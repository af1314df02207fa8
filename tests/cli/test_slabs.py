"""Work that is cut into slabs, and files that are joined."""

import itertools
import pty
import shutil
import signal
import subprocess
import time
from math import nan

from command import SCANJIT
from test_netcdf import NetcdfTest

TINY = "--slab=0.000001"
SUM = "program p(x: f32[n, nz]) -> (s: f32[n]) { s = map i in n { sum(x[i]) } }"
DOUBLE = "program p(x: f32[n]) -> (x: f32[n]) { x = 2 * x }"


class Slabs(NetcdfTest):
    def counting(self, storage=""):
        return self.generate(f"""dimensions: time = UNLIMITED; lev = 2; lat = 5; lon = 3;
            variables: float x(time, lev, lat, lon), w(lat, lon); {storage}
            data: x = {", ".join(map(str, range(90)))}; w = {", ".join(map(str, range(15)))};""")

    def unwritten(self, steps, storage=""):
        """Steps of 8 MB that take no room on the disk."""
        return self.generate(f"""dimensions: time = {steps}; lev = 20; ncells = 100000;
            variables: float x(time, lev, ncells); {storage or "x:_ChunkSizes = 1, 20, 100000;"}""")

    def test_the_size_of_the_slabs_changes_no_result(self):
        programs = [
            "program p(x: f32[n, nz], w: f32[n]) -> (y: f32[n, nz]) {"
            " y = map i in n { scan k in nz with (s = w[i]) { s += x[i, k] } } }",
            "program p(x: f32[ny, nx]) -> (y: f32[ny, nx]) { y = map j in 1..ny { x[j] * x[j - 1] } }",
            "program p(x: f32[nz], w: f32) -> (y: f32) { y = w * sum(x) }",
            "program p(x: f32[nt, nz, n]) -> (y: f32[n]) { y = map i in n { sum(x[:, 0, i]) } }",
        ]
        for text, storage in zip(programs, itertools.cycle(["", "x:_ChunkSizes = 2, 1, 2, 2; x:_DeflateLevel = 1;"])):
            words = self.program(text), "-i", self.counting(storage), "--backend=interp"
            results = []
            for slab in "--slab=100", "--slab=0.0001", TINY:
                printed = self.quietly(*words, slab, "-o", "out.nc"), self.call("run", *words, slab).stdout
                self.call("run", *words, slab, "-o", "y.npy")
                saved = self.dump("out.nc").partition("data:")[2]
                rank = str(printed[0]).count("[", 0, str(printed[0]).index("."))
                self.write(
                    "back.scan", "program p(x: {0}) -> (y: {0}) {{ y = x }}".format(f"f32[{','.join('abcd'[:rank])}]")
                )
                self.assertEqual(self.quietly("back.scan", "x=y.npy", "--backend=interp"), printed[0])
                results.append((printed, saved))
            self.assertEqual(results, results[:1] * 3, text)

    def test_memory_does_not_grow_with_the_steps(self):
        every_step = "program p(x: f32[nt, nz, n]) -> (s: f32[nt, n]) { s = map t in nt, i in n { sum(x[t, :, i]) } }"
        for text in SUM, every_step:
            words = "run", self.program(text), "-o", "out.nc", "-i"
            few, many = (self.peak_megabytes(*words, self.unwritten(steps)) for steps in (4, 40))
            self.assertLess(many, few + 30)

    def test_nor_does_it_with_many_short_steps(self):
        peaks = []
        for steps in 1000, 12000:
            values = list(range(2 * steps))
            name = self.generate(f"""dimensions: time = UNLIMITED; ncells = 2; variables: int x(time, ncells);
                data: x = {str(values)[1:-1]};""")
            text = "program p(x: i32[n]) -> (x: i32[n]) { x = x + 1 }"
            peaks.append(self.peak_megabytes("run", self.program(text), "-i", name, "-o", "out.nc"))
            self.assert_has(self.dump("out.nc"), f"x = {str([each + 1 for each in values])[1:-1]} ;")
        self.assertLess(peaks[1], peaks[0] + 40)

    def test_a_terminal_shows_progress(self):
        ours, theirs = pty.openpty()
        with open(ours, "rb", buffering=0) as terminal, open(theirs, "wb") as errors:
            self.call("run", self.program(SUM), "-i", self.counting(), "--slab=0.0002", stderr=errors)
            shown = b""
            while not shown.endswith(b"\r\033[K"):
                errors.write(b"" if shown else b"\r\033[K")
                errors.flush()
                shown += terminal.read(4096)
        self.assertRegex(shown, rb"33%.*67%.*100%\r\033\[K")

    def test_a_fault_in_a_late_slab_names_it_and_loses_nothing(self):
        lookup = self.program(
            "program p(x: f32[n], w: f32[m]) -> (x: f32[n]) { x = map i in n { w[i64(x[i]) // 60] } }"
        )
        before = (self.folder / self.counting()).read_bytes()
        self.assert_refused(["run", lookup, "w=[1]", "-i", "in.nc", "-o", "in.nc", TINY], "'w'", "time = 2")
        self.assertEqual((self.files(), (self.folder / "in.nc").read_bytes()), (["in.nc", "p.scan"], before))

    def test_an_interrupted_run_leaves_no_file(self):
        words = SCANJIT, "run", self.program(SUM), "-i", self.unwritten(2000), "-o", "out.nc", "--backend=interp"
        with subprocess.Popen(words, cwd=self.folder) as child:
            while len(self.files()) < 3 and child.poll() is None:
                time.sleep(0.02)
            time.sleep(0.1)
            child.terminate()
        self.assertEqual((child.returncode, self.files()), (-signal.SIGTERM, ["in.nc", "p.scan"]))


class Joining(NetcdfTest):
    def month(self, name, times, values, since="days since 2000-01-01", lat="0, 10", x="float x(time, lat)"):
        bounds = ", ".join(f"{each}, {each + 1}" for each in times)
        body = f"""dimensions: time = UNLIMITED; lat = 2; two = 2;
            variables: int time(time), edges(time, two); time:units = "{since}"; time:bounds = "edges";
              float lat(lat); {x};
            data: time = {", ".join(map(str, times))}; edges = {bounds}; lat = {lat}; x = {values};"""
        return self.generate(body, name=name)

    def setUp(self):
        super().setUp()
        self.words = self.program(DOUBLE), "--join", self.month("a.nc", [0, 1], "1, 2, 3, 4")

    def test_files_follow_each_other_along_the_record_dimension(self):
        words = *self.words, self.month("b.nc", [2], "5, 6"), "-o", "out.nc"
        for slab in "--slab=1", TINY:
            self.assertEqual(self.quietly(*words, slab), {"x": [[2, 4], [6, 8], [10, 12]]})
            self.assert_has(self.dump("out.nc"), "int time(time)", "time = 0, 1, 2 ;", "edges = 0, 1, 1, 2, 2, 3 ;")
        self.assertEqual(self.quietly(*words, "--select", "time=::2"), {"x": [[2, 4], [10, 12]]})
        self.assert_has(self.dump("out.nc"), "time = 0, 2 ;", "edges = 0, 1, 2, 3 ;")

    def test_without_the_flag_the_first_wins_and_the_others_are_named(self):
        for more in ["-i", self.month("b.nc", [2], "5, 6")], ["b.nc"]:
            result = self.call("run", "p.scan", "-i", "a.nc", *more, "--json")
            self.assertEqual(result.stdout, '{"x": [[2.0, 4.0], [6.0, 8.0]]}\n')
            self.assert_has(result.stderr, "warning", "b.nc", "--join")

    def test_a_variable_of_another_name_is_joined_too(self):
        words = self.program("program p(q: f32[n]) -> (y: f32[n]) { y = q }"), "q=./a.nc:x", "--join"
        later = self.month("b.nc", [2], "5, 6")
        self.assertEqual(self.quietly(*words, "a.nc", later, "--select", "time=1:3"), {"y": [[3, 4], [5, 6]]})
        self.assert_has(self.call("run", *words, later).stderr, "warning", "a.nc alone")

    def test_a_long_series_is_not_held_open(self):
        body = (
            "group: model {{ dimensions: time = UNLIMITED; variables: float x(time), u(time); data: x = {0}; u = 1; }}"
        )
        for kind in range(3):
            self.generate(body.format(kind), name=f"kind{kind}.nc")
        names = [shutil.copy(self.folder / f"kind{i % 3}.nc", self.folder / f"{i}.nc") for i in range(160)]
        text = "program p(x, u: f32) -> (y: f32) { y = x + u }"
        words = "run", self.program(text), "x=0.nc:model/x", "u=0.nc:model/u", "-o", "out.nc", "--join"
        few, many = (self.peak_megabytes(*words, *names[:count]) for count in (40, 160))
        self.assertLess(many, few + 30)
        self.assert_has(self.dump("out.nc"), f"y = {'1, 2, 3, ' * 53}1 ;")

    def test_calendars_must_agree(self):
        first, second = (
            self.month(f"{each}.nc", [1], "5, 6", x=f'float x(time, lat); time:calendar = "{each}"')
            for each in ("gregorian", "360_day")
        )
        self.assert_refused(["run", "p.scan", "--join", first, second], "(gregorian)", "(360_day)")

    def test_each_file_has_its_own_packing_direction_and_epoch(self):
        packed = "short x(time, lat); x:scale_factor = 0.5f"
        later = self.month("b.nc", [12], "12, 10", "hours since 2000-02-01 00:00:00", "10, 0", packed)
        self.assertEqual(self.quietly(*self.words, later, "-o", "out.nc"), {"x": [[2, 4], [6, 8], [10, 12]]})
        self.assert_has(self.dump("out.nc"), "time = 0, 1, 31.5 ;", "edges = 0, 1, 1, 2, 31.5, 31.5416")

    def test_dates_from_another_epoch_keep_their_gaps(self):
        for gaps in "_FillValue = -9s", "valid_min = 0s":
            for month in 1, 2:
                dates = f'short x(time, lat); x:units = "days since 2000-0{month}-01"; x:{gaps}'
                self.month(f"{month}.nc", [month], "5, -9", x=dates)
            self.assert_same(self.quietly("p.scan", "--join", "1.nc", "2.nc"), {"x": [[10.0, nan], [72.0, nan]]})

    def test_files_that_do_not_fit_together_are_refused(self):
        self.assert_refused(["run", *self.words, self.month("b.nc", [2], "5, 6", lat="0, 20")], "b.nc:x", "'lat'")
        self.assert_refused(["run", *self.words, self.month("b.nc", [2], "5, 6", "months since 2000-01")], "months")
        self.assert_refused(["run", *self.words, self.month("b.nc", [2], "5, 6"), "-o", "a.nc"], "a.nc", "--join")
        self.assert_has(self.call("run", *self.words, self.month("b.nc", [1], "5, 6")).stderr, "does not rise")
