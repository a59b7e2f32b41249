#!/usr/bin/env python3
"""Time stanpede on the CPU beside a peer. Each PATH is a case (a folder with model.stan and data.json) or holds cases.

cmdstan   one gradient on one thread, against tuned CmdStan (needs cmdstanpy)
stanli    the same against stanli, with the cost of its Python call taken off
start     a fit of one warm-up iteration and one draw, with an empty cache, against CmdStan's build (needs $CMDSTAN)
cached    the same with an empty cache, against a warm one
threads   one gradient of one chain on one thread, against --threads
"""

import argparse
import ctypes
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent))

ROUNDS = 5
ROUND_SECONDS = 0.03


def seconds_of(*words: object, cache: Path | None = None) -> float:
    environment = {**os.environ, "STANPEDE_CACHE": str(cache)} if cache else None
    began = time.perf_counter()
    subprocess.run([str(word) for word in words], check=True, capture_output=True, env=environment)
    return time.perf_counter() - began


def stanli_gradient(**model_and_data: object) -> float:
    """Calls the library beneath `log_prob_grad`, whose own NumPy work would outweigh a small gradient."""
    import numpy as np
    import stanli

    model = stanli.Model(**model_and_data, fast_math=True)
    point = np.random.default_rng(1).uniform(-0.3, 0.3, model.n_unconstrained)
    _, gradient = model.log_prob_grad(point)
    call = stanli._lib.stanli_grad
    arguments = (model._m, stanli._dptr(point), ctypes.byref(ctypes.c_double()), stanli._dptr(gradient))

    def mean_time(calls: int) -> float:
        began = time.perf_counter()
        for _ in range(calls):
            call(*arguments)
        return (time.perf_counter() - began) / calls

    calls = 1 + int(ROUND_SECONDS / mean_time(3))
    return statistics.median(mean_time(calls) for _ in range(ROUNDS))


class Comparisons:
    """Each gives the seconds that the peer takes, and then stanpede's."""

    def __init__(self, program: Path, threads: int) -> None:
        self.program = program
        self.thread_count = threads

    def command(self, verb: str, case: Path) -> list[object]:
        return [self.program, verb, case / "model.stan", "--data", case / "data.json", "--chains", 1]

    def gradient(self, case: Path, threads: int = 1) -> float:
        words = [*self.command("bench", case), "--device", "cpu", "--threads", threads, "--json"]
        return float(json.loads(subprocess.check_output([str(word) for word in words]))["seconds_per_gradient"])

    def short_fit(self, case: Path) -> float:
        with tempfile.TemporaryDirectory() as output:
            words = [*self.command("sample", case), "--warmup", 1, "--draws", 1, "--seed", 1, "--output", output]
            return seconds_of(*words, cache=case / "cache")

    def cmdstan(self, case: Path) -> tuple[float, float]:
        from cmdstan_engine import seconds_per_gradient

        return seconds_per_gradient(case), self.gradient(case)

    def stanli(self, case: Path) -> tuple[float, float]:
        whole = stanli_gradient(stan_file=str(case / "model.stan"), data=str(case / "data.json"))
        idle = stanli_gradient(stan_code="parameters { real x; } model { target += x; }", data={})
        return max(whole - idle, 1e-9), self.gradient(case)

    def start(self, case: Path) -> tuple[float, float]:
        return seconds_of("make", "-C", os.environ["CMDSTAN"], case / "model"), self.short_fit(case)

    def cached(self, case: Path) -> tuple[float, float]:
        return self.short_fit(case), self.short_fit(case)

    def threads(self, case: Path) -> tuple[float, float]:
        return self.gradient(case), self.gradient(case, self.thread_count)


def report(compare: Callable[[Path], tuple[float, float]], cases: list[Path]) -> None:
    pairs = []
    for case in cases:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                peer, own = compare(Path(shutil.copytree(case, Path(scratch) / "case")))
            except (RuntimeError, ValueError, subprocess.CalledProcessError) as error:
                print(f"{case.name:56} left out: {' '.join(str(error).split())[:100]}", flush=True)
                continue
        pairs.append((peer, own))
        print(f"{case.name:56} {peer:10.3g} s {own:10.3g} s {peer / own:8.2f}x", flush=True)
    if not pairs:
        sys.exit("No case could be timed.")
    ratios = [peer / own for peer, own in pairs]
    peers, owns = zip(*pairs, strict=True)
    print(
        f"{f'Medians of {len(pairs)}':56} {statistics.median(peers):10.3g} s {statistics.median(owns):10.3g} s", end=""
    )
    print(f" {statistics.median(ratios):8.2f}x")
    print(f"Geometric mean {statistics.geometric_mean(ratios):.2f}x, least {min(ratios):.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("comparison", choices=["cmdstan", "stanli", "start", "cached", "threads"])
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH")
    parser.add_argument("--program", type=Path, default=Path(__file__).parents[2] / "build/stanpede")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    cases = sorted(
        found.parent for path in options.paths for found in [*path.glob("model.stan"), *path.glob("*/model.stan")]
    )
    report(getattr(Comparisons(options.program, options.threads), options.comparison), cases)


if __name__ == "__main__":
    main()
