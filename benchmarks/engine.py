"""What each engine is asked, and what it answers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from workloads import Workload

WARMUP = DRAWS = 1000


@dataclass(frozen=True)
class Case:
    workload: Workload
    scale: float
    chains: int
    folder: Path  # has model.stan and data.json, and room for scratch files


@dataclass(frozen=True)
class Fit:
    seconds: float  # with compilation
    least_ess: float


class Engine(Protocol):
    def gradient_seconds(self, case: Case) -> float:
        """For one gradient of every chain."""

    def fit(self, case: Case) -> Fit: ...
