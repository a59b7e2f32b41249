"""The archive for Arm, under QEMU. Usage: arm64_test.py BUILD, after `make arm64`"""

import shutil
import unittest
import zipfile

from foreign import ROOT, Foreign, emulated


class Arm(Foreign):
    def setUp(self):
        super().setUp()
        shutil.unpack_archive(next((ROOT / "dist").glob("*-linux-aarch64.tar.gz")), self.folder)
        self.program = emulated("arm64", next(self.folder.glob("*/bin/stanpede")))

    def test_it_compiles_for_neon(self):
        self.assertIn("4 reals at a time", self.run_to_end(self.program, "devices"))

    def test_its_gradients_are_the_native_ones(self):
        self.check_gradients(self.program)

    def test_it_fits_an_example(self):
        self.check_fit(self.program)

    def test_the_wheel_holds_a_library_for_arm(self):
        with zipfile.ZipFile(next((ROOT / "dist").glob("*_aarch64.whl"))) as wheel:
            header = wheel.read("_stanpede/libstanpede.so")[:20]
        self.assertEqual(header[18], 183)  # EM_AARCH64


if __name__ == "__main__":
    unittest.main()
