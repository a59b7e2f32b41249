#!/usr/bin/env python3
"""Hold `--device auto` against each named device: the time to start, compile with an empty cache, and take
30,000 gradients of 4 chains. Exits with 1 if auto ever takes over 1.25 times the best, plus 0.5 s."""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

GRADIENTS = 30_000


def fit_seconds(program: str, case: Path, device: str, limit: float) -> tuple[str, float]:
    """The device that was used, and its time. That is infinite if `bench` itself ran past the limit."""
    command = [program, "bench", str(case / "model.stan"), "--data", str(case / "data.json"), "--json"]
    with tempfile.TemporaryDirectory() as cache:
        caches = {name: f"{cache}/{name}" for name in ("STANPEDE_CACHE", "CUDA_CACHE_PATH", "POCL_CACHE_DIR")}
        try:
            printed = subprocess.check_output([*command, "--device", device], env=os.environ | caches, timeout=limit)
        except subprocess.TimeoutExpired:
            return device, math.inf
    result = json.loads(printed)
    return result["device"], result["compile_seconds"] + GRADIENTS * result["seconds_per_gradient"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, nargs="+", help="folders with model.stan and data.json")
    parser.add_argument("--devices", default="cpu,cuda", help="with commas between them")
    parser.add_argument("--program", default="build/stanpede")
    parser.add_argument("--limit", type=float, default=60, help="seconds for one run of bench")
    arguments = parser.parse_args()
    devices = arguments.devices.split(",")

    print(f"{'case':32}{'auto chose':>12}{'auto':>10}" + "".join(f"{name:>12}" for name in devices))
    misses = 0
    for case in arguments.cases:
        chosen, seconds = fit_seconds(arguments.program, case, "auto", arguments.limit)
        named = [fit_seconds(arguments.program, case, device, arguments.limit)[1] for device in devices]
        holds = seconds < 1.25 * min(named) + 0.5
        misses += not holds
        row = f"{case.parent.name + '/' + case.name:32}{chosen:>12}{seconds:10.2f}"
        print(row + "".join(f"{each:12.2f}" for each in named) + ("" if holds else "  MISS"), flush=True)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
