#!/usr/bin/env python3
"""Simulation-based calibration of the default sampler.

Each model draws true values from its prior, and data from those, in its transformed data. If the sampler is right,
the rank of each true value among the posterior's draws is uniform. Exits with 1 if some ranks are not.
"""

import argparse
import math
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from stan_csv import read_columns

HERE = Path(__file__).resolve().parent
BINS = 9
KEPT = 98  # draws, so that the 99 ranks fill the bins evenly
THIN = 10
FALSE_ALARMS = 0.01  # the chance that a right sampler fails, over all quantities


def ranks(options: argparse.Namespace, model: Path, seed: int) -> dict[str, int]:
    with tempfile.TemporaryDirectory() as folder:
        flags = f"--device cpu --threads 1 --chains 1 --draws {KEPT * THIN} --thin {THIN} --seed {seed}".split()
        command = [str(options.stanpede), "sample", str(model), "--output", folder, *flags]
        command += ["--precision", options.precision]
        done = subprocess.run(command, check=False, capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(f"{model.name}, seed {seed}: {done.stderr}")
        return {name: int(sum(flags)) for name, flags in read_columns(Path(folder, "chain-1.csv"), ("below",)).items()}


def uniformity(counts: list[int]) -> float:
    """The p-value of a chi-squared test, whose tail is a finite sum at even degrees of freedom."""
    expected = sum(counts) / BINS
    half = sum((count - expected) ** 2 for count in counts) / expected / 2
    return math.exp(-half) * sum(half**k / math.factorial(k) for k in range(BINS // 2))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stanpede", type=Path, default=HERE.parents[1] / "build/stanpede")
    parser.add_argument("--fits", type=int, default=500, help="of each model, with seeds from 1")
    parser.add_argument("--precision", default="auto")
    options = parser.parse_args()
    p_values = []
    for model in sorted((HERE / "calibration").glob("*.stan")):
        histograms: dict[str, Counter[int]] = defaultdict(Counter)
        for seed in range(1, options.fits + 1):
            for name, rank in ranks(options, model, seed).items():
                histograms[name][rank * BINS // (KEPT + 1)] += 1
        for name, histogram in histograms.items():
            counts = [histogram[k] for k in range(BINS)]
            p_values.append(uniformity(counts))
            print(f"{model.stem:14}{name:9}{''.join(f'{count:5}' for count in counts)}   p = {p_values[-1]:.3f}")
    allowed = FALSE_ALARMS / len(p_values)
    print(f"The least of {len(p_values)} p-values is {min(p_values):.4f}; below {allowed:.4f} is a failure.")
    return int(min(p_values) < allowed)


if __name__ == "__main__":
    sys.exit(main())
