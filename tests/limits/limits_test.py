"""Input past each stated limit is refused with a message that says so, and with little memory."""

import os
import resource
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

STANPEDE = str(Path(sys.argv.pop(1)).resolve())
MEMORY = 1 << 30
MODEL = "parameters { real a; } model { a ~ normal(0, 1); %s }"


def cap_memory():
    if "STANPEDE_SANITIZED" not in os.environ:  # a sanitizer reserves terabytes
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))


class Limits(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def write(self, name, text, size=None):
        """With a size, the file goes on as a hole that takes no room."""
        with open(self.folder / name, "w") as file:
            file.write(text)
            file.truncate(size)

    def refuses(self, message, program=None, data=None, flags="", status=1):
        if program is not None:
            self.write("model.stan", program)
        if data is not None:
            self.write("data", data)
        flags += " --data data" if (self.folder / "data").exists() else ""
        command = [STANPEDE, "sample", "model.stan", "--device", "cpu", "--output", "fit", *flags.split()]
        done = subprocess.run(
            command, cwd=self.folder, preexec_fn=cap_memory, capture_output=True, text=True, check=False
        )
        self.assertRegex(done.stderr, message)
        self.assertLess(len(done.stderr), 2000)
        self.assertEqual(done.returncode, status)

    def test_program_size(self):
        self.refuses("16 MB", " " * (17 << 20))
        self.write("model.stan", "model {}", size=3 << 30)
        self.refuses("16 MB")

    def test_included_size(self):
        self.write("part.stan", "", size=3 << 30)
        self.refuses("16 MB", "#include part.stan\n")

    def test_tokens(self):
        self.refuses("2000000", MODEL % (";" * 2_000_001))

    def test_includes_that_multiply(self):
        for level in range(30):
            self.write(f"{level}.stan", f"#include {level + 1}.stan\n" * 2)
        self.write("30.stan", "")
        self.refuses("include files 10000 times", "#include 0.stan\n")

    def test_include_depth(self):
        for level in range(40):
            self.write(f"{level}.stan", f"#include {level + 1}.stan\n")
        self.refuses("32", "#include 0.stan\n")

    def test_nesting(self):
        self.refuses("400", MODEL % ("{" * 100_000 + "}" * 100_000))
        self.refuses("400", MODEL % ("target += " + "(" * 100_000 + "a" + ")" * 100_000 + ";"))
        self.refuses("400", MODEL % ("target += " + "-" * 100_000 + "a;"))

    def test_expression_levels(self):
        self.refuses("1000", MODEL % ("target += [a]" + "'" * 100_000 + ";"))

    def test_chains(self):
        self.refuses("20000", MODEL % ("target += a" + " + a" * 100_000 + ";"))
        self.refuses("5000", MODEL % ("if (a > 0) ;" + " else if (a > 0) ;" * 100_000))

    def test_calls_that_multiply(self):
        functions = "".join(f"real f{k + 1}(real x) {{ return f{k}(x) * f{k}(x + 1); }}" for k in range(60))
        program = f"functions {{ real f0(real x) {{ return sin(x); }} {functions} }}"
        self.refuses("reached", program + MODEL % 'fatal_error("reached"); target += f60(a);')

    def test_endless_recursion(self):
        function = "functions { real f(real x) { return x + f(x + 1); } }"
        self.refuses("recursive call on line 1", function + MODEL % "target += f(a);")
        self.refuses("recursive call on line 1", function + "transformed data { real x = f(1); }" + MODEL % "")

    def test_array_sizes(self):
        for block in ("parameters", "transformed data", "model", "generated quantities"):
            with self.subTest(block):
                self.refuses("model.stan:1.*2\\^31", block + " { array[65536, 65536, 65536, 65536] real x; }")

    def test_array_size_that_depends_on_a_parameter(self):
        local = "int n = a > -9 ? 65536 : 1; matrix[n, n] m = rep_matrix(a, n, n); m[2, 1] = 1; target += m[n, 3] + determinant(m);"
        self.refuses("Line 1.*2147483647", MODEL % local)

    def test_many_arrays_that_add_up(self):
        self.refuses("model.stan:1.*2\\^31", "parameters { tuple(vector[2000000000], vector[2000000000]) x; }")
        self.refuses("model.stan:1.*2\\^31", "generated quantities { tuple(vector[2000000000], vector[2000000000]) x; }")

    def test_array_past_the_memory(self):
        if "STANPEDE_SANITIZED" in os.environ:
            self.skipTest("there is no cap")
        self.refuses("memory", "parameters { vector[1000000000] x; } model { x ~ std_normal(); }")

    def test_data_that_claims_a_size(self):
        self.refuses("'x' is declared", "data { int N; matrix[N, N] x; }", '{"N": 40000, "x": [[1]]}')
        self.refuses("dim", "data { real x; }", "x <- structure(c(1), .Dim = c(2147483647, 2147483647, 4))")

    def test_json_size(self):
        self.write("data", "{", size=5 << 30)
        self.refuses("4 GB", "data { real x; }")

    def test_json_depth(self):
        self.refuses("100", "data { real x; }", '{"x": ' + "[" * 100_000 + "]" * 100_000 + "}")

    def test_r_sequence(self):
        self.refuses("250", "data { real x; }", "x <- 1:2000000000")

    def test_flags(self):
        for flag in ("--chains 100001", "--draws 1000000001", "--threads 4097", "--max-depth 31"):
            with self.subTest(flag):
                self.refuses(flag.split()[0], MODEL % "", flags=flag, status=2)


if __name__ == "__main__":
    unittest.main()
