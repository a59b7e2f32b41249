#!/usr/bin/env python3
"""Times one gradient of 4 chains on stanpede and on JAX, for each workload of the README's chart, and writes
the times as JSON for publish.py. The workloads compile side by side, and are then timed one at a time."""

import argparse
import json
import multiprocessing
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from engine import Case
from stanpede_engine import Stanpede
from workloads import CHARTED, HARD

CHAINS = 4
PRECISIONS = {"stanpede": "float64", "stanpede_float32": "mixed"}
PEERS = ("jax_float64", "jax_float32")

# Of a worker process, by workload and peer.
timers: dict[tuple[str, str], Callable[[], float]] = {}


def compile_ours(ours: Stanpede, case: Case) -> None:
    case.folder.mkdir()
    case.workload.write(case.folder, case.scale)
    for precision in PRECISIONS.values():
        ours.gradient_seconds(case, precision)


def compile_peer(name: str, peer: str, case: Case) -> None:
    from jax_engine import Jax
    from numpyro_engine import NumPyro

    engine = Jax if name in HARD else NumPyro
    timers[name, peer] = engine(float64=peer == "jax_float64").gradient_timer(case)


def time_peers() -> tuple[str, dict[tuple[str, str], float]]:
    import jax

    return jax.devices()[0].device_kind, {key: timer() for key, timer in timers.items()}


def measure(cases: dict[str, Case], ours: Stanpede, jobs: int) -> dict[str, Any]:
    tasks = iter(
        [partial(compile_ours, ours, case) for case in cases.values()]
        + [partial(compile_peer, name, peer, case) for name, case in cases.items() for peer in PEERS]
    )

    def compile_on(worker: ProcessPoolExecutor) -> None:
        for task in tasks:
            worker.submit(task).result()

    # What JAX has compiled stays in its process, so each worker is an executor of its own.
    workers = [ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) for _ in range(jobs)]
    with ThreadPoolExecutor(jobs) as threads:
        list(threads.map(compile_on, workers))
    seconds: dict[tuple[str, str], float] = {}
    for worker in workers:
        with worker:
            device, timed = worker.submit(time_peers).result()
        seconds |= timed
    microseconds = {}
    for name, case in cases.items():
        row = {engine: ours.gradient_seconds(case, precision) for engine, precision in PRECISIONS.items()}
        row |= {peer: seconds[name, peer] for peer in PEERS}
        microseconds[name] = {engine: round(1e6 * each, 1) for engine, each in row.items()}
        print(name, microseconds[name], flush=True)
    return {"device": device, "jax": version("jax"), "microseconds": microseconds}


def main() -> None:
    here = Path(__file__).parent
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=f"by default, all {len(CHARTED)}")
    parser.add_argument("--output", type=Path, default=here / "results.json")
    parser.add_argument("--program", type=Path, default=here.parent / "build/stanpede")
    parser.add_argument("--device", default="cuda", help="for stanpede")
    parser.add_argument("--scale", type=float, default=1.0, help="of each workload's size")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes that compile; each uses the card")
    options = parser.parse_args()
    if unknown := set(options.names) - set(CHARTED):
        parser.error(f"no such workload in the chart: {', '.join(sorted(unknown))}")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # else JAX takes most of the card
    with tempfile.TemporaryDirectory() as folder:
        cases = {
            name: Case(CHARTED[name], options.scale, CHAINS, Path(folder, name)) for name in options.names or CHARTED
        }
        results = measure(cases, Stanpede(options.program, options.device), min(options.jobs, 3 * len(cases)))
    options.output.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
