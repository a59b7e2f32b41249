"""A program that never ends yields to Ctrl-C and SIGTERM, and what was drawn until then is kept."""

import os
import signal
import subprocess
import time
import unittest

from fits import WithFits

PATIENCE = 120
NORMAL = "parameters { real a; }\nmodel { a ~ normal(0, 1); %s }\n"
FUNCTIONS = """functions { real twice(real x, int n) { return n == 0 ? x : twice(sin(x), n - 1) + twice(cos(x), n - 1); } }
"""
# A print tells the test that the loop comes next.
WHILE = 'real x = %s; print("stuck");\nwhile (x > -5) x = sin(x) + 2; '
NESTED = 'real x = %s; print("stuck");\nfor (i in 1:2000000000) for (j in 1:2000000000) x = sin(x) + 2; '
RECURSION = 'real x = %s; print("stuck");\nx = twice(x, 200); '
# No gradient is kept of this, so it takes no memory.
COUNT = "int n = a > 0 ? 2 : 4; %s\nwhile (n != 1) n = (n * 7 + 2) %% 1000; target += n; "


def rows_of(path):
    return [line for line in path.read_text().splitlines() if not line.startswith("#")][1:]


class Stopping(WithFits):
    def launch(self, process):
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def start_stuck(self, program, flags="", command="sample"):
        process = self.launch(self.start(*self.fit_words(program, flags, command=command)))
        self.assertTrue(any("stuck" in line for line in process.stderr))
        return process

    def stop(self, process, number=signal.SIGTERM):
        process.send_signal(number)
        errors = process.communicate(timeout=PATIENCE)[1]
        self.assertEqual(process.returncode, 128 + number, errors)
        return errors

    def test_loops_and_recursion_in_generated_quantities(self):
        runs = {}
        for line, loop in (("4", WHILE), ("4", NESTED), ("1", RECURSION)):
            program = FUNCTIONS + "parameters { real a; } model { a ~ normal(0, 1); } generated quantities {\n"
            program += "real y = a; if (a > 2.5) { " + loop % "a" + "y = x; } }"
            folder = f"fit{len(runs)}"
            runs[folder] = line, self.start_stuck(program, f"--chains 1 --draws 100000 --output {folder}")
        for _, process in runs.values():
            process.send_signal(signal.SIGINT)
        for folder, (line, process) in runs.items():
            self.assertIn(f"still at work on line {line}", process.communicate(timeout=PATIENCE)[1])
            self.assertEqual(process.returncode, 130)
            rows = rows_of(self.folder / folder / "chain-1.csv")
            self.assertGreater(len(rows), 0)
            self.assertIn(f"num_samples = {len(rows)}\n", (self.folder / folder / "chain-1.csv").read_text())

    def test_a_draw_that_was_cut_off_is_not_skipped_on_resuming(self):
        program = NORMAL % "" + "generated quantities { real y = a; if (a > 2.5) {" + WHILE % "a" + "y = x; } }"
        self.stop(self.start_stuck(program, "--chains 1 --draws 100000 --output fit"))
        rows = rows_of(self.folder / "fit/chain-1.csv")
        self.stanpede(*self.fit_words(program, f"--chains 1 --draws {len(rows)} --output fit --resume"))
        self.assertEqual(rows_of(self.folder / "fit/chain-1.csv"), rows)

    def test_the_model_block_leaves_a_checkpoint_of_that_moment(self):
        program = NORMAL % ("if (abs(a - 2) < 0.001) { " + COUNT % 'print("stuck");' + "}")
        flags = "--chains 1 --warmup 0 --init 0 --output fit"
        self.assertIn("line 3", self.stop(self.start_stuck(program, flags + " --draws 1000000")))
        rows = rows_of(self.folder / "fit/chain-1.csv")
        self.assertGreater(len(rows), 1)
        refusal = self.stanpede(*self.fit_words(program, flags + " --resume --draws 1"), status=1)
        self.assertIn(f"a chain has {len(rows)} already", refusal)

    def test_the_other_algorithms(self):
        program = NORMAL % (COUNT % 'print("stuck");')
        commands = ("optimize", "laplace", "pathfinder", "variational")
        processes = [self.start_stuck(program, command=command) for command in commands]
        for process in processes:
            process.terminate()
        for process in processes:
            self.assertIn("line 3", process.communicate(timeout=PATIENCE)[1])
            self.assertEqual(process.returncode, 143)

    def test_optimize_writes_the_point_that_it_reached(self):
        program = NORMAL % ("if (abs(a) < 0.1) { " + COUNT % 'print("stuck");' + "}")
        self.stop(self.start_stuck(program, "--output fit", command="optimize"))
        self.assertEqual(len(rows_of(self.folder / "fit/chain-1.csv")), 1)

    def test_a_loop_that_threads_share(self):
        program = """parameters { real a; } model { a ~ normal(0, 1); print("stuck");
          for (i in 1:100000) { int n = a > 0 ? 2 * i : 4 * i; while (n != 1) n = (n * 7 + 2) % 1000; target += n * a; } }"""
        self.assertIn("line 2", self.stop(self.start_stuck(program, "--threads 2", command="optimize")))

    def test_a_kernel_that_never_ends(self):
        if "opencl:" not in self.stanpede("devices") or "STANPEDE_SANITIZED" in os.environ:
            self.skipTest("it needs OpenCL, and leaks a thread")
        program = NORMAL % ("if (abs(a - 2) < 0.001) { " + COUNT % "" + "}")
        words = self.fit_words(program, "--chains 1 --warmup 0 --init 0 --output fit")
        words[words.index("cpu")] = "opencl"
        process = self.launch(self.start(*words, "--draws", 1000000))
        self.assertTrue(any("Sampling" in line for line in process.stderr))
        time.sleep(2)
        self.stop(process)
        rows = rows_of(self.folder / "fit/chain-1.csv")
        self.assertIn(f"a chain has {len(rows)} already", self.stanpede(*words, "--resume", "--draws", 1, status=1))

    def test_the_stand_in_for_cmdstan(self):
        self.stanpede("cmdstan", "cmdstan")
        program = NORMAL % "" + "generated quantities { real y = a; if (a > 2.5) {" + WHILE % "a" + "y = x; } }"
        (self.folder / "model.stan").write_text(program)
        subprocess.run(["make", "-s", self.folder / "model"], cwd=self.folder / "cmdstan", check=True)
        words = [self.folder / "model", "sample", "num_samples=100000", "random", "seed=1"]
        process = self.launch(subprocess.Popen(words, cwd=self.folder, stdout=subprocess.PIPE, text=True))
        self.assertTrue(any("stuck" in line for line in process.stdout))
        process.terminate()
        self.assertNotIn("Elapsed", process.communicate(timeout=PATIENCE)[0])
        self.assertEqual(process.returncode, -signal.SIGTERM)
        self.assertGreater(len(rows_of(self.folder / "output.csv")), 0)


if __name__ == "__main__":
    unittest.main()
