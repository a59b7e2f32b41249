"""cmdstanpy's from_csv reads what `stanpede sample` writes. Usage: cmdstanpy_test.py PROGRAM"""

import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

import cmdstanpy

MATRIX = """
parameters { matrix[2, 3] m; }
model { for (i in 1:2) for (j in 1:3) m[i, j] ~ normal(10 * i + j, 0.01); }
generated quantities { tuple(int, complex) t = (4, 1 + 2i); }
"""


class FromCsv(unittest.TestCase):
    def start(self, program, *flags):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        model = Path(scratch.name) / "a = b, 'é'.stan"
        model.write_text(program)
        self.fit = Path(scratch.name) / "fit"
        command = [PROGRAM, "sample", model, "--device", "cpu", "--output", self.fit, *flags]
        return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def read(self, process, status=0):
        self.assertEqual(process.wait(), status)
        return cmdstanpy.from_csv(self.fit)

    def test_variables_keep_their_shapes(self):
        fit = self.read(self.start(MATRIX, "--draws", "100", "--thin", "3"))
        self.assertEqual(fit.draws().shape[:2], (34, 4))
        self.assertEqual(fit.stan_variable("m").mean(axis=0).round().tolist(), [[11, 12, 13], [21, 22, 23]])
        self.assertEqual(tuple(fit.stan_variable("t")[0]), (4, 1 + 2j))
        self.assertEqual(fit.inv_metric.shape, (4, 6))

    def test_short_warmup(self):
        self.assertEqual(self.read(self.start(MATRIX, "--warmup", "1", "--draws", "5")).num_draws_sampling, 5)

    def test_no_parameters(self):
        fit = self.read(self.start("generated quantities { int n = 7; }", "--draws", "2"))
        self.assertEqual(fit.stan_variable("n").tolist(), [7] * 8)

    def test_a_run_that_was_interrupted(self):
        process = self.start(MATRIX, "--draws", "1e9", "--chains", "2")
        while process.poll() is None and sum(file.stat().st_size > 5000 for file in self.fit.glob("*.csv")) < 2:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        draws, chains, _ = self.read(process, 130).draws().shape
        self.assertGreater(draws, 10)
        self.assertEqual(chains, 2)


if __name__ == "__main__":
    PROGRAM = sys.argv.pop(1)
    unittest.main()
