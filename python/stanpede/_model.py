"""A Stan program with its data."""

import copy
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from _stanpede import engine
from stanpede._errors import ModelError, decode
from stanpede._settings import DEFAULTS, checked
from stanpede._values import Path, Reals, Values, for_engine
from stanpede._variables import Variable, shape, split_columns


def _read_again(file: Path) -> bytes:
    """For the report. A pipe has nothing more to give."""
    if not os.path.isfile(file):
        return b""
    with open(file, "rb") as opened:
        return opened.read()


class Model:
    """A Stan program with its data, compiled once for any number of fits and gradients.

    Args:
        file: The program's path.
        data: A dictionary of numbers, lists, NumPy arrays or pandas columns, or the path of a JSON or R dump file.
        code: The program's text, in place of `file`.
        include_paths: A folder, or several, to search for `#include` after the program's own.
        device: "auto", "cpu", "cuda[:N]" or "opencl[:PLATFORM:DEVICE]".
        chains: How many points will be evaluated together, for the choice of device.
        threads: The most threads to use. The default is all usable cores.
        seed: Fixes the random numbers in transformed data for every fit. By default each fit takes its own seed for
            them, and this object's methods take 0.
    """

    __module__ = "stanpede"

    def __init__(
        self,
        file: Path | None = None,
        data: Values | None = None,
        *,
        code: str | None = None,
        include_paths: Path | Sequence[Path] = (),
        device: str = "auto",
        chains: int = DEFAULTS["chains"],
        threads: int | None = None,
        seed: int | None = None,
    ) -> None:
        if (file is None) == (code is None):
            raise TypeError("give either a file or code=...")
        if isinstance(file, str) and "{" in file and ("\n" in file or not os.path.exists(file)):
            raise ValueError("the file's name looks like a Stan program: give its text as Model(code=...)")
        self._chains = checked("chains", chains)
        self._threads = engine.available_cores() if threads is None else checked("threads", threads)
        folders = [include_paths] if isinstance(include_paths, (str, bytes, os.PathLike)) else include_paths
        self._fixed_seed = None if seed is None else checked("seed", seed)
        start = time.perf_counter()
        native = engine.Model(
            b"<code>" if file is None else os.fsencode(file),
            code,
            [os.fsencode(folder) for folder in folders],
            None if data is None else for_engine("data", data),
            device,
            self._fixed_seed or 0,
            self._chains,
            self._threads,
        )
        self._load_seconds = time.perf_counter() - start
        self._text = (code or "").encode() if file is None else _read_again(file)
        self._adopt(native)

    def _adopt(self, native: engine.Model) -> None:
        self._engine = native
        self._variables = [Variable.from_engine(fields) for fields in self._engine.variables()]
        self._densities: dict[tuple[bool, bool], engine.Density] = {}
        self._show_printed()

    @property
    def dimension(self) -> int:
        """The length of an unconstrained point."""
        return self._engine.dimension()

    def log_density_gradient(
        self, points: ArrayLike, *, jacobian: bool = True, propto: bool = True
    ) -> tuple[Any, Reals]:
        """The log density and its gradient, at one unconstrained point or at each of an array's rows.

        `propto` drops the constants of `~` and `_lupdf` terms. If the program rejects a single point, this raises
        ModelError. In a batch such a point has a log density of -inf, and NaN for its gradient.
        """
        rows, outer = self._rows(points)
        density = self._density(jacobian, propto)
        with self._printing():
            log_densities, gradients = density.evaluate(rows)
            if outer:
                return log_densities.reshape(outer), gradients.reshape(*outer, self.dimension)
            if log_densities[0] == -np.inf and (reason := density.explain_rejection(rows[0])):
                raise ModelError(decode(reason))
        return float(log_densities[0]), gradients[0]

    def log_density_hessian(
        self, points: ArrayLike, *, jacobian: bool = True, propto: bool = True
    ) -> tuple[Any, Reals, Reals]:
        """What `log_density_gradient` gives, and the exact matrix of second derivatives at each point."""
        log_densities, gradients = self.log_density_gradient(points, jacobian=jacobian, propto=propto)
        rows, outer = self._rows(points)
        hessians = self._density(jacobian, propto).hessians(rows)
        hessians[~np.isfinite(np.ravel(log_densities))] = np.nan
        return log_densities, gradients, hessians.reshape(*outer, self.dimension, self.dimension)

    def log_density_hessian_vector_product(
        self, points: ArrayLike, vectors: ArrayLike, *, jacobian: bool = True, propto: bool = True
    ) -> tuple[Any, Reals]:
        """The log density, and its Hessian times a vector, at the cost of a few gradients and without the matrix.

        The points and the vectors broadcast against each other, so one point may take many vectors in a batch.
        """
        log_densities, _ = self.log_density_gradient(points, jacobian=jacobian, propto=propto)
        if np.shape(vectors)[-1:] != (self.dimension,):
            raise ValueError(f"a vector has {self.dimension} values, but the shape is {np.shape(vectors)}")
        each_point, each_vector = np.broadcast_arrays(points, vectors)
        rows, outer = self._rows(each_point)
        products = self._density(jacobian, propto).hessian_products(rows, self._rows(each_vector)[0])
        products[~np.isfinite(np.broadcast_to(log_densities, outer).ravel())] = np.nan
        return log_densities, products.reshape(*outer, self.dimension)

    def constrain(self, points: ArrayLike) -> dict[str, NDArray[Any]]:
        """The parameters and transformed parameters, at one unconstrained point or at each of an array's rows."""
        rows, outer = self._rows(points)
        with self._printing():
            values = self._engine.constrain(rows)
        variables = [variable for variable in self._variables if variable.block != "generated quantities"]
        parts = split_columns(variables, values.reshape(*outer, values.shape[-1]))
        return {variable.name: shape(variable, columns) for variable, columns in parts}

    def unconstrain(self, values: Values) -> Reals:
        """The unconstrained point for a value of each parameter. Other names are ignored."""
        return self._engine.unconstrain(for_engine("values", values))

    def explain(self, *, measure: bool = False) -> str:
        """What runs where, and why. `measure` adds the time of each kernel."""
        with self._printing():
            return decode(self._engine.explain(self._chains, bool(measure)))

    def _density(self, jacobian: bool, propto: bool) -> engine.Density:
        form = (bool(jacobian), bool(propto))
        if form not in self._densities:
            self._densities[form] = engine.Density(self._engine, *form)
        return self._densities[form]

    def _with_seed(self, seed: int) -> "Model":
        """This program and its data, with that seed for the transformed data. Even the sizes may depend on it."""
        if seed == (self._fixed_seed or 0) or not self._engine.depends_on_seed():
            return self
        seeded = copy.copy(self)
        seeded._fixed_seed = seed
        seeded._adopt(self._engine.with_seed(seed))
        return seeded

    def _rows(self, points: ArrayLike) -> tuple[Reals, tuple[int, ...]]:
        array = np.asarray(points, dtype=np.float64, order="C")
        if array.shape[-1:] != (self.dimension,):
            raise ValueError(f"a point has {self.dimension} unconstrained values, but the shape is {array.shape}")
        outer = array.shape[:-1]
        return array.reshape(int(np.prod(outer)) if outer else 1, self.dimension), outer

    def _show_printed(self) -> None:
        if text := self._engine.take_printed():
            sys.stderr.write(decode(text))

    @contextmanager
    def _printing(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._show_printed()
