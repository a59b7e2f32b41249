#!/usr/bin/env python3
"""Effective draws per gradient, divergences, and the time to a least bulk ESS of 400, beside CmdStan.

A case is a folder with model.stan and data.json. Both engines run 4 chains at their defaults. Times are CPU seconds
with the chains in turn, so that they depend neither on the number of cores nor much on the machine's load.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from stan_csv import read_columns

CHAINS = range(1, 5)
DRAWS = 1000
ENOUGH = 400


@dataclass(frozen=True)
class Fit:
    ess: float
    gradients: float  # with warm-up
    divergences: int
    compiled_seconds: float  # to ENOUGH, once the model is compiled
    seconds: float  # to ENOUGH, from the program's text


def cpu_seconds(command: Sequence[object], folder: Path, **environment: str) -> tuple[float, float]:
    """User and system."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(list(map(str, command)), cwd=folder, env=os.environ | environment, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime - before.ru_utime, after.ru_stime - before.ru_stime


def seconds_once(record: Path, command: Sequence[object], folder: Path) -> float:
    """Runs the command unless the record holds its times already."""
    if not record.exists():
        record.write_text("{:.3f} {:.3f}\n".format(*cpu_seconds(command, folder)))
    return sum(map(float, record.read_text().split()[:2]))


def least_ess(stanpede: Path, case: Path, files: list[Path]) -> float:
    """Of the quantities in the case's moments.json, or else of all but lp__."""
    table = subprocess.run([stanpede, "summary", *files], capture_output=True, text=True, check=True).stdout
    head, *rows = (line.split() for line in table.split("\n\n")[0].splitlines())
    sizes = {row[0].translate(str.maketrans("[,", "..", "]")): row[head.index("ess_bulk")] for row in rows}
    moments = case / "moments.json"
    names = json.loads(moments.read_text()) if moments.exists() else sizes.keys() - {"lp__"}
    return min(float(sizes[name]) for name in names if sizes[name] != "-")


def fit_with_cmdstan(options: argparse.Namespace, case: Path) -> Fit:
    folder = options.work / case.name
    if not folder.exists():
        shutil.copytree(case, folder)
    build = seconds_once(folder / "build.time", ["make", folder / "model"], options.cmdstan)
    warmup = sampling = gradients = divergences = 0.0
    for chain in CHAINS:
        words = f"sample save_warmup=1 id={chain} random seed=1 data file=data.json output file=chain-{chain}.csv"
        seconds = seconds_once(folder / f"chain-{chain}.time", [folder / "model", *words.split()], folder)
        steps, divergent = read_columns(folder / f"chain-{chain}.csv", ("n_leapfrog__", "divergent__")).values()
        share = sum(steps[-DRAWS:]) / sum(steps)
        warmup += (1 - share) * seconds
        sampling += share * seconds
        gradients += sum(steps)
        divergences += sum(divergent[-DRAWS:])
    ess = least_ess(options.stanpede, case, [folder / f"chain-{chain}.csv" for chain in CHAINS])
    # As if it had stopped the moment that it had enough.
    seconds = warmup + sampling * ENOUGH / ess
    return Fit(ess, gradients, int(divergences), seconds, build + seconds)


def fit_with_stanpede(options: argparse.Namespace, case: Path) -> Fit:
    with tempfile.TemporaryDirectory() as scratch:
        flags = f"--data data.json --device cpu --threads 1 --seed {options.seed} --adaptation {options.adaptation}"
        command = [
            options.stanpede,
            "sample",
            "model.stan",
            *flags.split(),
            "--overwrite",
            "--output",
            f"{scratch}/fit",
        ]
        cold, warm = (sum(cpu_seconds(command, case, STANPEDE_CACHE=f"{scratch}/cache")) for _ in range(2))
        files = [Path(scratch, f"fit/chain-{chain}.csv") for chain in CHAINS]
        ess = least_ess(options.stanpede, case, files)
        gradients = json.loads(Path(scratch, "fit/stanpede-fit.json").read_text())["gradients"]
        divergences = sum(sum(read_columns(file, ("divergent__",))["divergent__"]) for file in files)
    # The whole run counts, with its summary, however far past enough it went.
    more = warm * max(0, ENOUGH / ess - 1)
    return Fit(ess, gradients, int(divergences), warm + more, cold + more)


def gains(ours: Fit, theirs: Fit) -> list[float]:
    efficiency = (ours.ess / ours.gradients) / (theirs.ess / theirs.gradients)
    return [efficiency, theirs.seconds / ours.seconds, theirs.compiled_seconds / ours.compiled_seconds]


def main() -> None:
    def absolute(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=absolute, help="a folder of cases; if some have a moments.json, only those run")
    parser.add_argument("cmdstan", type=absolute, help="CmdStan's folder")
    parser.add_argument("--work", type=absolute, default="build/sampling", help="keeps CmdStan's fits for the next run")
    parser.add_argument("--stanpede", type=absolute, default=Path(__file__).resolve().parents[2] / "build/stanpede")
    parser.add_argument("--adaptation", default="auto")
    parser.add_argument("--seed", type=int, default=1, help="stanpede's")
    options = parser.parse_args()

    found = sorted(options.cases.glob("*/moments.json")) or sorted(options.cases.glob("*/model.stan"))
    print("Each pair is stanpede's, then CmdStan's. The gains are in ESS per gradient, and in time to enough draws.")
    print(f"{'':32}{'least ESS':>14}{'gradients':>18}{'divergences':>12}{'gain':>8}{'from text':>10}{'compiled':>10}")
    fits = []
    for case in (file.parent for file in found):
        ours, theirs = fit_with_stanpede(options, case), fit_with_cmdstan(options, case)
        fits.append((ours, theirs))
        print(
            f"{case.name[-31:]:32}{ours.ess:7.0f}{theirs.ess:7.0f}{ours.gradients:9.0f}{theirs.gradients:9.0f}"
            f"{ours.divergences:6}{theirs.divergences:6}" + "{:8.1f}{:10.1f}{:10.1f}".format(*gains(ours, theirs)),
            flush=True,
        )
    totals = (sum(fit.divergences for fit in side) for side in zip(*fits, strict=True))
    medians = (median(column) for column in zip(*(gains(*pair) for pair in fits), strict=True))
    print(f"{'Sums and medians':64}" + "{:6}{:6}{:8.1f}{:10.1f}{:10.1f}".format(*totals, *medians))


if __name__ == "__main__":
    main()
