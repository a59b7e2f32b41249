"""What needs the command beside the package."""

import os

import numpy as np

import stanpede


def test_cmdstanpy_runs_on_stanpede(regression, data, posterior, tmp_path, monkeypatch):
    import cmdstanpy

    monkeypatch.setenv("CMDSTAN", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    folder = stanpede.use_with_cmdstanpy()
    assert os.environ["CMDSTAN"] == cmdstanpy.cmdstan_path() == str(folder)
    program = tmp_path / "regression.stan"
    program.write_text(regression.read_text())
    fit = cmdstanpy.CmdStanModel(stan_file=program).sample(data, seed=1, show_progress=False)
    np.testing.assert_allclose(fit.stan_variable("beta").mean(axis=0), posterior[0], atol=0.02)
