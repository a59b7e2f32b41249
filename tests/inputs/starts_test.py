"""Included files, initial values and earlier draws as users have them, and what is said when a fit cannot start."""

import json
import unittest

from fits import WithFits

BRIEF = "--chains 2 --warmup 20 --draws 10 --output fit --overwrite"


class Starts(WithFits):
    def write(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text if isinstance(text, str) else json.dumps(text))

    def errors(self, program, flags, status=0, command="sample"):
        process = self.start(*self.fit_words(program, flags, command=command))
        errors = process.communicate()[1]
        self.assertEqual(process.returncode, status, errors)
        return errors

    def test_include_paths(self):
        self.write("first/slope.stan", "real slope = 3;")
        self.write("second/slope.stan", "hidden by the first folder")
        self.write("second/shift.stan", "hidden by the program's folder")
        self.write("second/term.stan", "target += slope * a + shift;")
        self.write("shift.stan", "real shift = 1;")
        self.write("points.json", [[2]])
        program = "parameters { real a; } model {\n#include /slope.stan\n#include /shift.stan\n#include term.stan\n}"
        paths = "--include-path first --include-path second"
        self.write("model.stan", program)
        self.assertIn("cannot find '/slope.stan'", self.stanpede("check", "model.stan", status=1))
        self.stanpede("check", *paths.split(), "model.stan")
        result = json.loads(self.stanpede("evaluate", "model.stan", "--points", "points.json", *paths.split()))
        self.assertEqual(result["points"][0]["log_density"], 7)
        self.errors(program.replace("\n}", "\na ~ std_normal(); }"), f"{BRIEF} {paths}")

    def test_a_fault_of_the_data_gets_no_advice_on_initial_values(self):
        self.write("data.json", {"weight": [1, 2, "NaN"], "n": [0, -4, 2]})
        for statement, message in [
            ("weight ~ lognormal(mu, 1);", r"Random variable\[3\] is nan.* weight\[3\] in the data"),
            ("for (i in 1:3) n[i] ~ poisson_log(mu);", r"is -4.* n\[2\] in the data"),
            ("[1, 2, 3] ~ normal(mu * weight, 1);", r"Location parameter\[3\] is nan[\s\S]*weight\[3\] in the data"),
            ("target += mu * weight;", r"weight\[3\] in the data is NaN"),
            ('if (n[2] < 0) reject("negative");', r"negative[\s\S]*Mend the data"),
        ]:
            with self.subTest(statement):
                program = (
                    f"data {{ vector[3] weight; array[3] int n; }} parameters {{ real mu; }} model {{ {statement} }}"
                )
                errors = self.errors(program, "--data data.json", status=1)
                self.assertRegex(errors, message)
                self.assertNotIn("initial values", errors)

    def test_a_nan_that_is_meant_does_not_hide_the_one_at_fault(self):
        self.write("data.json", {"y": ["NaN", 1], "x": [1, "NaN"]})
        program = """data { vector[2] y; vector[2] x; } parameters { real b; }
            model { for (n in 1:2) if (!is_nan(y[n])) y[n] ~ normal(b * x[n], 1); }"""
        self.assertIn("x[2] in the data is NaN", self.errors(program, "--data data.json", status=1))

    def test_data_that_a_parameter_could_allow_keeps_the_advice(self):
        self.write("data.json", {"y": [1, -50]})
        program = "data { vector[2] y; } parameters { real mu; } model { y ~ pareto_type_2(mu - 5, 1, 1); }"
        self.assertRegex(self.errors(program, "--data data.json", status=1), r"y\[2\] in the data[\s\S]*initial values")

    def test_names_that_are_no_parameters_are_noted(self):
        program = """parameters { real a; vector[2] b; tuple(real, real) t; } transformed parameters { real c = a; }
            model { a ~ std_normal(); b ~ std_normal(); t.1 ~ std_normal(); t.2 ~ std_normal(); }"""
        for values, note in [
            ({"a": 1, "b.1": 2, "b.2": 3}, r"'b\.1', 'b\.2'.* ignored\. Give all of b"),
            ({"a": 1, "b[1]": 2}, r"'b\[1\]'.* ignored\. Give all of b"),
            ({"c": 1}, r"names none of the parameters.*'c'"),
            ({"t": {"1": 1, "3": 2}}, r"'t\.3'"),
        ]:
            with self.subTest(values):
                self.write("init.json", values)
                self.assertRegex(" ".join(self.errors(program, f"{BRIEF} --init init.json").split()), note)
        self.write("init.json", {"a": 1, "t": {"1": 1, "2": 2}})
        self.assertNotIn("init.json", self.errors(program, f"{BRIEF} --init init.json"))

    def test_draws_that_are_rounded_past_a_bound(self):
        program = """parameters { real<lower=1.0 / 3> a; vector<upper=2.0 / 3>[2] b; real<lower=-a, upper=3 * a> c; }
            model { a ~ std_normal(); b ~ std_normal(); }
            generated quantities { vector[3] gaps = [a - 1.0 / 3, 2.0 / 3 - b[2], 3 * a - c]'; }"""
        self.write("draws.csv", "lp__,a,b.1,b.2,c\n0,0.333333,-1e5,0.666667,1\n")
        self.errors(program, "--fit draws.csv --output gaps", command="generate")
        rows = [line for line in (self.folder / "gaps/chain-1.csv").read_text().splitlines() if line[0] != "#"]
        for gap in rows[1].split(","):
            self.assertTrue(0 < float(gap) < 1e-8, rows)
        self.errors(program, f"{BRIEF} --init draws.csv")
        self.write("draws.csv", "lp__,a,b.1,b.2,c\n0,0.4,-1e5,0.67,1\n")
        self.assertIn("variable[2] is 0.67", self.errors(program, "--fit draws.csv", status=1, command="generate"))


if __name__ == "__main__":
    unittest.main()
