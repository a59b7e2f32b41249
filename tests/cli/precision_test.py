"""`sample --precision`. Usage: precision_test.py PROGRAM"""

import csv
import json
import os
import re
import statistics
import unittest
from pathlib import Path
from unittest import mock

from fits import WithFits

MODELS = Path(__file__).resolve().parents[2] / "benchmarks/sampling/precision"

WITH_OUTPUTS = """
data { int N; }
transformed data { vector[N] y = to_vector(student_t_rng(5, rep_vector(1, N), 1)); }
parameters { real a; }
transformed parameters { real total = student_t_lpdf(y | 5, a, 1); }
model { target += total; }
generated quantities { real again = student_t_lpdf(y | 5, a, 1); }
"""

LOGISTIC = """
data { int N; }
transformed data {
  matrix[N, 3] X = to_matrix(normal_rng(rep_vector(0, 3 * N), 1), N, 3);
  array[N] int y = bernoulli_logit_rng(X * [1, -1, 0]');
}
parameters { vector[3] beta; }
model { y ~ bernoulli_logit_glm(X, 0, beta); }
"""


class Precision(WithFits):
    def words(self, name, flags, rows=1000):
        (self.folder / "data.json").write_text(json.dumps({"N": rows}))
        program = name if "{" in name else (MODELS / f"{name}.stan").read_text()
        return self.fit_words(program, f"--data data.json {flags}")

    def sample(self, name, flags, rows=1000):
        """Gives what it said on the console."""
        process = self.start(*self.words(name, flags, rows))
        errors = process.communicate()[1]
        self.assertEqual(process.returncode, 0, errors)
        return errors

    def texts(self, folder):
        return [path.read_text() for path in sorted((self.folder / folder).glob("*.csv"))]

    def used(self, folder):
        return {re.search(r"stanpede_precision = (\w+)", text)[1] for text in self.texts(folder)}

    def rows(self, folder):
        tables = (csv.DictReader(line for line in text.splitlines() if line[0] != "#") for text in self.texts(folder))
        return [{name: float(value) for name, value in row.items()} for table in tables for row in table]

    def test_a_small_model_compiles_nothing_more(self):
        console = self.sample("benign", "--output fit --draws 10 --dump dump", rows=100)
        self.assertEqual(self.used("fit"), {"float64"})
        self.assertNotIn("Precision", console)
        self.assertEqual([path.name for path in (self.folder / "dump").glob("*float32*")], [])
        explained = self.stanpede("explain", "model.stan", "--data", "data.json", "--device", "cpu")
        self.assertIn("Precision: float64\nFloat32 would save this model too little time.", explained)

    def test_a_large_model_takes_mixed_precision_by_itself(self):
        console = self.sample("benign", "--output fit --chains 1 --draws 20", rows=100_000)
        self.assertEqual(self.used("fit"), {"mixed"})
        self.assertIn("Precision: mixed. Trajectories ran in float32", console)
        self.stanpede("report", "fit")
        self.assertIn("Trajectories ran in float32", (self.folder / "fit/report.html").read_text())
        explained = self.stanpede("explain", "model.stan", "--data", "data.json", "--device", "cpu", "--json")
        self.assertEqual(json.loads(explained)["precision"], "mixed")

    def test_the_outputs_are_in_float64(self):
        self.sample(WITH_OUTPUTS, "--output fit --precision mixed --draws 50")
        self.assertEqual(self.used("fit"), {"mixed"})
        for row in self.rows("fit"):
            self.assertAlmostEqual(row["lp__"], row["total"], delta=1e-9)
            self.assertAlmostEqual(row["again"], row["total"], delta=1e-9)

    def test_a_model_too_fine_for_float32_gets_the_draws_of_float64(self):
        for name in ("counts", "far_mean"):
            console = self.sample(name, "--output fit --overwrite --precision mixed --draws 50")
            self.assertIn("float32 is too coarse", console)
            self.assertEqual(self.used("fit"), {"float64"})
            self.sample(name, "--output plain --overwrite --precision float64 --draws 50")
            self.assertEqual(self.rows("fit"), self.rows("plain"))

    def test_a_tail_that_float32_loses_is_still_drawn_from(self):
        for name in ("overflow", "underflow"):
            self.sample(name, "--output fit --overwrite --precision mixed --draws 10000", rows=100)
            share = statistics.fmean(row["a"] > 2.6 for row in self.rows("fit"))
            self.assertAlmostEqual(share, statistics.NormalDist().cdf(-2.6), delta=0.002)

    def test_a_longer_run_has_the_same_draws_and_recalls_the_precision(self):
        self.sample("benign", "--output whole --precision mixed --draws 200 --threads 2")
        self.sample("benign", "--output fit --precision mixed --draws 70 --threads 1")
        self.sample("benign", "--output fit --resume --draws 200")
        self.assertEqual(self.used("fit"), {"mixed"})
        self.assertEqual(self.rows("fit"), self.rows("whole"))
        refusal = self.stanpede(*self.words("benign", "--output fit --resume --precision float64"), status=1)
        self.assertIn("its precision setting was", refusal)

    def test_a_device_without_float64_fits_with_the_hosts_help(self):
        if '"opencl:' not in self.stanpede("devices", "--json"):
            self.skipTest("there is no OpenCL device")
        self.sample(LOGISTIC, "--output plain --precision float64")
        words = self.words(LOGISTIC, "--output fit --dump dump")
        words[words.index("cpu")] = "opencl"
        with mock.patch.dict(os.environ, STANPEDE_OPENCL_NO_FLOAT64="1"):
            self.stanpede(*words)
        self.assertEqual(self.used("fit"), {"mixed"})
        sources = [path.read_text() for path in (self.folder / "dump").glob("*kernels*")]
        self.assertTrue(sources)
        self.assertFalse([source for source in sources if "double" in source])
        for name in ("beta.1", "beta.2", "beta.3"):
            found, wanted = ([row[name] for row in self.rows(folder)] for folder in ("fit", "plain"))
            deviation = statistics.stdev(wanted)
            self.assertAlmostEqual(statistics.fmean(found), statistics.fmean(wanted), delta=0.12 * deviation)
            self.assertAlmostEqual(statistics.stdev(found), deviation, delta=0.1 * deviation)


if __name__ == "__main__":
    unittest.main()
