"""Files as people save them give the clean file's result, or a message with the cause. Text stays text."""

import json
import os
import unittest
from unittest import mock

from fits import WithFits

PROGRAM = """// Température, in °C
data { int N; matrix[N, 3] X; array[N] int<lower=0, upper=1> y; array[N] int group; real scale; }
parameters { vector[3] beta; vector[2] effect; }
model {
  beta ~ normal(0, scale);
  effect ~ normal(0, 1);
  y ~ bernoulli_logit(X * beta + effect[group]);
}
"""
DATA = {"N": 2, "X": [[1, 2, 3], [0.5, 0, -1]], "y": [1, 0], "group": [1, 2], "scale": 1000}
DUMP = """N <- 2L
X <-
structure(c(1, 0.5, 2, 0, 3, -1), dim = 2:3)
y <- c(TRUE, FALSE)
group <- 1:2
scale <- 1e+03
"""
INIT = {"beta": [0.1, 0.2, 0.3], "effect": [1, -1]}

SAVINGS = {
    "a byte-order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian UTF-16": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "Latin-1": lambda text: text.encode("latin-1"),
    "blank lines": lambda text: ("\n" + text + "\n\n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
}

AWKWARD = "é 'a' \"b\" $(touch bad) `touch bad` <script> %s {0}; *"


class Inputs(WithFits):
    def setUp(self):
        super().setUp()
        self.clean = self.draws()

    def sample(self, saving=str.encode, data=None, place=".", flags="", program=PROGRAM, status=0):
        (self.folder / place).mkdir(parents=True, exist_ok=True)
        data = data if isinstance(data, str) else json.dumps(DATA | (data or {}), indent=1)
        for name, text in {"model.stan": program, "data": data, "init": json.dumps(INIT, indent=1)}.items():
            (self.folder / place / name).write_bytes(saving(text))
        words = ["sample", f"{place}/model.stan", "--data", f"{place}/data", "--init", f"{place}/init"]
        flags = f"--seed 1 --chains 1 --warmup 20 --draws 10 --overwrite {flags or '--device cpu'}"
        return self.stanpede(*words, "--output", f"{place}/fit", *flags.split(), status=status)

    def draws(self, place=".", **settings):
        self.sample(place=place, **settings)
        lines = (self.folder / place / "fit/chain-1.csv").read_text().splitlines()
        return [line for line in lines if not line.startswith("#")]

    def test_programs_data_and_initial_values_however_saved(self):
        for name, saving in SAVINGS.items():
            with self.subTest(name):
                self.assertEqual(self.draws(saving=saving), self.clean)
                self.assertEqual(self.draws(saving=saving, data=DUMP), self.clean)

    def test_draws_however_saved(self):
        text = (self.folder / "fit/chain-1.csv").read_text()
        summary = self.stanpede("summary", "fit/chain-1.csv")
        for name, saving in SAVINGS.items():
            with self.subTest(name):
                (self.folder / "saved.csv").write_bytes(saving(text))
                self.assertEqual(self.stanpede("summary", "saved.csv"), summary)

    def test_values_as_r_and_pandas_write_them(self):
        for change in ({"N": 2.0}, {"N": [2], "scale": [1e3]}, {"y": [True, False]}, {"group": [1.0, 2.0]}):
            with self.subTest(change):
                self.assertEqual(self.draws(data=change), self.clean)

    def test_what_is_ambiguous_is_named(self):
        without_scale = {name.replace("scale", "Scale"): value for name, value in DATA.items()}
        for data, message in [
            ({"y": [1, None]}, r"y.*missing"),
            ({"scale": "NA"}, r"scale.*missing"),
            ({"X": [[1, 0.5], [2, 0], [3, -1]]}, r"'X'[\s\S]*transpos"),
            ({"group": [0, 1]}, r"index 0 of effect .* between 1 and 2, and comes from group"),
            (json.dumps(without_scale), r"'scale'[\s\S]*'Scale'"),
        ]:
            with self.subTest(data):
                self.assertRegex(self.sample(data=data, status=1), message)

    def test_any_locale(self):
        for name in ("de_DE.UTF-8", "tr_TR.ISO-8859-9", "C", "nonsense"):
            with self.subTest(name), mock.patch.dict(os.environ, LC_ALL=name):
                self.assertEqual(self.draws(), self.clean)

    def test_paths_and_strings_stay_text_on_every_device(self):
        text = AWKWARD.replace('"', "") + "/ /* \\ ??/"
        program = PROGRAM.replace("model {", f'model {{ profile("{text}") {{ if (beta[1] < 9) reject("{text}"); }}')
        for device in json.loads(self.stanpede("devices", "--json")):
            if not device["usable"]:
                continue
            with self.subTest(device["id"]):
                place, flags = AWKWARD + "/x", f"--device {device['id']}"
                self.assertIn(text, self.sample(program=program, place=place, flags=flags, status=1))
                self.assertEqual(self.draws(place=place, flags=flags), self.draws(flags=flags))
        self.assertEqual(list(self.folder.rglob("bad")), [])

    def test_a_path_cannot_add_lines_to_the_draws(self):
        self.assertEqual(self.draws(place="a\n1,2,3\n# seed = 9"), self.clean)


if __name__ == "__main__":
    unittest.main()
