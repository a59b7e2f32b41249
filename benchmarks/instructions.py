#!/usr/bin/env python3
"""Counts, by Nsight Compute, the arithmetic and the bytes of one gradient of 4 chains, in float64 and in float32.
The card must be idle.

From those it forecasts what mixed precision gains a whole fit on a T4 and on an RTX 4090. A gradient is taken to
last a round trip plus the longest of three times: for its float64 instructions, its float32 ones and its bytes, each
at the card's published rate. A transition is 15 steps, and the value in float64 costs half a gradient.
"""

import argparse
import csv
import subprocess
from dataclasses import dataclass
from pathlib import Path

FLOAT64 = "smsp__sass_thread_inst_executed_op_fp64_pred_on.sum"
FLOAT32 = "smsp__sass_thread_inst_executed_op_fp32_pred_on.sum"
MATRIX_FLOAT64 = "sm__ops_path_tensor_src_fp64.sum"  # a multiply-add is two
MATRIX_FLOAT32 = "sm__ops_path_tensor_src_tf32_dst_fp32.sum"
BYTES = "dram__bytes.sum"

# They belong to the sampler, whose vectors are always in float64.
LEAPFROG_KERNELS = ("drift", "kick", "settle")
ROUND_TRIP = 10e-6
STEPS = 15


@dataclass(frozen=True)
class Work:
    """A gradient's counts, or a card's rates."""

    float64: float
    float32: float
    bytes: float

    def seconds_on(self, card: "Work") -> float:
        return ROUND_TRIP + max(self.float64 / card.float64, self.float32 / card.float32, self.bytes / card.bytes)


CARDS = {"T4": Work(0.25e12 / 2, 8.1e12 / 2, 320e9), "RTX 4090": Work(1.3e12 / 2, 83e12 / 2, 1008e9)}


def launches_of(options: argparse.Namespace, case: Path, precision: str) -> list[dict[str, str]]:
    metrics = f"{FLOAT64},{FLOAT32},{MATRIX_FLOAT64},{MATRIX_FLOAT32},{BYTES}"
    profiler = f"ncu --clock-control none --csv --page raw --print-units base --metrics {metrics}".split()
    bench = ["bench", f"{case}/model.stan", "--data", f"{case}/data.json", "--device", "cuda", "--precision", precision]
    printed = subprocess.run([*profiler, options.program, *bench], capture_output=True, text=True, check=False).stdout
    rows = list(csv.DictReader(line for line in printed.splitlines() if line.startswith('"')))[1:]  # past the units
    if not rows:
        raise SystemExit(f"ncu counted nothing for {case}:\n{printed}")
    return rows


def count(options: argparse.Namespace, case: Path, precision: str) -> tuple[Work, Work]:
    """Of the gradient, and of the whole step. The profiler is so slow that `bench` stops after its fewest steps,
    and the last of those counts."""
    launches = launches_of(options, case, precision)
    names = [launch["Kernel Name"] for launch in launches]
    mark = "drift" if "drift" in names else names[-1]  # a kernel that runs once in each step
    places = [place for place, name in enumerate(names) if name == mark]
    if len(places) < 2:
        raise SystemExit(f"{case} gave no whole gradient, but only these kernels: {', '.join(names)}")
    step = launches[places[-2] : places[-1]]

    def work_of(kernels: list[dict[str, str]]) -> Work:
        def total(metric: str) -> float:
            return sum(float(kernel[metric].replace(",", "")) for kernel in kernels)

        return Work(
            total(FLOAT64) + total(MATRIX_FLOAT64) / 2, total(FLOAT32) + total(MATRIX_FLOAT32) / 2, total(BYTES)
        )

    return work_of([kernel for kernel in step if kernel["Kernel Name"] not in LEAPFROG_KERNELS]), work_of(step)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path, nargs="+", help="folders with model.stan and data.json")
    parser.add_argument("--program", default="build/stanpede")
    options = parser.parse_args()
    print(f"{'case':16}{'float64':>10}{'in mixed':>10}{'share':>8}" + "".join(f"{name:>10}" for name in CARDS))
    for case in options.cases:
        (exact, exact_step), (rough, rough_step) = (count(options, case, each) for each in ("float64", "mixed"))
        gains = [
            exact_step.seconds_on(card) / (rough_step.seconds_on(card) + exact.seconds_on(card) / (2 * STEPS))
            for card in CARDS.values()
        ]
        counts = f"{exact.float64:10.3g}{rough.float64:10.3g}{rough.float64 / exact.float64:8.3f}"
        print(f"{case.name:16}{counts}" + "".join(f"{gain:10.1f}" for gain in gains), flush=True)


if __name__ == "__main__":
    main()
