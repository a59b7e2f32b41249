"""Every method of cmdstanpy's CmdStanModel, on a known posterior. Usage: cmdstan_folder_test.py PROGRAM"""

import contextlib
import io
import json
import logging
import os
import re
import subprocess
import sys
import tempfile
import unittest
import unittest.mock
from pathlib import Path

import cmdstanpy
import numpy as np
from numpy.testing import assert_allclose

# Unconstrained, the posterior is normal, so that each approximation can be exact.
GAUSSIAN = """
functions {
#include twice.stan
}
data { vector[2] m; matrix[2, 2] S; }
parameters { vector[2] x; real<lower=0> s; }
transformed parameters { real log_s = log(s); }
model {
  profile("prior") { x ~ multi_normal(m, S); }
  s ~ lognormal(1, 0.5);
}
generated quantities { vector[2] doubled = twice(x); real y = normal_rng(x[1], 1); }
"""
MEAN = np.array([3, -2, 1])
COVARIANCE = np.array([[1, 1.2, 0], [1.2, 4, 0], [0, 0, 0.25]])
DATA = {"m": MEAN[:2], "S": COVARIANCE[:2, :2]}
SD = np.sqrt(np.diag(COVARIANCE))
DIAGNOSTICS = {"save_latent_dynamics" if cmdstanpy.__version__ < "2" else "save_diagnostics": True}
QUIET = {"show_progress": False, "seed": 1}


def build(name, program, **options):
    source = SCRATCH / f"{name}.stan"
    source.write_text(program)
    return cmdstanpy.CmdStanModel(stan_file=source, **options)


def files_of(fit):
    """Version 1 keeps the names of a fit's files apart from it."""
    return getattr(fit, "runset", fit)


def unconstrained(fit, **options):
    return np.column_stack([fit.stan_variable("x", **options), fit.stan_variable("log_s", **options)])


class Methods(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        (SCRATCH / "twice.stan").write_text("vector twice(vector v) { return 2 * v; }")
        cls.model = build("it's $(a) model", GAUSSIAN)
        cls.fit = cls.model.sample(DATA, save_warmup=True, save_profile=True, **DIAGNOSTICS, **QUIET)

    def assert_posterior(self, draws, tolerance, covariance=COVARIANCE):
        assert_allclose((draws.mean(axis=0) - MEAN) / SD, 0, atol=tolerance)
        assert_allclose((np.cov(draws.T) - covariance) / np.outer(SD, SD), 0, atol=1.5 * tolerance)

    def test_sample(self):
        self.assert_posterior(unconstrained(self.fit), 0.1)
        self.assertEqual(self.fit.draws(inc_warmup=True).shape, (2000, 4, 14))
        assert_allclose(self.fit.inv_metric.mean(axis=0), SD**2, rtol=0.25)
        self.assertEqual(len({tuple(chain) for chain in self.fit.draws()[0]}), 4)

    def test_summary_and_diagnose(self):
        summary = self.fit.summary(percentiles=[10, 50])
        s = self.fit.stan_variable("s")
        expected = [s.mean(), s.std(ddof=1), 1.4826 * np.median(abs(s - np.median(s))), np.quantile(s, 0.1)]
        assert_allclose(summary.loc["s", ["Mean", "StdDev", "MAD", "10%"]], expected, rtol=1e-5)
        self.assertLess(summary.loc["x[2]", "R_hat"], 1.01)
        self.assertIn("no problems detected", self.fit.diagnose())

    def test_side_files(self):
        self.assertIn("prior", Path(files_of(self.fit).profile_files[0]).read_text())
        lines = Path(files_of(self.fit).diagnostic_files[0]).read_text().splitlines()
        names, *rows = [line.split(",") for line in lines if not line.startswith("#")]
        self.assertEqual(names[7:], [kind + name for kind in ("", "p_", "g_") for name in ("x.1", "x.2", "s")])
        states = np.array(rows, dtype=float)
        assert_allclose(states[:, 13:], (states[:, 7:10] - MEAN) @ np.linalg.inv(COVARIANCE), atol=1e-5)

    def test_one_process_gives_the_draws_of_several(self):
        fit = self.model.sample(DATA, force_one_process_per_chain=False, **QUIET)
        assert_allclose(fit.draws(), self.fit.draws(), rtol=0)

    def test_metrics(self):
        dense = self.model.sample(DATA, metric="dense_e", thin=3, **QUIET)
        self.assertEqual(dense.draws().shape[0], 334)
        assert_allclose(dense.inv_metric.mean(axis=0) / np.outer(SD, SD), COVARIANCE / np.outer(SD, SD), atol=0.2)
        unit = self.model.sample(DATA, metric="unit_e", **QUIET)
        self.assert_posterior(unconstrained(unit), 0.15)

    def test_warm_up_is_stans_only_if_the_call_or_the_environment_asks(self):
        def adaptation(**settings):
            with tempfile.TemporaryDirectory() as folder:
                self.model.sample(DATA, chains=1, iter_sampling=10, output_dir=folder, **settings, **QUIET)
                (draws,) = Path(folder).glob("*.csv")
                return re.search(r"stanpede_adaptation = (\w+)", draws.read_text())[1]

        self.assertEqual(adaptation(adapt_delta=0.9), "triangular")
        self.assertEqual(adaptation(metric="diag_e"), "stan")
        self.assertEqual(adaptation(adapt_metric_window=30), "stan")
        with unittest.mock.patch.dict(os.environ, STANPEDE_ADAPTATION="stan"):
            self.assertEqual(adaptation(), "stan")
        with unittest.mock.patch.dict(os.environ, STANPEDE_ADAPTATION="best"):
            self.assertRaisesRegex(RuntimeError, "Set it to", adaptation)

    def test_a_given_metric_and_step_size_stay_without_adaptation(self):
        settings = {"inv_metric": COVARIANCE, "step_size": 0.7, "adapt_engaged": False, "iter_warmup": 0}
        fit = self.model.sample(DATA, inits={"x": MEAN[:2]}, **settings, **QUIET)
        assert_allclose(fit.method_variables()["stepsize__"], 0.7)
        self.assert_posterior(unconstrained(fit), 0.1)

    def test_each_chain_gets_its_own_settings_in_a_build_for_a_gpu(self):
        model = build("for_gpu", GAUSSIAN, cpp_options={"STAN_OPENCL": True})
        settings = {"chain_ids": [1, 3], "step_size": [0.1, 0.2], "adapt_engaged": False, "iter_warmup": 0}
        with unittest.mock.patch.dict(os.environ, STANPEDE_DEVICE="cpu"):
            fit = model.sample(DATA, chains=2, iter_sampling=1, **settings, **QUIET)
        assert_allclose(fit.method_variables()["stepsize__"], [[0.1, 0.2]])

    def test_fixed_param(self):
        inits = [{"x": [k, 0], "s": 1} for k in (10, 20)]
        fit = self.model.sample(DATA, chains=2, fixed_param=True, inits=inits, **QUIET)
        assert_allclose(fit.stan_variable("y").reshape(2, -1).mean(axis=1), [10, 20], atol=0.15)

    def test_a_program_without_parameters(self):
        model = build("simulation", "generated quantities { int k = poisson_rng(4); }")
        self.assertAlmostEqual(model.sample(save_warmup=True, **QUIET).stan_variable("k").mean(), 4, delta=0.15)

    def test_optimize(self):
        for algorithm in ("lbfgs", "bfgs", "newton"):
            for jacobian, log_s in ((False, 0.75), (True, 1)):
                mode = self.model.optimize(DATA, algorithm=algorithm, jacobian=jacobian, seed=1)
                assert_allclose([*mode.stan_variable("x"), mode.stan_variable("log_s")], [3, -2, log_s], atol=1e-3)
        path = self.model.optimize(DATA, save_iterations=True, seed=1).optimized_iterations_np
        self.assertTrue(len(path) > 2 and (np.diff(path[:, 0]) >= 0).all())

    def test_laplace_sample(self):
        self.assert_posterior(unconstrained(self.model.laplace_sample(DATA, draws=4000, seed=1)), 0.06)

    def test_pathfinder_and_its_initial_values(self):
        fit = self.model.pathfinder(DATA, seed=1)
        self.assert_posterior(unconstrained(fit), 0.2)
        self.assertEqual(self.model.pathfinder(DATA, num_paths=1, draws=7, seed=1).draws().shape[0], 7)
        inits = fit.create_inits(seed=1)
        still = self.model.sample(DATA, inits=inits, fixed_param=True, iter_sampling=1, **QUIET)
        assert_allclose(still.stan_variable("x"), [values["x"] for values in inits], rtol=1e-7)

    def test_variational(self):
        mean_field = np.diag(1 / np.diag(np.linalg.inv(COVARIANCE)))
        for algorithm, covariance in (("meanfield", mean_field), ("fullrank", COVARIANCE)):
            settings = {"grad_samples": 20, "tol_rel_obj": 1e-3, "require_converged": False, "draws": 4000}
            fit = self.model.variational(DATA, algorithm=algorithm, seed=1, **settings)
            self.assert_posterior(unconstrained(fit, mean=False), 0.15, covariance)
            self.assertGreater(fit.eta, 0)
        with self.assertRaisesRegex(RuntimeError, "may not have converged"):
            self.model.variational(DATA, iter=2, seed=1)

    def test_generate_quantities(self):
        generated = self.model.generate_quantities(DATA, previous_fit=self.fit, seed=2)
        assert_allclose(generated.stan_variable("doubled"), 2 * self.fit.stan_variable("x"), atol=1e-6)
        noise = generated.stan_variable("y") - self.fit.stan_variable("x")[:, 0]
        assert_allclose([noise.mean(), noise.std()], [0, 1], atol=0.06)

    def test_log_prob(self):
        gap = np.array([1, 2, np.log(3)]) - MEAN
        gradient = -np.linalg.solve(COVARIANCE, gap)
        # Stan keeps this one constant of the lognormal, even under ~.
        expected = np.array([gap @ gradient / 2 - np.log(2 * np.pi) / 2, *gradient])
        for jacobian, change in ((True, 0), (False, np.array([np.log(3), 0, 0, 1]))):
            row = self.model.log_prob({"x": [1, 2], "s": 3}, DATA, jacobian=jacobian, sig_figs=15)
            self.assertEqual(list(row.columns), ["lp__", "g_x.1", "g_x.2", "g_s"])
            assert_allclose(row.iloc[0], expected - change, rtol=1e-12)

    def test_diagnose(self):
        table = self.model.diagnose(data=DATA, inits={"x": [1, 2], "s": 3})
        assert_allclose(table["finite_diff"], np.linalg.solve(COVARIANCE, MEAN - [1, 2, np.log(3)]), rtol=1e-5)

    def test_source_and_build(self):
        self.assertEqual(self.model.src_info()["parameters"]["x"], {"type": "real", "dimensions": 1})
        self.assertEqual(self.model.exe_info()["stan_version_minor"], "40")
        self.assertIn("twice.stan", self.model.code())
        with contextlib.redirect_stdout(io.StringIO()) as formatted:
            cmdstanpy.format_stan_file(build("tight", "parameters{real a;}model{a~normal(0,1);}").stan_file)
        self.assertIn("  a ~ normal(0, 1);\n", formatted.getvalue())

    def test_saved_files_load_again(self):
        self.model.sample(DATA, iter_sampling=5, output_dir=SCRATCH / "saved é", **QUIET)
        self.assertEqual(cmdstanpy.from_csv(SCRATCH / "saved é").draws().shape, (5, 4, 14))

    def test_faults_reach_the_user(self):
        with self.assertRaisesRegex(RuntimeError, "variable does not exist; variable name=S"):
            self.model.sample({"m": [0, 0]}, **QUIET)
        with self.assertRaisesRegex(RuntimeError, r"no way \(in 'stuck.stan', line 2,"):
            build("stuck", 'parameters { real a; }\nmodel { reject("no way"); }').sample(**QUIET)
        with self.assertRaisesRegex(ValueError, "Syntax error"):
            build("broken", "model { x ~ }")
        (SCRATCH / "own.hpp").touch()
        with self.assertRaisesRegex(ValueError, r"Stan's C\+\+"):
            build("external", "functions { real f(real x); }", user_header=str(SCRATCH / "own.hpp"))

    def test_going_back_to_cmdstan_does_not_run_our_executable(self):
        theirs = SCRATCH / "theirs"
        (theirs / "bin").mkdir(parents=True)
        (theirs / "makefile").write_text("CMDSTAN_VERSION := 2.39.0\n")
        (theirs / "bin" / "stanc").symlink_to(Path(cmdstanpy.cmdstan_path()) / "bin" / "stanc")
        with unittest.mock.patch.dict(os.environ):
            cmdstanpy.set_cmdstan_path(str(theirs))
            with self.assertRaisesRegex(RuntimeError, "CMDSTAN now names CmdStan itself.*force_compile"):
                cmdstanpy.CmdStanModel(stan_file=self.model.stan_file).sample(DATA, **QUIET)

    def test_opencl_settings(self):
        devices = json.loads(subprocess.check_output([PROGRAM, "devices", "--json"]))
        ids = [device["id"] for device in devices if device["usable"] and device["id"].startswith("opencl")]
        if not ids:
            self.skipTest("no OpenCL device")
        _, platform, device = ids[-1].split(":")
        options = {"STAN_OPENCL": True, "OPENCL_PLATFORM_ID": int(platform), "OPENCL_DEVICE_ID": int(device)}
        model = build("on_opencl", GAUSSIAN, cpp_options=options)
        mode = model.optimize(DATA, seed=1, output_dir=SCRATCH / "opencl")
        assert_allclose(mode.stan_variable("x"), MEAN[:2], atol=1e-3)
        self.assertIn(f"# stanpede_device = {ids[-1]}\n", next(SCRATCH.glob("opencl/*.csv")).read_text())


if __name__ == "__main__":
    PROGRAM = Path(sys.argv.pop(1)).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        SCRATCH = Path(scratch)
        os.chdir(SCRATCH)  # profile.csv goes there unless a path is given
        subprocess.run([PROGRAM, "cmdstan", SCRATCH / "cmdstan"], check=True, capture_output=True)
        cmdstanpy.set_cmdstan_path(str(SCRATCH / "cmdstan"))
        logging.disable(logging.ERROR)
        unittest.main()
