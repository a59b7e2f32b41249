"""CmdStan on the CPU, tuned: stanc's --O1, and -O3 -march=native."""

import logging
import time
from pathlib import Path
from typing import Any

import cmdstanpy

from engine import DRAWS, WARMUP, Case, Fit

logging.getLogger("cmdstanpy").disabled = True


def build(folder: Path) -> Any:
    # The precompiled header is for other flags.
    options = {"CXXFLAGS_OPTIM": "-O3 -march=native", "PRECOMPILED_HEADERS": "false"}
    return cmdstanpy.CmdStanModel(stan_file=folder / "model.stan", stanc_options={"O1": True}, cpp_options=options)


def seconds_of_sampling(csv_file: str) -> float:
    with open(csv_file) as lines:
        return next(float(line.split()[1]) for line in lines if line.endswith("seconds (Sampling)\n"))


def seconds_per_gradient(folder: Path) -> float:
    """CmdStan has no timer for a gradient, so this is the time of a
    trajectory whose steps are too short to turn back, divided by its gradients."""
    model = build(folder)
    for depth in range(2, 24, 2):
        fit = model.sample(
            folder / "data.json",
            chains=1,
            seed=1,
            inits=0.3,
            adapt_engaged=False,
            iter_warmup=0,
            iter_sampling=1,
            step_size=1e-12,
            max_treedepth=depth,
            output_dir=folder / f"depth-{depth}",
            show_progress=False,
        )
        seconds = seconds_of_sampling(fit.runset.csv_files[0])
        if seconds > 1:
            break
    return seconds / float(fit.method_variables()["n_leapfrog__"].sum() + 1)


class CmdStan:
    def gradient_seconds(self, case: Case) -> float:
        """The chains take turns on one core."""
        return case.chains * seconds_per_gradient(case.folder)

    def fit(self, case: Case) -> Fit:
        began = time.perf_counter()
        fit = build(case.folder).sample(
            case.folder / "data.json",
            chains=case.chains,
            seed=1,
            iter_warmup=WARMUP,
            iter_sampling=DRAWS,
            output_dir=case.folder / "cmdstan-fit",
            show_progress=False,
        )
        seconds = time.perf_counter() - began
        return Fit(seconds, fit.summary()["ESS_bulk"].drop("lp__").min())
