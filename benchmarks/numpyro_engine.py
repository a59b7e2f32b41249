"""NumPyro, on the device that JAX picks, with the chains vectorised."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from numpyro.diagnostics import effective_sample_size
from numpyro.infer import MCMC, NUTS
from numpyro.infer.util import initialize_model, potential_energy

import numpyro_models
from engine import DRAWS, WARMUP, Case, Fit
from jax_engine import walk_timer
from workloads import Data


def load(case: Case) -> tuple[Callable[[Data], None], Data]:
    """The model as a function of its large arrays, and those arrays on the device."""
    model = getattr(numpyro_models, case.workload.simulate.__name__)
    data = case.workload.data(case.scale)
    arrays = {key: jnp.asarray(x) for key, x in data.items() if np.ndim(x) and key != "count"}
    return (lambda given: model(data | given)), arrays


@dataclass(frozen=True)
class NumPyro:
    float64: bool = True

    def gradient_seconds(self, case: Case) -> float:
        return self.gradient_timer(case)()

    def gradient_timer(self, case: Case) -> Callable[[], float]:
        jax.config.update("jax_enable_x64", self.float64)
        model, arrays = load(case)
        start, unravel = ravel_pytree(initialize_model(jax.random.PRNGKey(0), model, model_args=(arrays,))[0].z)
        points = jnp.outer(jnp.linspace(0.1, 0.15, case.chains), start)
        steps = 3 if case.workload.program == "gp" else 100  # its gradients are long
        return walk_timer(lambda x, given: potential_energy(model, (given,), {}, unravel(x)), points, arrays, steps)

    def fit(self, case: Case) -> Fit:
        jax.config.update("jax_enable_x64", self.float64)
        model, arrays = load(case)
        began = time.perf_counter()
        mcmc = MCMC(
            NUTS(model),
            num_warmup=WARMUP,
            num_samples=DRAWS,
            num_chains=case.chains,
            chain_method="vectorized",
            progress_bar=False,
        )
        mcmc.run(jax.random.PRNGKey(1), arrays)
        draws = jax.device_get(mcmc.get_samples(group_by_chain=True))
        seconds = time.perf_counter() - began
        return Fit(seconds, min(np.nanmin(effective_sample_size(x)) for x in draws.values()))
