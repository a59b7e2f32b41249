#!/usr/bin/env python3
"""Run four chains as cmdstanr does, a process for each: together, then in turn, and then as one `stanpede sample`.
Each way starts with an empty cache. Prints the wall time, and the sum of the processes' peak memory."""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

CHAINS = 4


def run_together(commands: list[list[str]], cache: Path) -> float:
    """Gives the sum of their peaks, in MB."""
    environment = os.environ | {"STANPEDE_CACHE": str(cache)}
    quiet = subprocess.DEVNULL
    running = [subprocess.Popen(command, env=environment, stdout=quiet, stderr=quiet) for command in commands]
    megabytes = 0.0
    for process in running:
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            raise SystemExit(f"failed: {process.args!r}")
        megabytes += usage.ru_maxrss / 1024
    return megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", type=Path, help="a folder with model.stan and data.json")
    parser.add_argument("--program", default="build/stanpede")
    parser.add_argument("--iterations", type=int, default=1000, help="of warm-up, and of sampling")
    arguments = parser.parse_args()
    data, count = arguments.case / "data.json", arguments.iterations

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        source = str(shutil.copy(arguments.case / "model.stan", folder))
        subprocess.check_output([arguments.program, "cmdstan", folder / "cmdstan"], stderr=subprocess.STDOUT)
        subprocess.check_output(["make", folder / "model"], cwd=folder / "cmdstan")
        chains = [
            [f"{folder}/model", f"id={k}", "random", "seed=1", "data", f"file={data}", "output"]
            + [f"file={folder}/{k}.csv", "method=sample", f"num_samples={count}", f"num_warmup={count}"]
            for k in range(1, CHAINS + 1)
        ]
        sample = [arguments.program, "sample", source, "--data", str(data), "--output", f"{folder}/fit", "--seed", "1"]
        ways: dict[str, list[list[list[str]]]] = {
            "together": [chains],
            "in turn": [[chain] for chain in chains],
            "one sample": [[[*sample, "--warmup", str(count), "--draws", str(count)]]],
        }
        for name, stages in ways.items():
            began = time.perf_counter()
            peak = max(run_together(commands, folder / name) for commands in stages)
            print(f"{name:12}{time.perf_counter() - began:8.2f} s{peak:8.0f} MB", flush=True)


if __name__ == "__main__":
    main()
