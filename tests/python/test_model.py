import decimal
import json
import pickle

import numpy as np
import pandas as pd
import pytest

import stanpede

BOUNDED = """parameters { real<lower=0> s; simplex[3] p; }
transformed parameters { real twice = 2 * s; }
model {
  if (s > 100) reject("too large: ", s);
  s ~ exponential(3);
}
"""


def echo(declaration, value):
    """What the program sees of x."""
    code = f"data {{ {declaration} x; }} generated quantities {{ {declaration} y = x; }}"
    model = stanpede.Model(code=code, data={"x": value, "unused": object(), "words": ["a", "b"]})
    with pytest.warns(stanpede.FitWarning):
        return stanpede.sample(model, chains=1, draws=1)["y"][0, 0]


def test_include_paths(tmp_path):
    (tmp_path / "term.stan").write_text("target += 3 * a;")
    code = "parameters { real a; } model {\n#include /term.stan\n}"
    for paths in (tmp_path, [tmp_path / "absent", str(tmp_path)]):
        assert stanpede.Model(code=code, include_paths=paths).log_density_gradient([2])[0] == 6


def test_gradients_of_one_point_and_of_a_batch(regression, data):
    model = stanpede.Model(regression, data)
    points = np.random.default_rng(2).normal(size=(2, 5, 3))
    residuals = data["y"] - points @ data["x"].T
    log_densities, gradients = model.log_density_gradient(points)
    np.testing.assert_allclose(log_densities, -(residuals**2).sum(-1) / 2 - (points**2).sum(-1) / 200)
    np.testing.assert_allclose(gradients, residuals @ data["x"] - points / 100)
    log_density, gradient = model.log_density_gradient(points[1, 2].tolist())
    assert (log_density, gradient.tolist()) == (log_densities[1, 2], gradients[1, 2].tolist())
    with pytest.raises(ValueError, match="3 unconstrained values"):
        model.log_density_gradient([1, 2])


def test_hessians_and_their_products(regression, data):
    model = stanpede.Model(regression, data)
    points, vectors = np.random.default_rng(2).normal(size=(2, 4, 3))
    exact = -data["x"].T @ data["x"] - np.eye(3) / 100
    log_density, gradient, hessian = model.log_density_hessian(points[0])
    assert log_density == model.log_density_gradient(points[0])[0]
    assert gradient.tolist() == model.log_density_gradient(points[0])[1].tolist()
    np.testing.assert_allclose(hessian, exact, rtol=1e-11)
    np.testing.assert_allclose(model.log_density_hessian(points)[2], [exact] * 4, rtol=1e-11)
    for at, along in ((points[0], vectors[0]), (points[0], vectors), (points, vectors)):
        log_densities, products = model.log_density_hessian_vector_product(at, along)
        assert np.shape(log_densities) == at.shape[:-1]
        np.testing.assert_allclose(products, along @ exact, rtol=1e-11)
    with pytest.raises(ValueError, match="a vector has 3 values"):
        model.log_density_hessian_vector_product(points[0], [1])


def test_hessians_that_are_rejected_or_too_large():
    model = stanpede.Model(code=BOUNDED)
    with pytest.raises(stanpede.ModelError, match="too large"):
        model.log_density_hessian([9, 0, 0])
    hessians = model.log_density_hessian([[9, 0, 0], [1, 0, 0]], jacobian=False)[2]
    assert np.isnan(hessians[0]).all()
    np.testing.assert_allclose(hessians[1], np.diag([-3 * np.e, 0, 0]))
    wide = stanpede.Model(code="parameters { vector[2000000] x; } model { x ~ normal(0, 0.5); }")
    ones = np.ones(wide.dimension)
    with pytest.raises(MemoryError, match="a Hessian of 2000000 by 2000000"):
        wide.log_density_hessian(ones)
    assert (wide.log_density_hessian_vector_product(ones, ones)[1] == -4).all()


def test_forms_of_the_density():
    model = stanpede.Model(code="parameters { real<lower=0> s; } model { s ~ exponential(3); }")
    assert model.log_density_gradient([1])[0] == pytest.approx(1 - 3 * np.e)
    assert model.log_density_gradient([1], jacobian=False, propto=False)[0] == pytest.approx(np.log(3) - 3 * np.e)


def test_constrain_and_back():
    model = stanpede.Model(code=BOUNDED)
    point = model.unconstrain({"s": 2, "p": [0.2, 0.3, 0.5]})
    assert point.shape == (model.dimension,) == (3,)
    values = model.constrain(point)
    assert (values["s"], values["twice"]) == pytest.approx((2, 4))
    np.testing.assert_allclose(model.constrain([point, point])["p"], [[0.2, 0.3, 0.5]] * 2)
    with pytest.raises(stanpede.ModelError, match="s"):
        model.unconstrain({"s": -1, "p": [0.2, 0.3, 0.5]})


def test_errors_carry_the_line(tmp_path):
    model = stanpede.Model(code=BOUNDED)
    with pytest.raises(stanpede.ModelError, match="too large") as rejection:
        model.log_density_gradient([9, 0, 0])
    assert pickle.loads(pickle.dumps(rejection.value)).line == 4
    assert model.log_density_gradient([[9, 0, 0], [0, 0, 0]])[0][0] == -np.inf
    path = tmp_path / "broken.stan"
    path.write_bytes(b"parameters { real x; }\nmodel { y ~ normal(0, 1); } // caf\xe9")
    with pytest.raises(stanpede.ModelError) as fault:
        stanpede.Model(path)
    assert (fault.value.file, fault.value.line) == (str(path), 2)


def test_wrong_calls(regression, data):
    with pytest.raises(ValueError, match="code="):
        stanpede.Model(BOUNDED)
    with pytest.raises(ValueError, match="opencl"):
        stanpede.Model(code=BOUNDED, device="opencl:{0}:{0}")
    with pytest.raises(stanpede.DeviceError):
        stanpede.Model(code=BOUNDED, device="cuda:99")
    with pytest.raises(TypeError, match="draws must be an integer"):
        stanpede.sample(regression, data, draws=1.5)
    with pytest.raises(TypeError, match="its data"):
        stanpede.sample(stanpede.Model(regression, data), data)


def test_explain_and_data_from_a_file(regression, data, tmp_path):
    path = tmp_path / "data.json"
    path.write_text(json.dumps({name: np.asarray(value).tolist() for name, value in data.items()}))
    model = stanpede.Model(regression, path)
    assert (
        model.log_density_gradient([1, 2, 3])[0] == stanpede.Model(regression, data).log_density_gradient([1, 2, 3])[0]
    )
    assert "Device: cpu" in model.explain()


GRID = [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("declaration", "value", "seen"),
    [
        ("matrix[2, 3]", GRID, GRID),
        ("matrix[2, 3]", np.asfortranarray(GRID, dtype=np.float32), GRID),
        ("matrix[2, 3]", np.array(GRID, dtype=">i2")[::-1], GRID[::-1]),
        ("matrix[2, 3]", pd.DataFrame(GRID).astype({1: float, 2: "Int64"}), GRID),
        ("array[2] vector[3]", pd.Series(GRID), GRID),
        ("array[2] int", pd.Series([True, False], index=[9, 3]), [1, 0]),
        ("array[2] int", (3.0, np.uint8(4)), [3, 4]),
        ("array[3] int", range(3), [0, 1, 2]),
        ("vector[1]", [decimal.Decimal("0.5")], [0.5]),
        ("real", np.float16(2), 2),
        ("complex_vector[2]", [1j, 2], [1j, 2]),
        ("array[2] tuple(int, real)", [(1, 0.5), (2, 1.5)], [(1, 0.5), (2, 1.5)]),
        ("tuple(int, real)", {"1": 1, "2": 0.5}, (1, 0.5)),
    ],
)
def test_data_in_any_container(declaration, value, seen):
    assert echo(declaration, value).tolist() == seen


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ([1, None], r"missing value \(None\) at \[2\]"),
        (pd.Series([1, None], dtype="Int64"), r"missing value \(NA\) at \[2\]"),
        (np.ma.array([1, 2], mask=[1, 0]), r"missing value \(masked\) at \[1\]"),
        (pd.Series([3, 5], dtype="category"), "codes"),
        (pd.Series(["1", "2"]), "text"),
        (["1", "2"], "text"),
        ([[1], [1, 2]], "ragged"),
        ([1, 2.5], "not an integer"),
        ([1, 2**40], "outside the range"),
        ([1, 2, 3], "of size 3"),
        ({1, 2}, "holds set"),
        (pd.to_datetime(["2020-01-01", "2020-01-02"]), "datetime"),
    ],
)
def test_faulty_data_is_named(value, cause):
    with pytest.raises(stanpede.ModelError, match=f"'x'.*{cause}|'x'.*\n.*{cause}"):
        echo("array[2] int", value)
