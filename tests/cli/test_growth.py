"""What LLVM gets grows in step with the program, and comes in functions of bounded length."""

import os
import subprocess

from command import CommandTest

SIZES = {
    "chemistry": 800,
    "reductions": 600,
    "concats": 240,  # both sizes are past the one at which auto changes its family
    "physics": 4,
    "scans": 60,
    "branches": 900,
    "arguments": 200,
}
LONGEST_FUNCTION = 12000


class Growth(CommandTest):
    def emitted(self, family, size, language):
        source = subprocess.run([os.environ["SCANJIT_SCHEME"], family, str(size)], capture_output=True, check=True)
        return self.call("emit", self.program(source.stdout), "--lang", language, "--target", "avx2").stdout

    def test_twice_the_program_makes_about_twice_the_operations(self):
        for family, size in SIZES.items():
            with self.subTest(family):
                small, large = (self.emitted(family, count, "lanes").count("\n") for count in (size // 2, size))
                self.assertLessEqual(large, 2.4 * small)

    def test_no_function_is_long(self):
        for family in ["chemistry", "reductions", "physics", "branches"]:
            with self.subTest(family):
                code = self.emitted(family, SIZES[family], "llvm")
                self.assertGreater(code.count("\n"), LONGEST_FUNCTION)
                self.assertLess(max(function.count("\n") for function in code.split("\ndefine ")), LONGEST_FUNCTION)

    def test_the_code_for_a_table_does_not_grow(self):
        small, large = (self.emitted("table", count, "llvm").count("\n") for count in (100, 8000))
        self.assertEqual(small, large)

    def test_emitted_source_has_a_table_as_data_while_the_language_has_room(self):
        for language, entries, is_data in [
            ("c", 9000, True),
            ("cuda", 9000, True),
            ("opencl", 8000, True),
            ("opencl", 9000, False),
        ]:
            with self.subTest(language=language, entries=entries):
                self.assertEqual(self.emitted("table", entries, language).count("\n") < entries, is_data)
