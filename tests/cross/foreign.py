"""What the tests of the cross builds share. Each takes the native build's folder, within which the others lie."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(sys.argv.pop(1)).resolve()
NATIVE = [BUILD / "stanpede"]


def emulated(system, program):
    return [ROOT / "scripts/emulate", system, program]


def files_of(example):
    return [example / "model.stan", "--data", example / "data.json", "--device", "cpu"]


def rows_of(folder):
    texts = (path.read_text() for path in sorted(folder.glob("*.csv")))
    return [[line for line in text.splitlines() if not line.startswith("#")] for text in texts]


class Foreign(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def start(self, command, *words, **settings):
        environment = os.environ | {"STANPEDE_CACHE": str(self.folder / "cache")} | settings
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        words = [*command, *map(str, words)]
        return subprocess.Popen(words, cwd=self.folder, env=environment, encoding="utf-8", errors="replace", **pipes)

    def run_to_end(self, command, *words, status=0, **settings):
        """Gives what it printed."""
        process = self.start(command, *words, **settings)
        output, errors = process.communicate()
        self.assertEqual(process.returncode, status, output + errors)
        return output

    def check_gradients(self, program):
        """Between them the cases take in lanes, dense algebra, special functions and a solver."""
        for case in sorted(path.parent for path in (ROOT / "tests/cases").rglob("reference.json"))[::8]:
            points = [point["unconstrained"] for point in json.loads((case / "reference.json").read_text())["points"]]
            (self.folder / "points.json").write_text(json.dumps(points))
            words = ["evaluate", *files_of(case), "--points", "points.json"]
            found, wanted = (json.loads(self.run_to_end(each, *words))["points"] for each in (program, NATIVE))
            for ours, native in zip(found, wanted, strict=True):
                numbers = [[float(x) for x in (each["log_density"], *each["gradient"])] for each in (ours, native)]
                scale = max(1, *map(abs, numbers[1]))
                for one, other in zip(*numbers, strict=True):
                    self.assertAlmostEqual(one, other, delta=1e-9 * scale, msg=case.name)

    def check_fit(self, program, model=ROOT / "examples/germination", output="fit"):
        summary = self.run_to_end(program, "sample", *files_of(model), "--seed", 1, "--output", output)
        mean = float(next(line for line in summary.splitlines() if line.startswith("soaking")).split()[1])
        self.assertAlmostEqual(mean, 1.03, delta=0.04)
