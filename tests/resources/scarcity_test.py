"""With little address space, few threads or too little memory, a fit ends with its draws or with a clear error."""

import os
import resource
import shutil
import subprocess
import unittest

from fits import PROGRAM, WithFits

MB = 1 << 20
NORMAL = "parameters { real a; }\nmodel { a ~ normal(0, 1); %s }\n"
PROCESS = """
transformed data { array[40] real x = linspaced_array(40, 0, 10); vector[40] y = sin(to_vector(x)); }
parameters { real<lower=0> r; }
model {
  r ~ lognormal(0, 1);
  y ~ multi_normal_cholesky(rep_vector(0, 40), cholesky_decompose(add_diag(gp_exp_quad_cov(x, 1, r), 0.1)));
}"""
DESCENT = "functions { real down(real x, int n) { return n == 0 ? x : sin(down(x, n - 1)); } }\n"
WANTED = r"not enough memory for %s.*: another %s is wanted, and `ulimit -v` allows 1\.0 GB in all\n.*%s"


def rows_of(path):
    return [line for line in path.read_text().splitlines() if not line.startswith("#")]


@unittest.skipIf("STANPEDE_SANITIZED" in os.environ, "a sanitizer reserves terabytes")
class Scarcity(WithFits):
    def limited(self, words, limit=resource.RLIMIT_AS, size=1024 * MB, status=0):
        """Gives the errors."""

        def restrict():
            if limit == resource.RLIMIT_NPROC and os.getuid() == 0:  # root has no such limit
                os.setuid(54321)
            resource.setrlimit(limit, (size, size))

        done = subprocess.run(
            words, cwd=self.folder, preexec_fn=restrict, capture_output=True, text=True, timeout=300, check=False
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr

    def fit(self, program, flags="", command="sample", **limits):
        return self.limited([PROGRAM, *self.fit_words(program, flags, command=command)], **limits)

    def test_many_threads_give_the_same_draws_in_little_address_space(self):
        flags = "--chains 16 --warmup 20 --draws 20 --overwrite"
        self.stanpede(*self.fit_words(PROCESS, flags + " --threads 1 --output free"))
        for limit, megabytes in ((resource.RLIMIT_AS, 600), (resource.RLIMIT_AS, 4000), (resource.RLIMIT_DATA, 500)):
            with self.subTest(megabytes):
                self.fit(PROCESS, flags + " --threads 16 --output fit", limit=limit, size=megabytes * MB)
                self.assertEqual(rows_of(self.folder / "fit/chain-16.csv"), rows_of(self.folder / "free/chain-16.csv"))

    def test_no_room_for_the_workspace_of_blas(self):
        errors = self.fit(PROCESS, limit=resource.RLIMIT_DATA, size=120 * MB, status=1)
        self.assertRegex(errors, "memory for the workspace of dense algebra.*ulimit -d")

    def test_no_thread_to_spare(self):
        self.folder.chmod(0o777)
        program = shutil.copy(PROGRAM, self.folder)
        for flags in ("--threads 4", "--device cpu,cpu"):
            words = self.fit_words(NORMAL % "", "--draws 3000 --overwrite --output fit")
            if "--device" in flags:
                words = [word for word in words if word not in ("--device", "cpu")]
            self.limited([program, *words, *flags.split()], limit=resource.RLIMIT_NPROC, size=1)
            self.assertEqual(len(rows_of(self.folder / "fit/chain-4.csv")), 3001)
            self.assertTrue((self.folder / "fit/stanpede-checkpoint.bin").exists())

    def test_deep_recursion(self):
        program = DESCENT + NORMAL % "" + "generated quantities { real y = down(a, %d); }"
        flags = "--threads 4 --warmup 5 --draws 2 --overwrite"
        self.stanpede(*self.fit_words(program % 1_000_000, flags))
        self.fit(program % 50_000, flags)
        self.assertRegex(self.fit(program % 100_000_000, flags, status=1), "line 1 goes too deep.*ulimit -v")

    def test_a_large_array(self):
        local = "\nvector[400000000] v = rep_vector(a, 400000000); target += sort_asc(v)[3];"
        self.assertRegex(
            self.fit(NORMAL % local, status=1), WANTED % ("the program's variables.*line 3", r"\d\.\d GB", "fewer threads")
        )

    def test_a_loop_whose_steps_fill_the_memory(self):
        errors = self.fit(NORMAL % "real x = a; while (x > -5) x = sin(x) + 2; target += x;", status=1)
        self.assertRegex(errors, WANTED % ("the steps of a loop", ".*B", "`while` loop ends"))

    def test_a_dense_matrix_over_the_parameters(self):
        program = "parameters { vector[20000] x; } model { x ~ std_normal(); }"
        errors = self.fit(program, command="laplace", status=1)
        self.assertRegex(errors, WANTED % ("a Hessian of 20000 by 20000", "17.9 GB", "Pathfinder"))


if __name__ == "__main__":
    unittest.main()
