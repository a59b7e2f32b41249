"""What the tests of this folder share. Each takes the program as its first argument."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAM = str(Path(sys.argv.pop(1)).resolve())


class WithFits(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def start(self, *words):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([PROGRAM, *map(str, words)], cwd=self.folder, text=True, **pipes)

    def stanpede(self, *words, status=0):
        """Gives what it printed."""
        process = self.start(*words)
        output, errors = process.communicate()
        self.assertEqual(process.returncode, status, errors)
        return errors if status else output

    def fit_words(self, program, flags, name="model.stan", command="sample"):
        (self.folder / name).write_text(program)
        return [command, name, "--device", "cpu", "--seed", "1", *flags.split()]
