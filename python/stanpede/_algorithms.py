"""Stan's algorithms. `sample` describes the arguments that they share."""

import os
from typing import TYPE_CHECKING, Any, Literal

from stanpede import _engine as engine
from stanpede._call import Call, Init, Names
from stanpede._fit import Fit, Optimum
from stanpede._model import Model
from stanpede._settings import DEFAULTS, all_checked, checked
from stanpede._stored import draws_of
from stanpede._values import Data, Path

if TYPE_CHECKING:
    import pandas as pd


def sample(
    model: Model | Path,
    data: Data | None = None,
    *,
    chains: int | None = None,
    warmup: int | None = None,
    draws: int | None = None,
    until_ess: int | None = None,
    thin: int | None = None,
    adapt_delta: float | None = None,
    max_depth: int | None = None,
    adaptation: Literal["auto", "triangular", "low-rank", "diagonal", "stan"] = DEFAULTS["sample.adaptation"],
    precision: Literal["auto", "float64", "mixed"] | None = None,
    seed: int | None = None,
    init: Init | None = None,
    keep: Names | None = None,
    drop: Names = (),
    output: Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    format: Literal["csv", "arrow"] | None = None,
    device: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """Draws from the posterior with NUTS. Ctrl-C returns the draws so far.

    Args:
        model: A program's path, or a Model, which has its own data, device and threads.
        data: A dictionary of numbers, lists, NumPy arrays or pandas columns; a DataFrame; the path of a JSON, CSV or R
            dump file; or a list of those. A size such as N may be left out.
        chains: How many chains to run (4).
        warmup: Iterations of adaptation in each chain. The default depends on `adaptation`.
        draws: Iterations after warm-up (1000).
        until_ess: Draws on past `draws` until every quantity has this bulk and tail effective sample size, or until
            it is plain that the chains disagree.
        thin: Keeps every Nth draw (1).
        adapt_delta: The acceptance rate that warm-up aims for (0.8).
        max_depth: A draw takes fewer than 2**max_depth gradients (10).
        adaptation: How warm-up learns the posterior's shape.
        precision: Whether trajectories may run in float32, with draws that float64 makes exact. The default, "auto",
            does that where it pays.
        seed: From 0 to 2**32 - 1. The default is a fresh one, which the result records.
        init: Values for some or all parameters, a list of those with one for each chain, an earlier result, its
            folder or ArviZ's form of it, or the radius of the random unconstrained values (2).
        keep: The only variables to compute and store.
        drop: Variables to leave out.
        output: A folder to write the draws to as they come, with checkpoints, as the command does.
        resume: Goes on from that folder's checkpoint, if it has one. What is not given again is recalled.
        overwrite: Replaces the draws that the folder holds.
        format: Of its files: "csv" (the default) or "arrow".
        device: "auto" (the default), "cpu", "cuda[:N]" or "opencl[:PLATFORM:DEVICE]".
        threads: The most threads to use. The default is all usable cores.
        progress: Whether to show a bar. By default it shows in a terminal and in a notebook.
    """
    if output is None and (resume or overwrite or format):
        raise TypeError("resume, overwrite and format need a folder: give output=...")
    own: dict[str, object] = {"warmup": warmup, "draws": draws, "until_ess": until_ess, "thin": thin}
    own |= {"adapt_delta": adapt_delta, "max_depth": max_depth, "adaptation": adaptation, "precision": precision}
    settings = all_checked("sample", **{name: value for name, value in own.items() if value is not None})
    recalled = engine.recall(output) if output is not None and resume else {}
    if output is not None:
        settings |= {"output": os.fspath(output), "resume": bool(resume), "overwrite": bool(overwrite)}
        settings["format"] = format and checked("format", format)
    chains = checked("chains", int(recalled.get("chains", DEFAULTS["chains"])) if chains is None else chains)
    settings["chains"] = chains
    if seed is None and recalled:
        seed = int(recalled["seed"])
    if not isinstance(model, Model):
        data = recalled.get("data") if data is None else data
        device = device or recalled.get("device")
    folders = recalled.get("include-path", ())
    call = Call(model, data, seed=seed, device=device, threads=threads, chains=chains, include_paths=folders)
    call.start_from(init, chains)
    call.choose(keep, drop)
    call.run("sample", "Sampling", progress, settings)
    return call.result(Fit, is_markov=True)


def optimize(
    model: Model | Path,
    data: Data | None = None,
    *,
    algorithm: Literal["lbfgs", "bfgs", "newton"] = DEFAULTS["optimize.algorithm"],
    jacobian: bool = DEFAULTS["optimize.jacobian"],
    iterations: int = DEFAULTS["optimize.iterations"],
    seed: int | None = None,
    init: Init | None = None,
    keep: Names | None = None,
    drop: Names = (),
    device: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Optimum:
    """Finds a mode: of the constrained parameters' density or, with `jacobian`, of the unconstrained ones'."""
    settings = all_checked("optimize", algorithm=algorithm, jacobian=jacobian, iterations=iterations)
    call = Call(model, data, seed=seed, device=device, threads=threads, chains=1)
    call.start_from(init, 1)
    call.choose(keep, drop)
    run = call.run("optimize", "Optimizing", progress, settings)
    optimum = call.result(Optimum)
    optimum.converged = run.converged() and not optimum.interrupted
    return optimum


def laplace(
    model: Model | Path,
    data: Data | None = None,
    *,
    draws: int = DEFAULTS["laplace.draws"],
    jacobian: bool = DEFAULTS["laplace.jacobian"],
    seed: int | None = None,
    init: Init | None = None,
    keep: Names | None = None,
    drop: Names = (),
    device: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """Finds a mode, and draws from the normal distribution that has the density's curvature there."""
    settings = all_checked("laplace", draws=draws, jacobian=jacobian)
    call = Call(model, data, seed=seed, device=device, threads=threads, chains=1)
    call.start_from(init, 1)
    call.choose(keep, drop)
    call.run("laplace", "Optimizing", progress, settings)
    return call.result(Fit)


def pathfinder(
    model: Model | Path,
    data: Data | None = None,
    *,
    paths: int = DEFAULTS["pathfinder.paths"],
    draws: int = DEFAULTS["pathfinder.draws"],
    iterations: int = DEFAULTS["pathfinder.iterations"],
    seed: int | None = None,
    init: Init | None = None,
    keep: Names | None = None,
    drop: Names = (),
    device: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """Draws from normal approximations along the paths of L-BFGS, resampled by their importance."""
    settings = all_checked("pathfinder", paths=paths, draws=draws, iterations=iterations)
    paths = settings["pathfinder.paths"]
    call = Call(model, data, seed=seed, device=device, threads=threads, chains=paths)
    call.start_from(init, paths)
    call.choose(keep, drop)
    call.run("pathfinder", "Following paths", progress, settings)
    return call.result(Fit)


def variational(
    model: Model | Path,
    data: Data | None = None,
    *,
    algorithm: Literal["meanfield", "fullrank"] = DEFAULTS["variational.algorithm"],
    draws: int = DEFAULTS["variational.draws"],
    iterations: int = DEFAULTS["variational.iterations"],
    seed: int | None = None,
    init: Init | None = None,
    keep: Names | None = None,
    drop: Names = (),
    device: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """Draws from a normal approximation that ADVI fits."""
    settings = all_checked("variational", algorithm=algorithm, draws=draws, iterations=iterations)
    call = Call(model, data, seed=seed, device=device, threads=threads, chains=1)
    call.start_from(init, 1)
    call.choose(keep, drop)
    call.run("variational", "Fitting", progress, settings)
    return call.result(Fit)


def generate(
    model: Model | Path,
    data: Data | None = None,
    *,
    fit: Fit | Optimum | Path | Any,
    seed: int | None = None,
    keep: Names | None = None,
    drop: Names = (),
    threads: int | None = None,
) -> Fit:
    """Runs the generated quantities at each draw of `fit`, which must have all of the model's parameters.

    `fit` is a result, a fit's folder, a list of its chains' files, or ArviZ's form of it.
    The default seed is the fit's. With another, the transformed data still has the random numbers that it had there.
    """
    draws = draws_of(fit)
    seed = draws.seed if seed is None else seed
    call = Call(model, data, seed=seed, device=None, threads=threads, chains=1, data_seed=draws.data_seed)
    is_fixed = isinstance(model, Model) and model._fixed_seed is not None
    if seed is None and not is_fixed and call.model._program.description["random_transformed_data"]:
        raise ValueError(
            "the transformed data has random numbers, and the draws do not record a seed of stanpede's\n"
            "Give the fit's seed. If another program made the fit, pass those numbers as data."
        )
    call.take_draws(draws)
    call.variables = [variable for variable in call.variables if variable.block == "generated quantities"]
    call.choose(keep, drop)
    call.run("generate", "Generating", False, {})
    return call.result(Fit)


def diagnose(
    model: Model | Path,
    data: Data | None = None,
    *,
    epsilon: float = DEFAULTS["diagnose.epsilon"],
    seed: int | None = None,
    init: Init | None = None,
    device: str | None = None,
    threads: int | None = None,
) -> "pd.DataFrame":
    """Holds the gradient at an initial point against finite differences of step `epsilon`, coordinate by coordinate."""
    import pandas as pd

    settings = all_checked("diagnose", epsilon=epsilon)
    call = Call(model, data, seed=seed, device=device, threads=threads, chains=1)
    call.start_from(init, 1)
    rows = call.run("diagnose", "Testing", False, settings).rows()
    if rows is None:
        raise call.interruption()
    point, gradient, differences = rows[0][0].T
    return pd.DataFrame(
        {"value": point, "gradient": gradient, "finite_difference": differences, "error": gradient - differences}
    )
