"""The package as it is installed, and beside others that bring their own LLVM."""

import subprocess
import textwrap
import unittest
from importlib import resources
from pathlib import Path

from support import Case, needs

LIBRARY = resources.files("scanjit") / "libscanjit.so"
USES = {
    "scanjit": """
        import scanjit
        kernel = scanjit.compile("program p(x: f64[z]) -> (y: f64) { y = sum(sin(x)) }")
        results.append(kernel(x).sum())""",
    "numba": """
        import numba
        results.append(numba.njit(parallel=True)(lambda x: np.sin(x).sum())(x))""",
    "jax": """
        import jax
        jax.config.update("jax_platforms", "cpu")
        results.append(float(jax.jit(lambda x: jax.numpy.sin(x).sum())(x)))""",
}


class Installation(Case):
    @needs("numba", "jax")
    def test_beside_numba_and_jax_in_either_order(self):
        for order in ["scanjit", "numba", "jax"], ["jax", "numba", "scanjit"]:
            script = "import numpy as np\nx, results = np.ones((4000, 50)), []"
            script += "".join(textwrap.dedent(USES[name]) for name in order)
            script += "\nnp.testing.assert_allclose([*results, kernel(x.T).sum()], np.sin(x).sum(), 1e-3)"
            self.run_python("-c", script)

    @unittest.skipUnless(
        LIBRARY.is_file(), "the package is not installed from a wheel; tests/install/check-wheel does that"
    )
    def test_a_wheel_needs_no_llvm_and_hides_its_own(self):
        needed = subprocess.check_output(["ldd", LIBRARY], text=True)
        self.assertNotRegex(needed, "LLVM|xxhash|not found")
        self.assertIn(f"{LIBRARY.parent}/libsleef", needed)
        symbols = subprocess.check_output(["nm", "-D", "--defined-only", "--format=just-symbols", LIBRARY], text=True)
        self.assertIn("scan_kernel_run", symbols)
        self.assertEqual([name for name in symbols.split() if not name.startswith("scan_")], [])
        self.assertTrue((resources.files("scanjit") / "py.typed").is_file())

    @unittest.skipUnless(
        LIBRARY.is_file() and Path("/etc/debian_version").exists(), "the package is not from a wheel built on Debian"
    )
    def test_a_wheel_has_the_notices_of_what_it_bundles(self):
        phrases = {"Apache-2.0": "Apache License", "LLVM": "LLVM Exceptions", "SLEEF": "Shibata", "xxHash": "Collet"}
        for name, phrase in phrases.items():
            self.assertIn(phrase, (resources.files("scanjit") / "licenses" / f"{name}.txt").read_text("utf-8"))

    def test_importing_is_light(self):
        output = self.run_python("-c", "import scanjit, sys; print(*sys.modules)")
        self.assertEqual({"dask", "xarray"} & set(output.split()), set())
