"""Simulated data for the programs that solve differential equations. Euler's method is close enough for that."""

from collections.abc import Callable
from typing import Any

import numpy as np

Data = dict[str, Any]
Random = np.random.RandomState


def euler(rate: Callable[[Any], Any], start: Any, step: float, times: Any) -> Any:
    """The states of many systems at their times, as [state, system, time]. `start` is [state, system]."""
    path = [np.array(start, float)]
    for _ in range(round(times.max() / step)):
        path.append(path[-1] + step * np.array(rate(path[-1])))
    return np.stack(path, -1)[:, np.arange(len(times))[:, None], np.rint(times / step).astype(int)]


def log_concentration(random: Random, dose: Any, time: Any) -> Any:
    absorption, vmax, volume = np.exp(np.array([[0], [1.5], [2]]) + 0.2 * random.randn(3, len(dose)))

    def rate(y: Any) -> Any:
        return -absorption * y[0], absorption * y[0] - vmax * y[1] / (np.e * volume + y[1])

    blood = euler(rate, [dose, 0 * dose], 0.01, time)[1]
    return np.log(blood / volume[:, None] + 0.01) + 0.2 * random.randn(*time.shape)


def dosing(random: Random, subjects: int) -> Data:
    dose = random.choice([50.0, 100.0, 200.0], subjects)
    time = np.array([0.25, 0.5, 1, 2, 3, 4, 6, 8, 12, 24]) * random.uniform(0.92, 1.08, (subjects, 10))
    return {"S": subjects, "T": 10, "dose": dose, "time": time, "log_concentration": log_concentration(random, dose, time)}


def events(random: Random, subjects: int) -> Data:
    """A day is a dose, then three samples. The samples follow the first day's curve."""
    rows: list[tuple[float, float, float, float, int]] = []
    dose, hours = random.choice([50.0, 100.0], subjects), np.array([1, 4, 12]) * random.uniform(0.9, 1.1, (subjects, 3))
    seen, days = log_concentration(random, dose, hours), random.randint(2, 7, subjects)
    for s in range(subjects):
        for day in range(days[s]):
            rows.append((24.0 * day, dose[s], 5.0 * (day == 0), 0, 0))
            rows += [(24 * day + hours[s, k], 0, 0, seen[s, k] + 0.1 * random.randn(), 1) for k in range(3)]
    columns = zip(["time", "dose", "infusion", "log_concentration", "is_observed"], zip(*rows, strict=True), strict=True)
    last = np.cumsum(4 * days)
    return {"S": subjects, "N": len(rows), "first": last - 4 * days + 1, "last": last, **dict(columns)}


def binding(random: Random, subjects: int) -> Data:
    dose = random.choice([10.0, 30.0, 100.0], subjects)
    time = np.array([0.1, 0.5, 1, 2, 4, 7, 14, 21, 28, 42]) * random.uniform(0.92, 1.08, (subjects, 10))
    clearance = 0.1 * np.exp(0.2 * random.randn(subjects))
    # Binding is so quick that the whole drug can be followed alone.
    drug = euler(lambda y: [-clearance * y[0] - y[0] / (2 + y[0])], [dose], 0.01, time)[0]
    return {"S": subjects, "T": 10, "dose": dose, "time": time, "log_drug": np.log(drug + 0.01) + 0.2 * random.randn(subjects, 10)}


def epidemic(random: Random, towns: int, weeks: int = 20) -> Data:
    population = np.rint(random.lognormal(10, 1, towns))
    contact, seed = 0.43 * np.exp(0.1 * random.randn(towns)), 0.001 * np.exp(0.3 * random.randn(towns))

    def rate(y: Any) -> Any:
        return -contact * y[0] * y[2], contact * y[0] * y[2] - 0.25 * y[1], 0.25 * y[1] - 0.2 * y[2], 0.2 * y[2]

    days = np.tile(7.0 * np.arange(weeks + 1), (towns, 1))
    cases = population[:, None] * np.diff(euler(rate, [1 - seed, seed, 0 * seed, 0 * seed], 0.1, days)[3])
    return {"N": towns, "W": weeks, "population": population, "admitted": random.poisson(0.035 * cases), "died": random.poisson(0.004 * cases)}


def age_groups(_: Random, states: int) -> Data:
    return {"G": max(1, states // 4), "T": 20}
