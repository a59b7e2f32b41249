"""Plain JAX, on the device that it picks, with the chains vectorised."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jax_models
from engine import Case, Fit
from workloads import Data


def walk_timer(log_density: Callable[[Any, Data], Any], points: Any, arrays: Data, steps: int) -> Callable[[], float]:
    """Compiles a loop of gradients, and gives a function that times one step of it. The loop's length is a
    constant, so the host never waits within it."""
    gradient = jax.vmap(jax.value_and_grad(log_density), (0, None))

    def walk(first: Any, given: Data) -> Any:
        def step(x: Any, _: None) -> tuple[Any, Any]:
            value, slope = gradient(x, given)
            return x - 1e-30 * slope, value

        return jax.lax.scan(step, first, length=steps)

    compiled = jax.jit(walk).lower(points, arrays).compile()

    def seconds_a_step() -> float:
        jax.block_until_ready(compiled(points, arrays))
        rounds: list[float] = []
        while len(rounds) < 9 and sum(rounds) < 0.5:
            began = time.perf_counter()
            jax.block_until_ready(compiled(points, arrays))
            rounds.append(time.perf_counter() - began)
        return float(np.median(rounds)) / steps

    return seconds_a_step


@dataclass(frozen=True)
class Jax:
    float64: bool = True

    def gradient_seconds(self, case: Case) -> float:
        return self.gradient_timer(case)()

    def gradient_timer(self, case: Case) -> Callable[[], float]:
        jax.config.update("jax_enable_x64", self.float64)
        model = getattr(jax_models, case.workload.simulate.__name__)
        data = case.workload.data(case.scale)
        arrays = {key: jnp.asarray(x) for key, x in data.items() if np.ndim(x)}

        def log_density(point: jax_models.Point, given: Data) -> Any:
            likelihood = model(point, data | given)
            return likelihood + point.lp

        counter = jax_models.Point(None)
        jax.eval_shape(lambda given: log_density(counter, given), arrays)
        points = jnp.asarray(np.random.RandomState(1).uniform(-0.3, 0.3, (case.chains, counter.used)))
        return walk_timer(lambda x, given: log_density(jax_models.Point(x), given), points, arrays, steps=30)

    def fit(self, case: Case) -> Fit:
        raise SystemExit("Plain JAX has no sampler: leave it out of --peers.")
