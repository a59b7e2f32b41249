"""Runs the README's examples of use, and those in the manuals. PATH must lead to stanpede, its Python and its R."""

import re
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD_AND_RUN = 'at=$(dirname "$(stanpede library)"); cc -x c "$0" -I"$at" -L"$at" -Wl,-rpath,"$at" -lstanpede; ./a.out'
RUNNERS = {"sh": ["bash", "-e"], "python": ["python"], "r": ["Rscript"], "c": ["bash", "-ec", BUILD_AND_RUN]}


def blocks(text):
    return [
        found for found in re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL) if found[0] in RUNNERS
    ]


def run(language, code):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "examples").symlink_to(ROOT / "examples")
        Path(folder, "example").write_text(code)
        done = subprocess.run([*RUNNERS[language], "example"], cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise AssertionError(f"{code}\n{done.stdout}\n{done.stderr}")
    return done.stdout


class Examples(unittest.TestCase):
    def test_readme(self):
        examples = blocks((ROOT / "README.md").read_text().split("\n## Use\n")[1].split("\n## ")[0])
        self.assertEqual([language for language, _ in examples], ["sh", "python", "r"])
        for language, code in examples:
            with self.subTest(language):
                self.assertIn("soaking", run(language, code))

    def test_tables(self):
        [(language, code)] = blocks((ROOT / "docs/command-line.md").read_text().split("\n### Tables\n")[1])
        self.assertIn("soaking", run(language, code))

    def test_tutorial(self):
        printed = run("sh", "".join(code for _, code in blocks((ROOT / "docs/tutorial.md").read_text())))
        self.assertRegex(printed, r"\nsoaking +(0\.99|1\.0)")
        self.assertRegex(printed, r"\nis_more_spread +0\.[34]")

    def test_manuals(self):
        for page in ("python", "r", "bridgestan", "c-library"):
            examples = blocks((ROOT / f"docs/{page}.md").read_text())
            self.assertTrue(examples)
            for language, code in examples:
                with self.subTest(page):
                    self.assertTrue(run(language, code))


if __name__ == "__main__":
    unittest.main()
