"""What the two libraries link and show. SCANJIT_LIBRARY and SCANJIT_MPI_LIBRARY name them."""

import os
import subprocess
import unittest


def inspect(variable, *command):
    return subprocess.run([*command, os.environ[variable]], capture_output=True, text=True, check=True).stdout


class Libraries(unittest.TestCase):
    def test_only_one_needs_mpi(self):
        self.assertRegex(inspect("SCANJIT_MPI_LIBRARY", "objdump", "--private-headers"), r"NEEDED +libmpi")
        self.assertNotRegex(inspect("SCANJIT_LIBRARY", "objdump", "--private-headers"), r"NEEDED +libmpi")

    def test_it_exports_only_the_ways_to_make_a_group(self):
        exported = inspect("SCANJIT_MPI_LIBRARY", "nm", "--dynamic", "--defined-only", "--format=just-symbols")
        self.assertEqual(exported.split(), ["scan_fortran_communicator", "scan_group_from_mpi"])

    def test_it_neither_starts_nor_ends_mpi(self):
        used = set(inspect("SCANJIT_MPI_LIBRARY", "nm", "--dynamic", "--undefined-only").split())
        self.assertLessEqual({"MPI_Scan", "MPI_Exscan", "MPI_Allgather", "MPI_Alltoall"}, used)
        self.assertEqual(used & {"MPI_Init", "MPI_Init_thread", "MPI_Finalize", "MPI_Abort"}, set())
