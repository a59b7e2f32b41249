#!/usr/bin/env python3
"""Gives a brms case (a folder with model.stan and data.json) many distinct rows, by resampling and jittering its own."""

import argparse
import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np


def is_design(name: str) -> bool:
    return name.split("_")[0] in ("X", "Xs", "Xcs", "Zs", "C")


def enlarge(data: dict[str, Any], rows: int) -> dict[str, Any]:
    """Responses and their bounds share a row's factor, which keeps them in order. Intercepts stay 1."""
    random = np.random.default_rng(1)
    old = data["N"]
    picked = random.integers(old, size=rows)
    factor = 1 + 1e-3 * random.uniform(-1, 1, rows)
    enlarged = {}
    for name, value in data.items():
        array = np.asarray(value)
        if array.ndim == 0:
            enlarged[name] = rows if name.split("_")[0] == "N" and value == old else value
        elif len(array) != old:
            enlarged[name] = value
        elif name == "J_lag":  # a series' rows stay in order, and nothing follows the last
            enlarged[name] = [*np.resize(array, rows - 1).tolist(), 0]
        elif is_design(name):
            noise = random.normal(size=(rows, *array.shape[1:])) * array.std(axis=0) / 10
            enlarged[name] = (array[picked] + noise).round(8).tolist()
        elif name in ("Y", "rcens", "lb", "ub") and array.ndim == 1 and array.dtype.kind == "f":
            enlarged[name] = (array[picked] * factor).round(10).tolist()
        else:
            enlarged[name] = array[picked].tolist()
    return enlarged


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--rows", type=int, default=500_000)
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(options.case / "model.stan", options.output / "model.stan")
    data = enlarge(json.loads((options.case / "data.json").read_text()), options.rows)
    (options.output / "data.json").write_text(json.dumps(data, separators=(",", ":")))


if __name__ == "__main__":
    main()
