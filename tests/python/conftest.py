import numpy as np
import pytest

# The posterior of beta is normal, and known.
REGRESSION = """
data { int N; int K; matrix[N, K] x; vector[N] y; }
parameters { vector[K] beta; }
model { beta ~ normal(0, 10); y ~ normal(x * beta, 1); }
generated quantities {
  vector[N] log_lik;
  for (n in 1:N) log_lik[n] = normal_lpdf(y[n] | x[n] * beta, 1);
  array[N] real y_rep = normal_rng(x * beta, 1);
}
"""


@pytest.fixture(scope="session")
def regression(tmp_path_factory):
    path = tmp_path_factory.mktemp("a 'quoted' folder é") / "regression.stan"
    path.write_text(REGRESSION)
    return path


@pytest.fixture(scope="session")
def data():
    random = np.random.default_rng(1)
    x = random.normal(size=(50, 3))
    return {"N": 50, "K": 3, "x": x, "y": x @ [1, -2, 0.5] + random.normal(size=50)}


@pytest.fixture(scope="session")
def posterior(data):
    covariance = np.linalg.inv(data["x"].T @ data["x"] + np.eye(3) / 100)
    return covariance @ data["x"].T @ data["y"], np.sqrt(np.diag(covariance))
