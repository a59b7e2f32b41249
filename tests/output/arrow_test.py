"""pyarrow and R's arrow read what `--format arrow` writes. Usage: arrow_test.py PROGRAM

R's test runs if $ARROW_RSCRIPT names an Rscript that has the package.
"""

import os
import signal
import subprocess
import time
import unittest
from pathlib import Path

import numpy as np
import pyarrow as pa
from fits import WithFits
from pyarrow import feather

MODEL = """
parameters { matrix[2, 3] m; }
model { to_vector(m) ~ std_normal(); }
generated quantities {
  tuple(int, complex) t = (poisson_rng(4), m[1, 1] + 2i);
  vector[4] odd = [not_a_number(), negative_infinity(), 1e-310, exp(100 * m[2, 3])]';
}
"""
COUNTS = """
parameters { real a; }
model { a ~ std_normal(); }
generated quantities {
  array[500] int y = poisson_rng(rep_vector(3, 500));
  array[400] int z = bernoulli_logit_rng(rep_vector(a, 400));
}
"""


def read_csv(path):
    names, *rows = (line.split(",") for line in path.read_text().splitlines() if not line.startswith("#"))
    return names, np.array(rows, dtype=float)


def values_of(table):
    return np.column_stack([column.to_numpy() for column in table.columns])


class Arrow(WithFits):
    def fit_both(self):
        """Chains long enough for several batches. Gives the two tables that were printed."""
        flags = "--chains 2 --draws 5000 --format {0} --output {0}"
        return [self.stanpede(*self.fit_words(MODEL, flags.format(kind))) for kind in ("csv", "arrow")]

    def stop_a_run(self, stop):
        process = self.start(*self.fit_words(MODEL, "--chains 2 --draws 1e9 --format arrow --output arrow"))
        self.addCleanup(process.kill)
        paths = [self.folder / f"arrow/chain-{chain}.arrow" for chain in (1, 2)]
        while process.poll() is None and not all(path.exists() and path.stat().st_size > 2e6 for path in paths):
            time.sleep(0.01)
        process.send_signal(stop)
        process.communicate()
        return paths

    def test_pyarrow_finds_the_values_of_the_csv(self):
        self.assertEqual(*self.fit_both())
        for chain in (1, 2):
            names, values = read_csv(self.folder / f"csv/chain-{chain}.csv")
            table = feather.read_table(self.folder / f"arrow/chain-{chain}.arrow")
            table.validate(full=True)
            self.assertEqual(table.column_names, names)
            np.testing.assert_array_equal(values_of(table), values)
            self.assertEqual(table.schema.metadata[b"stanpede_format"], b"1")
            self.assertIn(f"# id = {chain}\n".encode(), table.schema.metadata[b"stan_comments"])
        self.assertIn(
            b"# Step size = ", pa.ipc.open_file(self.folder / "arrow/chain-1.arrow").metadata[b"stan_comments"]
        )

    def test_a_wide_fit_of_few_draws_has_lists_and_is_smaller(self):
        wide = MODEL.replace(
            "tuple(", "matrix[50, 60] w = rep_matrix(m[1, 1] * cos(linspaced_vector(50, 1, 50)), 60); tuple("
        )
        for draws in (1, 31, 32):
            for kind in ("csv", "arrow"):
                self.stanpede(
                    *self.fit_words(wide, f"--chains 1 --draws {draws} --format {kind} --output {kind} --resume")
                )
            text, binary = self.folder / "csv/chain-1.csv", self.folder / "arrow/chain-1.arrow"
            self.assertLess(binary.stat().st_size, text.stat().st_size)
            table = feather.read_table(binary)
            table.validate(full=True)
            values = np.column_stack([np.array(column.to_pylist()) for column in table.columns])
            np.testing.assert_array_equal(values, read_csv(text)[1])
            self.assertEqual(self.stanpede("summary", "arrow"), self.stanpede("summary", "csv"))
            if draws < 32:
                self.assertEqual(table.schema.field("w").metadata, {b"stan_dims": b"50.60"})
            else:
                self.assertEqual(table.column_names, read_csv(text)[0])

    def test_counts_are_compressed_and_can_be_resumed(self):
        for draws in (3, 60, 600):
            for kind in ("csv", "arrow"):
                flags = f"--chains 1 --draws {draws} --format {kind} --output {kind} --resume"
                self.stanpede(*self.fit_words(COUNTS, flags))
            text, binary = self.folder / "csv/chain-1.csv", self.folder / "arrow/chain-1.arrow"
            self.assertLess(binary.stat().st_size, text.stat().st_size)
            table = feather.read_table(binary)
            table.validate(full=True)
            values = np.column_stack([np.array(column.to_pylist()) for column in table.columns])
            np.testing.assert_array_equal(values, read_csv(text)[1])
            self.assertEqual("y.1" in table.column_names, draws == 600)
            self.assertEqual(self.stanpede("summary", "arrow"), self.stanpede("summary", "csv"))

    @unittest.skipUnless(os.environ.get("ARROW_RSCRIPT"), "ARROW_RSCRIPT is not set")
    def test_r_finds_the_values_of_the_csv(self):
        script = Path(__file__).resolve().with_suffix(".R")
        for program in (MODEL, COUNTS):
            for kind in ("csv", "arrow"):
                flags = f"--chains 1 --draws 5000 --format {kind} --output {kind} --overwrite"
                self.stanpede(*self.fit_words(program, flags))
            files = ["arrow/chain-1.arrow", "csv/chain-1.csv"]
            subprocess.run([os.environ["ARROW_RSCRIPT"], script, *files], cwd=self.folder, check=True)

    def test_ctrl_c_leaves_chains_of_one_length(self):
        tables = [feather.read_table(path) for path in self.stop_a_run(signal.SIGINT)]
        self.assertEqual(tables[0].num_rows, tables[1].num_rows)
        for table in tables:
            table.validate(full=True)
            self.assertIn(f" num_samples = {table.num_rows}\n".encode(), table.schema.metadata[b"stan_comments"])
        for path in self.folder.glob("arrow/*.uncut"):
            cut = values_of(feather.read_table(path.with_suffix("")))
            np.testing.assert_array_equal(values_of(feather.read_table(path))[: len(cut)], cut)

    def test_a_killed_run_can_be_read(self):
        paths = self.stop_a_run(signal.SIGKILL)
        self.stanpede(*self.fit_words(MODEL, "--chains 2 --draws 4096 --output csv"))
        for path in paths:
            batch = pa.ipc.open_stream(path.read_bytes()[8:]).read_next_batch()  # a checkpoint may have ended it early
            self.assertGreater(batch.num_rows, 0)
            wanted = read_csv(self.folder / "csv" / path.with_suffix(".csv").name)[1][: batch.num_rows]
            np.testing.assert_array_equal(values_of(batch), wanted)
        self.assertIn("m[2,3]", self.stanpede("summary", "arrow"))

    def test_summary_reads_pyarrows_plain_files_and_explains_the_others(self):
        table = pa.table({"x": [1.0, 2.0, 6.0], "y": [0.0, 1.0, 0.0]})
        feather.write_feather(table, self.folder / "plain.arrow", compression="uncompressed")
        self.assertRegex(self.stanpede("summary", "plain.arrow"), r"\nx +3\.00 ")
        for fault, other, compression in [
            ("compressed", table, "lz4"),
            ("'n' does not hold doubles", pa.table({"n": [1, 2]}), "uncompressed"),
            ("nulls", pa.table({"x": [1.0, None]}), "uncompressed"),
        ]:
            feather.write_feather(other, self.folder / "other.arrow", compression=compression)
            self.assertIn(fault, self.stanpede("summary", "other.arrow", status=1).splitlines()[0])


unittest.main()
