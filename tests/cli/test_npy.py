"""Reading and writing .npy files, and how files are replaced."""

import ast
import itertools
import resource
import struct
from math import inf

from command import CommandTest

CODES = dict(b1="?", i1="b", i2="h", i4="i", i8="q", u1="B", u2="H", u4="I", u8="Q", f2="e", f4="f", f8="d")


def npy(descr, shape, values, fortran=False, version=1):
    header = repr({"descr": descr, "fortran_order": fortran, "shape": shape}).encode() + b" \n"
    data = struct.pack(f"{descr[0].replace('|', '<')}{len(values)}{CODES[descr[1:]]}", *values)
    return b"\x93NUMPY" + bytes([version, 0]) + struct.pack("<H" if version == 1 else "<I", len(header)) + header + data


class Reading(CommandTest):
    def test_every_version_order_and_byte_order(self):
        for version, fortran, byte_order in itertools.product((1, 2, 3), (False, True), "<>"):
            with self.subTest(version=version, fortran=fortran, byte_order=byte_order):
                values = [1, 4, 2, 5, 3, 6] if fortran else [1, 2, 3, 4, 5, 6]
                name = self.write("x.npy", npy(byte_order + "f8", (2, 3), values, fortran, version))
                self.assertEqual(self.echo("f64[n, m]", name), [[1, 2, 3], [4, 5, 6]])

    def test_types_convert_when_nothing_is_lost(self):
        for descr, values, kind in [
            ("|b1", [True, False], "bool"),
            ("|i1", [-128, 127], "i32"),
            (">i2", [-32768, 258], "f32"),
            ("|u1", [0, 255], "f64"),
            (">u2", [65535, 1], "i32"),
            ("<u4", [2**32 - 1], "i64"),
            (">u8", [2**63 - 1], "i64"),
            ("<i8", [-(2**31), 5], "i32"),
            (">i4", [-7], "i64"),
            (">f2", [-1.5, 2**-24, 65504, inf], "f32"),
            (">f4", [0.5, -inf], "f64"),
            ("<f8", [0.25, inf], "f32"),
            ("<f8", [3, -4], "i32"),
        ]:
            with self.subTest(descr=descr, kind=kind):
                self.assertEqual(
                    self.echo(f"{kind}[n]", self.write("x.npy", npy(descr, (len(values),), values))), values
                )

    def test_a_lossy_conversion_names_the_value(self):
        for descr, value, kind, *phrases in [
            ("<f8", 0.1, "f32", "f64", "0.1"),
            ("<f4", 1.5, "i64", "f32", "1.5"),
            ("<i8", 2**53 + 1, "f64", "i64", "9007199254740993"),
            ("<u8", 2**63, "i64", "u64", "9223372036854775808"),
            ("|i1", 2, "bool", "i8"),
        ]:
            with self.subTest(descr=descr, kind=kind):
                name = self.write("x.npy", npy(descr, (2,), [1, value]))
                self.assert_value_refused(f"{kind}[n]", name, "x.npy", "at [1]", kind, *phrases)

    def test_scalars_and_empty_arrays(self):
        self.assertEqual(self.echo("f64", self.write("x.npy", npy("<f8", (), [2.5]))), 2.5)
        self.assertEqual(self.echo("f64[n, m]", self.write("a:b c.NPY", npy("<f8", (2, 0), []))), [[], []])

    def test_files_that_do_not_fit(self):
        self.assert_value_refused("f64[n]", "absent.npy", "absent.npy", "No such file")
        self.assert_value_refused("f64[n]", self.write("x.npy", npy("<f8", (1, 1), [1])), "rank 2", "f64[n]")
        self.assert_value_refused("f64[n]", self.write("x.npy", npy("<f8", (2,), [1])), "cut short")
        self.assert_value_refused("f64[n]", self.write("x.npz", b"PK\x03\x04"), "unzip")


class Writing(CommandTest):
    def read(self, name):
        contents = (self.folder / name).read_bytes()
        start = 10 + struct.unpack("<H", contents[8:10])[0]
        self.assertEqual((contents[:8], start % 64, contents[start - 1]), (b"\x93NUMPY\x01\x00", 0, ord("\n")))
        header = ast.literal_eval(contents[10:start].decode())
        values = [value for (value,) in struct.iter_unpack(CODES[header["descr"][1:]], contents[start:])]
        return header["descr"], header["fortran_order"], header["shape"], values

    def test_a_folder_gets_a_file_for_each_output(self):
        text = "program p(x: f32[n, m]) -> (y: f32[n, m], big: bool[m], k: i64) { y, big, k = x, x[0] > 1.0, n }"
        self.call("run", self.program(text), "x=[[1, 2, 3], [4, 5, 6]]", "--order", "f", "-o", "out")
        self.assertEqual(self.files(), ["out", "out/big.npy", "out/k.npy", "out/y.npy", "p.scan"])
        self.assertEqual(self.read("out/y.npy"), ("<f4", True, (2, 3), [1, 4, 2, 5, 3, 6]))
        self.assertEqual(self.read("out/big.npy"), ("|b1", False, (3,), [False, True, True]))
        self.assertEqual(self.read("out/k.npy"), ("<i8", False, (), [2]))
        self.assert_refused(["run", "p.scan", "x=[[1]]", "-o", "one.npy"], "3 outputs")

    def test_an_input_can_be_replaced_through_a_link_and_keeps_its_permissions(self):
        double = self.program("program p(x: i32[n]) -> (x: i32[n]) { x = 2 * x }")
        target = self.folder / self.write("x.npy", npy("<i4", (2,), [1, 2]))
        target.chmod(0o640)
        (self.folder / "link.npy").symlink_to("x.npy")
        self.call("run", double, "x=link.npy", "-o", "link.npy")
        self.assertEqual(self.read("x.npy")[3], [2, 4])
        self.assertEqual(target.stat().st_mode & 0o777, 0o640)

    def test_a_failed_run_or_write_loses_nothing(self):
        text = "program p(x: i64) -> (a: i64, b: i64[n]) { a, b = 1 // x, map i in n { i } }"
        self.call("run", self.program(text), "x=1", "n=2", "-o", "out")
        before = self.files(), self.read("out/a.npy"), self.read("out/b.npy")

        def fill_the_disk():
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        self.assert_refused(["run", "p.scan", "x=0", "n=2", "-o", "out"], "zero")
        self.assert_refused(["run", "p.scan", "x=-1", "n=9999", "-o", "out"], "b.npy", preexec_fn=fill_the_disk)
        self.assertEqual((self.files(), self.read("out/a.npy"), self.read("out/b.npy")), before)

    def test_a_folder_that_does_not_exist_is_named(self):
        self.assert_refused(["run", self.identity("f64"), "x=1", "-o", "absent/y.npy"], "absent/y.npy", "No such file")
