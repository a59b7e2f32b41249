"""Stan's algorithms. `sample` describes the arguments that they share."""

import math
from typing import TYPE_CHECKING, Literal

from _stanpede import engine
from stanpede._call import Call, Init, Names
from stanpede._errors import one_of, whole_number
from stanpede._fit import Fit, Optimum
from stanpede._model import MOST_CHAINS, Model
from stanpede._values import Path, Values

if TYPE_CHECKING:
    import pandas as pd


def sample(
    model: Model | Path,
    data: Values | None = None,
    *,
    chains: int = 4,
    warmup: int | None = None,
    draws: int = 1000,
    thin: int = 1,
    adapt_delta: float = 0.8,
    max_depth: int = 10,
    adaptation: Literal["auto", "low-rank", "diagonal", "stan"] = "auto",
    seed: int | None = None,
    init: Init | None = None,
    keep: Names | None = None,
    drop: Names = (),
    device: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """Draws from the posterior with NUTS. Ctrl-C returns the draws so far.

    Args:
        model: A program's path, or a Model, which has its own data, device and threads.
        data: A dictionary of numbers, lists, NumPy arrays or pandas columns, or the path of a JSON or R dump file.
        chains: How many chains to run.
        warmup: Iterations of adaptation in each chain. The default depends on `adaptation`.
        draws: Iterations after warm-up.
        thin: Keeps every Nth of them.
        adapt_delta: The acceptance rate that warm-up aims for.
        max_depth: A draw takes fewer than 2**max_depth gradients.
        adaptation: How warm-up learns the posterior's shape.
        seed: From 0 to 2**32 - 1. The default is a fresh one, which the result records.
        init: Values for some or all parameters, a list of those with one for each chain, an earlier result, or the
            radius of the random unconstrained values (2).
        keep: The only variables to compute and store.
        drop: Variables to leave out.
        device: "auto" (the default), "cpu", "cuda[:N]" or "opencl[:PLATFORM:DEVICE]".
        threads: The most threads to use. The default is all usable cores.
        progress: Whether to show a bar. By default it shows in a terminal and in a notebook.
    """
    if not 0 < adapt_delta < 1:
        raise ValueError(f"adapt_delta must lie between 0 and 1, but is {adapt_delta}")
    settings = {
        "chains": (chains := whole_number("chains", chains, 1, MOST_CHAINS)),
        "warmup": None if warmup is None else whole_number("warmup", warmup, 0),
        "draws": whole_number("draws", draws, 1),
        "thin": whole_number("thin", thin, 1),
        "adapt_delta": float(adapt_delta),
        "max_depth": whole_number("max_depth", max_depth, 1, 30),
        "adaptation": one_of("adaptation", adaptation, "auto", "low-rank", "diagonal", "stan"),
    }
    call = Call(model, data, seed=seed, device=device, threads=threads, chains=chains)
    call.start_from(init, chains)
    call.choose(keep, drop)
    call.run(engine.sample, "Sampling", progress, **settings)
    return call.result(Fit, is_markov=True)


def optimize(
    model: Model | Path,
    data: Values | None = None,
    *,
    algorithm: Literal["lbfgs", "bfgs", "newton"] = "lbfgs",
    jacobian: bool = False,
    iterations: int = 2000,
    seed: int | None = None,
    init: Init | None = None,
    keep: Names | None = None,
    drop: Names = (),
    device: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Optimum:
    """Finds a mode: of the constrained parameters' density or, with `jacobian`, of the unconstrained ones'."""
    settings = {
        "algorithm": one_of("algorithm", algorithm, "lbfgs", "bfgs", "newton"),
        "jacobian": bool(jacobian),
        "iterations": whole_number("iterations", iterations, 1),
    }
    call = Call(model, data, seed=seed, device=device, threads=threads, chains=1)
    call.start_from(init, 1)
    call.choose(keep, drop)
    converged = bool(call.run(engine.optimize, "Optimizing", progress, **settings))
    optimum = call.result(Optimum)
    optimum.converged = converged
    return optimum


def laplace(
    model: Model | Path,
    data: Values | None = None,
    *,
    draws: int = 1000,
    jacobian: bool = True,
    seed: int | None = None,
    init: Init | None = None,
    keep: Names | None = None,
    drop: Names = (),
    device: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """Finds a mode, and draws from the normal distribution that has the density's curvature there."""
    settings = {"draws": whole_number("draws", draws, 1), "jacobian": bool(jacobian)}
    call = Call(model, data, seed=seed, device=device, threads=threads, chains=1)
    call.start_from(init, 1)
    call.choose(keep, drop)
    call.run(engine.laplace, "Optimizing", progress, **settings)
    return call.result(Fit)


def pathfinder(
    model: Model | Path,
    data: Values | None = None,
    *,
    paths: int = 4,
    draws: int = 1000,
    iterations: int = 1000,
    seed: int | None = None,
    init: Init | None = None,
    keep: Names | None = None,
    drop: Names = (),
    device: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """Draws from normal approximations along the paths of L-BFGS, resampled by their importance."""
    settings = {
        "paths": (paths := whole_number("paths", paths, 1, MOST_CHAINS)),
        "draws": whole_number("draws", draws, 1),
        "iterations": whole_number("iterations", iterations, 1),
    }
    call = Call(model, data, seed=seed, device=device, threads=threads, chains=paths)
    call.start_from(init, paths)
    call.choose(keep, drop)
    call.run(engine.pathfinder, "Following paths", progress, **settings)
    return call.result(Fit)


def variational(
    model: Model | Path,
    data: Values | None = None,
    *,
    algorithm: Literal["meanfield", "fullrank"] = "meanfield",
    draws: int = 1000,
    iterations: int = 10000,
    seed: int | None = None,
    init: Init | None = None,
    keep: Names | None = None,
    drop: Names = (),
    device: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """Draws from a normal approximation that ADVI fits."""
    settings = {
        "algorithm": one_of("algorithm", algorithm, "meanfield", "fullrank"),
        "draws": whole_number("draws", draws, 1),
        "iterations": whole_number("iterations", iterations, 1),
    }
    call = Call(model, data, seed=seed, device=device, threads=threads, chains=1)
    call.start_from(init, 1)
    call.choose(keep, drop)
    call.run(engine.variational, "Fitting", progress, **settings)
    return call.result(Fit)


def generate(
    model: Model | Path,
    data: Values | None = None,
    *,
    fit: Fit | Optimum,
    seed: int | None = None,
    keep: Names | None = None,
    drop: Names = (),
    threads: int | None = None,
) -> Fit:
    """Runs the generated quantities at each draw of `fit`, which must have all of the model's parameters.

    The default seed is the fit's. With another, the transformed data still has the random numbers that it had there.
    """
    seed = fit.seed if seed is None else seed
    call = Call(model, data, seed=seed, device=None, threads=threads, chains=1, data_seed=fit._data_seed)
    call.take_draws(fit)
    call.variables = [variable for variable in call.variables if variable.block == "generated quantities"]
    call.choose(keep, drop)
    call.run(engine.generate, "Generating", False)
    return call.result(Fit)


def diagnose(
    model: Model | Path,
    data: Values | None = None,
    *,
    epsilon: float = 1e-6,
    seed: int | None = None,
    init: Init | None = None,
    device: str | None = None,
    threads: int | None = None,
) -> "pd.DataFrame":
    """Holds the gradient at an initial point against finite differences of step `epsilon`, coordinate by coordinate."""
    import pandas as pd

    if not 0 < epsilon < math.inf:
        raise ValueError(f"epsilon must be positive, but is {epsilon}")
    call = Call(model, data, seed=seed, device=device, threads=threads, chains=1)
    call.start_from(init, 1)
    answer = call.run(engine.diagnose, "Testing", False, epsilon=float(epsilon))
    if answer is None:
        raise call.interruption()
    point, gradient, differences = answer
    return pd.DataFrame(
        {"value": point, "gradient": gradient, "finite_difference": differences, "error": gradient - differences}
    )
