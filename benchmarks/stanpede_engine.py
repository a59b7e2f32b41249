"""stanpede, through its command line, with a cache that is empty at each case's first run."""

import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from engine import DRAWS, WARMUP, Case, Fit


@dataclass(frozen=True)
class Stanpede:
    program: Path
    device: str

    def run(self, case: Case, *words: object) -> str:
        return subprocess.run(
            [self.program, *map(str, words)],
            env=os.environ | {"STANPEDE_CACHE": str(case.folder / f"cache-{self.device}")},
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        ).stdout

    def run_model(self, command: str, case: Case, *words: object) -> str:
        return self.run(
            case,
            command,
            case.folder / "model.stan",
            "--data",
            case.folder / "data.json",
            "--device",
            self.device,
            "--chains",
            case.chains,
            *words,
        )

    def gradient_seconds(self, case: Case, precision: str = "float64") -> float:
        timed = self.run_model("bench", case, "--json", "--precision", precision)
        return float(json.loads(timed)["seconds_per_gradient"])

    def fit(self, case: Case) -> Fit:
        began = time.perf_counter()
        self.run_model(
            "sample",
            case,
            "--warmup",
            WARMUP,
            "--draws",
            DRAWS,
            "--seed",
            1,
            "--overwrite",
            "--output",
            case.folder / "fit",
        )
        seconds = time.perf_counter() - began
        summary = self.run(case, "summary", case.folder / "fit")
        head, *rows = (line.split() for line in summary.split("\n\n")[0].splitlines())
        sizes = [row[head.index("ess_bulk")] for row in rows if row[0] != "lp__"]
        return Fit(seconds, min(float(size) for size in sizes if size != "-"))
