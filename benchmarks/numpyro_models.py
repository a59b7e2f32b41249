"""The workloads in NumPyro. Each has the name of the function that simulates its data."""

from typing import Any

import jax
import jax.numpy as jnp
import numpyro.distributions as dist
from numpyro import factor, sample

from workloads import Data


def normal(name: str, *shape: int) -> Any:
    return sample(name, dist.Normal().expand(shape))


def positive(name: str, *shape: int) -> Any:
    return sample(name, dist.HalfNormal().expand(shape))


def logistic(d: Data) -> None:
    logits = normal("intercept") + d["predictors"] @ normal("slopes", d["K"])
    sample("y", dist.Bernoulli(logits=logits), obs=d["outcome"])


def gp(d: Data) -> None:
    rho, alpha, sigma = sample("rho", dist.InverseGamma(5, 5)), positive("alpha"), positive("sigma")
    squares = ((d["x"][:, None] - d["x"][None]) ** 2).sum(-1)
    K = alpha**2 * jnp.exp(-0.5 * squares / rho**2) + sigma**2 * jnp.eye(d["N"])
    sample("y", dist.MultivariateNormal(jnp.zeros(d["N"]), scale_tril=jnp.linalg.cholesky(K)), obs=d["y"])


def multilevel(d: Data) -> None:
    scale = positive("sd_subject", 2)[:, None] * sample("L", dist.LKJCholesky(2, 2.0))
    r, subject = scale @ normal("z_subject", 2, d["S"]), d["subject"] - 1
    eta = (
        2 * normal("intercept")
        + d["X"] @ normal("b", d["K"])
        + r[0][subject]
        + r[1][subject] * d["z"]
        + (positive("sd_item") * normal("z_item", d["I"]))[d["item"] - 1]
    )
    shape = sample("shape", dist.Gamma(2, 0.2))
    sample("y", dist.NegativeBinomialLogits(shape, eta - jnp.log(shape)), obs=d["y"])


def ratings(d: Data) -> None:
    skill = positive("spread") * normal("raw", d["P"])
    factor("y", jax.nn.log_sigmoid(skill[d["winner"] - 1] - skill[d["loser"] - 1]).sum())


def learning(d: Data) -> None:
    mu, tau = normal("mu", 2), positive("tau", 2)
    rate = jax.nn.sigmoid(mu[0] + tau[0] * normal("rate_raw", d["S"]))[:, None]
    heat = jnp.exp(mu[1] + tau[1] * normal("heat_raw", d["S"]))[:, None]

    def trial(q: Any, seen: Any) -> tuple[Any, Any]:
        chosen = jax.nn.one_hot(seen[0] - 1, 2)
        return q + chosen * rate * (seen[1][:, None] - q), (chosen * jax.nn.log_softmax(heat * q)).sum(1)

    factor("y", jax.lax.scan(trial, jnp.zeros((d["S"], 2)), (d["choice"].T, d["reward"].T), unroll=8)[1].sum())


def neural_series(d: Data) -> None:
    inputs, feedback, v = d["X"] @ normal("W", d["K"], d["H"]), normal("feedback", d["H"]), normal("v", d["H"])
    level, first, means = 0.0, 0, []
    for count in d["count"]:
        means.append(jnp.tanh(inputs[first : first + count] + level * feedback) @ v)
        level, first = means[-1].mean(), first + count
    sample("y", dist.Normal(jnp.concatenate(means), positive("sigma")), obs=d["y"])


def drag(d: Data) -> None:
    a, plateau = sample("a", dist.LogNormal(-2, 1)), sample("plateau", dist.LogNormal(-1, 1))
    curve = 24 / d["reynolds"] * (1 + a * d["reynolds"] ** sample("power", dist.Uniform())) + plateau
    sample("y", dist.Normal(jnp.log(curve), positive("sigma")), obs=d["log_drag"])


def survival(d: Data) -> None:
    """NumPyro has no adaptive quadrature. This is the double exponential rule with 65 fixed nodes."""
    shape, waning = sample("shape", dist.LogNormal(0, 0.5)), sample("waning", dist.LogNormal(-1, 1))
    eta, effect = 3 * normal("intercept") + d["X"] @ normal("beta", d["K"]), normal("effect") * d["dose"]

    def log_hazard(t: Any) -> Any:
        return jnp.log(shape) + (shape - 1) * jnp.log(t) + eta + effect * jnp.exp(-waning * t)

    steps = jnp.linspace(-4, 4, 65)[:, None]
    share = jax.nn.sigmoid(jnp.pi * jnp.sinh(steps))
    weights = jnp.pi / 8 * jnp.cosh(steps) * share * share[::-1] * d["time"]
    factor("y", (d["died"] * log_hazard(d["time"])).sum() - (weights * jnp.exp(log_hazard(share * d["time"]))).sum())
