"""The benchmarks' programs, and their simulated data."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import hard_data
import ode_data

Data = dict[str, Any]
Random = np.random.RandomState


def expit(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def logistic(random: Random, n: int) -> Data:
    X = random.randn(n, 20).round(6)
    return {"K": 20, "N": n, "predictors": X, "outcome": random.binomial(1, expit(3 * X[:, 0] - 2 * X[:, 1] + 1))}


def gp(random: Random, n: int) -> Data:
    x = random.uniform(-5, 5, (n, 2))
    return {"N": n, "x": x, "y": np.sin(x[:, 0]) * np.cos(0.7 * x[:, 1]) + 0.3 * random.randn(n)}


def disease_map(random: Random, n: int) -> Data:
    site, exposure, log_population = random.uniform(-5, 5, (n, 2)), random.randn(n), 2 + 0.7 * random.randn(n)
    field = 0.8 * np.sin(site[:, 0]) * np.cos(0.7 * site[:, 1])
    count = random.poisson(np.exp(log_population + 0.3 * exposure + field))
    return {"N": n, "site": site, "log_population": log_population, "exposure": exposure, "count": count}


def multilevel(random: Random, n: int) -> Data:
    subjects, items = n // 100, n // 1000
    X, z = random.randn(n, 5).round(6), random.randn(n).round(6)
    subject, item = random.randint(subjects, size=n), random.randint(items, size=n)
    eta = (
        1
        + X @ [0.3, -0.2, 0.1, 0, 0.2]
        + 0.4 * random.randn(subjects)[subject]
        + 0.2 * random.randn(subjects)[subject] * z
        + 0.3 * random.randn(items)[item]
    )
    return {
        "N": n,
        "K": 5,
        "S": subjects,
        "I": items,
        "X": X,
        "z": z,
        "subject": subject + 1,
        "item": item + 1,
        "y": random.negative_binomial(4, 4 / (4 + np.exp(eta))),
    }


def ratings(random: Random, n: int) -> Data:
    players = n // 32
    skill, activity = random.randn(players), random.lognormal(0, 1.5, players)
    a, b = random.choice(players, (2, n), p=activity / activity.sum())
    b = np.where(a == b, (b + 1) % players, b)
    a_wins = random.rand(n) < expit(skill[a] - skill[b])
    return {"P": players, "M": n, "winner": np.where(a_wins, a, b) + 1, "loser": np.where(a_wins, b, a) + 1}


def neural_series(random: Random, years: int) -> Data:
    count = random.randint(150, 251, years)
    X = random.randn(count.sum(), 10)
    y = np.tanh(X @ (0.4 * random.randn(10, 8))) @ random.randn(8) + 0.5 * random.randn(len(X))
    return {"T": years, "N": len(X), "K": 10, "H": 8, "count": count, "X": X, "y": y}


def learning(random: Random, subjects: int, trials: int = 200) -> Data:
    rate, heat = expit(-1 + 0.5 * random.randn(subjects)), np.exp(1 + 0.3 * random.randn(subjects))
    q, everyone = np.zeros((subjects, 2)), np.arange(subjects)
    choice, reward = np.zeros((subjects, trials), int), np.zeros((subjects, trials))
    for t in range(trials):
        choice[:, t] = random.rand(subjects) < expit(heat * (q[:, 1] - q[:, 0]))
        reward[:, t] = random.rand(subjects) < np.where(choice[:, t] == t // 40 % 2, 0.8, 0.2)
        q[everyone, choice[:, t]] += rate * (reward[:, t] - q[everyone, choice[:, t]])
    return {"S": subjects, "T": trials, "choice": choice + 1, "reward": reward}


def drag(random: Random, n: int) -> Data:
    reynolds = np.exp(random.uniform(-2, 9, n))
    coefficient = 24 / reynolds * (1 + 0.15 * reynolds**0.687) + 0.3
    return {"N": n, "reynolds": reynolds, "log_drag": np.log(coefficient) + 0.1 * random.randn(n)}


def survival(random: Random, n: int) -> Data:
    X, dose = random.randn(n, 3).round(6), random.choice([0.0, 0.5, 1.0], n)
    grid = np.linspace(0, 8, 401)
    rates = np.exp((-2 + X @ [0.5, -0.3, 0.2])[:, None] - np.outer(dose, np.exp(-0.4 * grid[1:])))
    death = 0.02 * ((rates * np.diff(grid**1.3)).cumsum(1) < random.exponential(size=(n, 1))).sum(1)
    death, censoring = death + random.uniform(0, 0.02, n), random.uniform(3, 8, n)
    return {"N": n, "K": 3, "X": X, "dose": dose, "time": np.minimum(death, censoring), "died": 1 * (death < censoring)}


@dataclass(frozen=True)
class Workload:
    program: str
    simulate: Callable[[Random, int], Data]
    size: int

    def data(self, scale: float) -> Data:
        return self.simulate(Random(2026), max(2, round(self.size * scale)))

    def write(self, folder: Path, scale: float) -> None:
        """Leaves model.stan and data.json in the folder."""
        shutil.copyfile(Path(__file__).parent / "models" / f"{self.program}.stan", folder / "model.stan")
        values = {key: np.asarray(value).tolist() for key, value in self.data(scale).items()}
        (folder / "data.json").write_text(json.dumps(values, separators=(",", ":")))


HARD_SIZES: list[tuple[Callable[[Random, int], Data], int]] = [
    (ode_data.dosing, 2_000),
    (hard_data.kalman, 100_000),
    (hard_data.regimes, 200_000),
    (hard_data.arma, 500_000),
    (hard_data.volatility, 50_000),
    (hard_data.renewal, 300),
    (hard_data.cox, 200_000),
    (hard_data.factors, 1_000_000),
    (hard_data.network, 20_000),
    (hard_data.neighbours, 50_000),
    (hard_data.multistate, 50_000),
    (hard_data.clusters, 100_000),
    (hard_data.spatial, 100_000),
    (hard_data.diffusion, 100_000),
]

USUAL = {
    "logistic": Workload("logistic", logistic, 250_000),
    "logistic_loop": Workload("logistic_loop", logistic, 250_000),
    "multilevel": Workload("multilevel", multilevel, 1_000_000),
    "ratings": Workload("ratings", ratings, 160_000),
    "learning": Workload("learning", learning, 2_000),
    "gp_371": Workload("gp", gp, 371),
    "gp_2000": Workload("gp", gp, 2_000),
    "neural_series": Workload("neural_series", neural_series, 40),
    "drag": Workload("drag", drag, 20_000),
    "survival": Workload("survival", survival, 2_000),
}
LARGE = {"logistic_x10": Workload("logistic", logistic, 2_500_000), "gp_8000": Workload("gp", gp, 8_000)}
# These have a model in plain JAX.
HARD = {simulate.__name__: Workload(simulate.__name__, simulate, size) for simulate, size in HARD_SIZES}
# Those of the README's chart.
CHARTED = HARD | {name: workload for name, workload in (USUAL | LARGE).items() if name != "survival"}
# The rest have only CmdStan as a peer.
ODES = {
    "events": Workload("events", ode_data.events, 500),
    "binding": Workload("binding", ode_data.binding, 200),
    "epidemic": Workload("epidemic", ode_data.epidemic, 200),
    **{f"age_groups_{states}": Workload("age_groups", ode_data.age_groups, states) for states in (16, 64, 128)},
}
LAPLACE = {f"disease_map_{sites}": Workload("disease_map", disease_map, sites) for sites in (400, 2_000)}
EVERY = USUAL | LARGE | HARD | ODES | LAPLACE
