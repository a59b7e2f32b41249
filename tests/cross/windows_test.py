"""The zip and the wheel for Windows, under Wine. Usage: windows_test.py BUILD, after `make windows`

BUILD also holds windows-python, from .ci/install-windows-python, and in windows the target stand_in_vendors.
"""

import json
import shutil
import signal
import time
import unittest
from pathlib import Path

from foreign import BUILD, NATIVE, ROOT, Foreign, emulated, files_of, rows_of

EXAMPLE = ROOT / "examples/germination"
SAMPLE = ["sample", *files_of(EXAMPLE), "--seed", 1, "--chains", 2]

WIDE = """
transformed data { vector[200000] x = sin(linspaced_vector(200000, 0, 99)); }
parameters { real a; }
model { target += sum(lgamma(2 + tanh(a * x))); }
"""


class Windows(Foreign):
    def setUp(self):
        super().setUp()
        shutil.unpack_archive(next((ROOT / "dist").glob("*-windows-x86_64.zip")), self.folder / "Program Filés")
        self.program = emulated("windows", next(self.folder.glob("*/*/bin/stanpede.exe")))

    def start_drawing(self, program, draws):
        """Returns once the run is past warm-up, and has taken a checkpoint there."""
        process = self.start(program, *SAMPLE, "--draws", draws, "--thin", 100, "--output", "fit")
        rows, checkpoint = self.folder / "fit/chain-1.csv", self.folder / "fit/stanpede-checkpoint.bin"
        while not (rows.exists() and checkpoint.exists() and rows.stat().st_size > 10_000):
            self.assertIsNone(process.poll())
            time.sleep(0.01)
        return process

    def test_its_gradients_are_the_native_ones(self):
        self.check_gradients(self.program)

    def test_it_takes_long_paths_with_a_drive_spaces_and_accents(self):
        deep = self.folder.joinpath(*["modèles de Zoë, 数据"] * 14)
        shutil.copytree(EXAMPLE, deep)
        self.check_fit(self.program, deep, output="Z:" + str(deep / "fit").replace("/", "\\"))
        self.run_to_end(self.program, "report", deep / "fit")
        self.assertTrue((deep / "fit/report.html").exists())

    def test_a_killed_run_resumes_to_the_same_draws(self):
        process = self.start_drawing(self.program, 100_000)
        process.kill()
        process.communicate()
        self.run_to_end(self.program, *SAMPLE, "--output", "fit", "--resume")
        self.run_to_end(self.program, *SAMPLE, "--draws", 100_000, "--thin", 100, "--output", "whole")
        self.assertEqual(rows_of(self.folder / "fit"), rows_of(self.folder / "whole"))

    def test_ctrl_c_leaves_whole_files_and_a_second_run_is_kept_out(self):
        process = self.start_drawing(self.program, 10**9)
        self.run_to_end(self.program, *SAMPLE, "--output", "fit", "--resume", status=1)
        process.send_signal(signal.SIGINT)
        self.assertIn("With --resume", process.communicate()[1])
        self.assertEqual(process.returncode, 130)
        self.assertEqual(*map(len, rows_of(self.folder / "fit")))

    def test_a_checkpoint_moves_to_windows_and_back(self):
        rows = [[], []]
        for program, draws in ((NATIVE, 100), (self.program, 200), (NATIVE, 300)):
            self.run_to_end(program, *SAMPLE, "--output", "fit", "--resume", "--draws", draws)
            earlier, rows = rows, rows_of(self.folder / "fit")
            for before, after in zip(earlier, rows, strict=True):
                self.assertEqual((len(after), after[: len(before)]), (1 + draws, before))

    def test_nvidias_driver_is_found_and_called_as_on_linux(self):
        self.assertIn("nvcuda.dll, was not found", self.run_to_end(self.program, "doctor"))
        prefix = Path(self.run_to_end(emulated("windows", "winepath"), "C:").strip())
        stand_in = next((BUILD / "windows").glob("*nvidia-ml*.dll"))
        driver = Path(shutil.copy(stand_in, prefix / "windows/system32/nvcuda.dll"))
        self.addCleanup(driver.unlink)
        advice = " ".join(self.run_to_end(self.program, "doctor").split())
        self.assertRegex(advice, r'Stand-in card.*pip install --upgrade --target "C:\\.*" nvidia-cuda-nvrtc-cu12')

        from_pip = self.folder / "venv/Lib/site-packages/nvidia/cuda_nvrtc/bin"
        from_pip.mkdir(parents=True)
        shutil.copy(stand_in, from_pip / "nvrtc64_120_0.dll")
        (self.folder / "wide.stan").write_text(WIDE)
        (self.folder / "points.json").write_text("[[0.5]]")
        words = ["evaluate", "wide.stan", "--points", "points.json", "--device", "cuda"]
        printed = self.run_to_end(self.program, *words, VIRTUAL_ENV=f"Z:{self.folder}/venv", CALLS="calls")
        self.assertEqual(json.loads(printed)["device"], "cuda:0")
        self.assertRegex((self.folder / "calls").read_text(), "^(graph )+$")

    def test_the_wheel_serves_python_and_cmdstanpy(self):
        python = emulated("windows", BUILD / "windows-python/python.exe")
        wheel = next((ROOT / "dist").glob("*-win_amd64.whl"))
        self.run_to_end(python, "-m", "pip", "install", "--no-index", "--no-deps", "--force-reinstall", wheel)
        self.folder = shutil.copytree(EXAMPLE, self.folder / "modèles de Zoë")
        self.assertIn("All held.", self.run_to_end(python, Path(__file__).with_name("windows_user.py").resolve()))


if __name__ == "__main__":
    unittest.main()
