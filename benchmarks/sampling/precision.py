#!/usr/bin/env python3
"""Fits models that are hard for float32, in float64 and in another precision.

For each it prints what the kept draws used, the processor time beside float64's, and the largest gap between the
two fits' means or deviations, in posterior deviations. Exits with 1 if a gap is beyond chance.
"""

import argparse
import json
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from stan_csv import read_columns

HERE = Path(__file__).resolve().parent
MOST_GAP = 0.15  # over four standard errors, with 1,500 effective draws in each fit


@dataclass
class Fit:
    seconds: float
    precision: str
    reason: str
    columns: dict[str, list[float]]


def fit(options: argparse.Namespace, model: Path, precision: str) -> Fit:
    with tempfile.TemporaryDirectory() as scratch:
        data, folder = Path(scratch, "data.json"), Path(scratch, "fit")
        data.write_text(json.dumps({"N": options.rows}))
        flags = f"--device {options.device} --threads 1 --seed {options.seed} --precision {precision}".split()
        command = [str(options.stanpede), "sample", str(model), "--data", str(data), "--output", str(folder), *flags]
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        done = subprocess.run(command, check=False, capture_output=True, text=True)
        seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
        if done.returncode != 0:
            sys.exit(f"{model.name}: {done.stderr}")
        files = sorted(folder.glob("*.csv"))
        comments = [dict(re.findall(r"# stanpede_(\w+) = (.*)", path.read_text())) for path in files]
        chains = [read_columns(path, ("",)) for path in files]
    names = [name for name in chains[0] if name == "lp__" or not name.endswith("__")]
    columns = {name: [value for chain in chains for value in chain[name]] for name in names}
    used = "+".join(sorted({each["precision"] for each in comments}))
    return Fit(seconds, used, comments[0]["precision_reason"], columns)


def gap(plain: list[float], other: list[float]) -> float:
    deviation = statistics.stdev(plain)
    gaps = (statistics.fmean(other) - statistics.fmean(plain), statistics.stdev(other) - deviation)
    return max(map(abs, gaps)) / deviation


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, default=sorted((HERE / "precision").glob("*.stan")))
    parser.add_argument("--stanpede", type=Path, default=HERE.parents[1] / "build/stanpede")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    worst = 0.0
    for model in options.models:
        plain, other = (fit(options, model, precision) for precision in ("float64", options.precision))
        widest = max(gap(plain.columns[name], other.columns[name]) for name in plain.columns)
        worst = max(worst, widest)
        times = f"{other.seconds:6.1f} s, {other.seconds / plain.seconds:.2f} of float64's"
        print(f"{model.stem:12}{other.precision:9}{times}, gap {widest:.3f}. {other.reason}", flush=True)
    return int(worst > MOST_GAP)


if __name__ == "__main__":
    sys.exit(main())
