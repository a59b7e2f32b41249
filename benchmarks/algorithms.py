"""Holds the optimiser and the approximations against CmdStan's, on posteriordb's models.

A case is a folder with model.stan, data.json and moments.json, which maps each column to its reference mean and sd.
BUILT has a folder of the same name for each, with CmdStan's executable as `model`.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

Columns = dict[str, np.ndarray]

APPROXIMATIONS = {
    "pathfinder": (["pathfinder"], ["pathfinder"]),
    "laplace": (["laplace"], ["laplace"]),
    "meanfield": (["variational"], ["variational"]),
    "fullrank": (["variational", "--algorithm", "fullrank"], ["variational", "algorithm=fullrank"]),
}


def read_columns(path: Path) -> Columns:
    lines = [line for line in path.read_text().splitlines() if line and not line.startswith("#")]
    return dict(zip(lines[0].split(","), np.loadtxt(lines[1:], delimiter=",", ndmin=2).T, strict=True))


class Case:
    """Runs both programs. A run gives its file of draws, or None if it fails."""

    def __init__(self, folder: Path, built: Path, program: str, scratch: Path) -> None:
        self.folder, self.program, self.scratch = folder, program, scratch
        self.executable = built / folder.name / "model"

    def ours(self, words: list[str], seed: int) -> Path | None:
        output = self.scratch / "ours"
        command = [self.program, words[0], self.folder / "model.stan", "--data", self.folder / "data.json", *words[1:]]
        command += ["--device", "cpu", "--threads", "1", "--seed", str(seed), "--output", output, "--overwrite"]
        return output / "chain-1.csv" if self.succeeds(command) else None

    def theirs(self, words: list[str], seed: int) -> Path | None:
        output = self.scratch / f"{words[0]}.csv"
        if words == ["laplace"]:
            mode = self.theirs(["optimize", "jacobian=1"], seed)
            if not mode:
                return None
            words = ["laplace", f"mode={mode}"]
        command = [self.executable, *words, "data", f"file={self.folder / 'data.json'}", "random", f"seed={seed}"]
        return output if self.succeeds([*command, "output", f"file={output}", "sig_figs=18", "refresh=0"]) else None

    def succeeds(self, command: list[object]) -> bool:
        return (
            subprocess.run(list(map(str, command)), cwd=self.scratch, capture_output=True, check=False).returncode == 0
        )

    def log_prob(self, optimum: Path | None) -> float:
        """CmdStan's, without the Jacobian."""
        found = optimum and self.theirs(["log_prob", f"constrained_params={optimum}", "jacobian=0"], 1)
        return float(read_columns(found)["lp__"][-1]) if found else -np.inf

    def distance(self, draws: Path | None) -> float:
        """The root mean square over the parameters of the errors in mean and in sd, in reference sds."""
        if not draws:
            return np.inf
        columns = read_columns(draws)
        moments = json.loads((self.folder / "moments.json").read_text())
        errors = [
            np.hypot(columns[name][-1000:].mean() - mean, columns[name][-1000:].std() - sd) / sd
            for name, (mean, sd) in moments.items()
        ]
        return float(np.nan_to_num(np.sqrt(np.mean(np.square(errors))), nan=np.inf, posinf=np.inf))


def compare_optima(case: Case, algorithm: str, seeds: range) -> None:
    ours = [case.log_prob(case.ours(["optimize", "--algorithm", algorithm], seed)) for seed in seeds]
    theirs = [case.log_prob(case.theirs(["optimize", f"algorithm={algorithm}"], seed)) for seed in seeds]
    best = max(theirs)
    floor = best - 1e-6 * abs(best)
    counts = [sum(-np.inf < value >= floor for value in values) for values in (ours, theirs)]
    print(
        f"{case.folder.name:50} {algorithm:10} {max(ours):16.10g} {best:16.10g} {counts[0]:4} {counts[1]:4}", flush=True
    )


def compare_draws(case: Case, method: str, seeds: range) -> None:
    our_words, their_words = APPROXIMATIONS[method]
    ours = [case.distance(case.ours(our_words, seed)) for seed in seeds]
    theirs = [case.distance(case.theirs(their_words, seed)) for seed in seeds]
    failures = [int(np.isinf(values).sum()) for values in (ours, theirs)]
    medians = f"{np.median(ours):16.3g} {np.median(theirs):16.3g}"
    print(f"{case.folder.name:50} {method:10} {medians} {failures[0]:4} {failures[1]:4}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="Each line gives stanpede's figure and then CmdStan's: for an optimiser the best log density and the "
        "seeds that come within 1e-6 of CmdStan's best; else the median distance and the seeds that fail.",
    )
    parser.add_argument("built", type=Path)
    parser.add_argument("cases", type=Path, nargs="+")
    parser.add_argument("--methods", nargs="+", choices=["lbfgs", "bfgs", "newton", *APPROXIMATIONS], default=["lbfgs"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--program", type=Path, default=Path("build/stanpede"))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for method in arguments.methods:
            for folder in arguments.cases:
                case = Case(
                    folder.resolve(), arguments.built.resolve(), str(arguments.program.resolve()), Path(scratch)
                )
                compare = compare_draws if method in APPROXIMATIONS else compare_optima
                compare(case, method, range(1, arguments.seeds + 1))


if __name__ == "__main__":
    main()
