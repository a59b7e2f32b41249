"""Holds the excerpts in docs/architecture.md against the compiler's dumps. A line of dots stands for any lines."""

import json
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAM = sys.argv.pop(1)
PAGE = (Path(__file__).resolve().parents[2] / "docs/architecture.md").read_text()
ROWS = 100_000


def pattern_of(excerpt):
    lines = [line.strip() for line in excerpt.splitlines()]
    return "(?m)^" + "".join(r"(?:.*\n)*?" if line == "..." else rf" *{re.escape(line)}\n" for line in lines)


class Excerpts(unittest.TestCase):
    def test_are_in_the_dumps(self):
        excerpts = re.findall(r"<!-- (\S+) -->\n```\w*\n(.*?)```", PAGE, re.DOTALL)
        self.assertEqual(len(excerpts) + 1, PAGE.count("```") // 2)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "model.stan").write_text(re.search(r"```stan\n(.*?)```", PAGE, re.DOTALL)[1])
            data = {"N": ROWS, "load": list(range(1, ROWS + 1)), "time": [1] * ROWS}
            Path(folder, "data.json").write_text(json.dumps(data))
            words = ["bench", "model.stan", "--data", "data.json", "--device", "opencl", "--dump", "dump"]
            subprocess.run([Path(PROGRAM).resolve(), *words], cwd=folder, check=True, capture_output=True)
            for title, excerpt in excerpts:
                with self.subTest(title):
                    dump = min(Path(folder, "dump").glob(f"*-{title}.txt")).read_text()
                    self.assertTrue(re.search(pattern_of(excerpt), dump), f"The dump is now:\n{dump}")


if __name__ == "__main__":
    unittest.main()
