"""What the algorithms give."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from numpy.typing import ArrayLike, NDArray

from stanpede import _engine as engine
from stanpede._arviz import inference_data
from stanpede._errors import FitWarning
from stanpede._settings import checked
from stanpede._values import Path, Reals
from stanpede._variables import Variable, label, shape, split_columns

if TYPE_CHECKING:
    import pandas as pd

_COUNTS = {"treedepth__", "n_leapfrog__", "divergent__", "path__", "converged__"}
_FIGURES = ["mean", "mcse", "sd", "5%", "50%", "95%", "ess_bulk", "ess_tail"]


@dataclass(eq=False)
class Table:
    """A run's draws: chains x draws x columns."""

    layout: engine.Layout
    remarks: engine.Remarks
    variables: list[Variable]
    rows: Reals
    leading: int  # the rows before the draws, such as ADVI's mean
    run: engine.Run | None  # which holds them, unless they were cut or pickled

    @staticmethod
    def of(run: engine.Run, variables: list[Variable]) -> "Table | None":
        """After a stop, chains without a draw are left out, and the others are cut to the shortest."""
        rows = run.rows()
        if rows is None:
            return None
        values, first, counts = rows
        reached = [chain for chain, count in enumerate(counts) if count > 0]
        values = values[:, : first + min((counts[chain] for chain in reached), default=0)]
        remarks = run.remarks()
        if 0 < len(reached) < len(counts):
            values = values[reached]
            remarks = remarks._replace(chains=[remarks.chains[chain] for chain in reached])
        holder = run if len(set(counts)) == 1 and values.shape == rows[0].shape else None
        return Table(run.layout(), remarks, variables, values, first, holder)

    @property
    def values(self) -> Reals:
        return self.rows[:, self.leading :]

    def __getstate__(self) -> dict[str, object]:
        return {field.name: getattr(self, field.name) for field in fields(self)} | {"run": None}

    @cached_property
    def parts(self) -> dict[str, tuple[Variable, Reals]]:
        own = [
            Variable(name, "algorithm", "int" if name in _COUNTS else "real", [], 1, [])
            for name in self.layout.columns[: self.layout.own_columns]
        ]
        return {part[0].name: part for part in split_columns(own + self.variables, self.values)}

    def held(self) -> engine.Run:
        if self.run is None:
            self.run = engine.Run()
            self.run.restore(self.rows, self.leading, self.layout, self.remarks)
        return self.run

    @cached_property
    def summary(self) -> engine.Summary:
        return self.held().summarize()


class _Variables(Mapping[str, NDArray[Any]]):
    """The model's variables by name. The algorithm's own columns, such as "lp__", can be looked up too."""

    device: str
    """The device's id, such as "cuda:0"."""
    seed: int | None
    """The seed that repeats this result. Only draws that another program made have none."""
    interrupted: bool
    """Whether Ctrl-C ended the run early."""
    warnings: list[str]
    """The reasons to doubt the result."""

    def __init__(
        self, table: Table, device: str, seed: int | None, data_seed: int | None, observed: Mapping[str, NDArray[Any]]
    ) -> None:
        self._table = table
        self._observed = observed
        self.device = device
        self.seed = seed
        self._data_seed = data_seed
        self.interrupted = False
        self.warnings = []

    def _warn(self, texts: list[str], stacklevel: int) -> None:
        self.warnings = texts
        for text in texts:
            warnings.warn(text, FitWarning, stacklevel=stacklevel)

    def save(self, folder: Path, *, format: Literal["csv", "arrow"] = "csv", overwrite: bool = False) -> None:
        """Writes the folder that the command would have, for `stanpede.load`. It has neither data nor a checkpoint.

        A folder that holds draws is refused, unless `overwrite` is set.
        """
        self._table.held().save(folder, {"format": checked("format", format), "overwrite": bool(overwrite)})

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._table.parts:
            raise KeyError(f"there is no {name!r}; there are {', '.join(self._table.parts)}")
        return shape(*self._table.parts[name])

    def __iter__(self) -> Iterator[str]:
        return (variable.name for variable in self._table.variables)

    def __len__(self) -> int:
        return len(self._table.variables)

    # A mapping's own comparison would ask NumPy for the truth of an array.
    __eq__ = object.__eq__
    __hash__ = object.__hash__


class Optimum(_Variables):
    """A mode. `optimum["beta"]` has the variable's own shape, and `optimum["lp__"]` is the log density."""

    __module__ = "stanpede"

    converged: bool
    """Whether the optimizer met one of its tolerances."""

    def __getitem__(self, name: str) -> NDArray[Any]:
        return super().__getitem__(name)[0, -1, ...]

    def __repr__(self) -> str:
        return f"<stanpede.Optimum of {', '.join(self)}; {'' if self.converged else 'not '}converged>"


class Fit(_Variables):
    """Draws. `fit["beta"]` is an array shaped (chain, draw, ...). An approximation has one chain."""

    __module__ = "stanpede"

    @property
    def precision(self) -> str:
        """What the draws used: "mixed" if their trajectories ran in float32, and otherwise "float64"."""
        return str(self._table.held().describe()["precision"])

    def summary(self, *names: str | Sequence[str]) -> "pd.DataFrame":
        """A row for each element, with its mean, quantiles and diagnostics. Indexes count from 1, as in Stan.

        `names` choose variables or elements, in that order: `summary("mu", "beta[1]")`.
        """
        import pandas as pd

        rows, figures, nested, _ = self._table.summary
        columns = [*_FIGURES, "nested_r_hat" if nested else "r_hat"]
        table = pd.DataFrame(figures, index=[label(row) for row in rows], columns=columns, copy=True)
        wanted = [name for each in names for name in ([each] if isinstance(each, str) else each)]
        return table.loc[[row for name in wanted for row in self._rows_of(name, table.index)]] if names else table

    def _rows_of(self, name: str, labels: Iterable[str]) -> list[str]:
        stem = name.replace(" ", "")
        rows = [row for row in labels if row == stem or row.startswith((f"{stem}[", f"{stem}."))]
        if not rows and name not in list(self):
            raise KeyError(f"the summary has no {name!r}; the variables are {', '.join(self)}")
        return rows

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each draw, indexed by chain and draw, and a column for each element."""
        import pandas as pd

        chains, draws, columns = self._table.values.shape
        return pd.DataFrame(
            self._table.values.reshape(chains * draws, columns),
            index=pd.MultiIndex.from_product([range(chains), range(draws)], names=["chain", "draw"]),
            columns=[label(name) for name in self._table.layout.columns],
            copy=True,
        )

    def to_arviz(
        self,
        *,
        log_likelihood: str | Sequence[str] | Mapping[str, str] | None = None,
        posterior_predictive: str | Sequence[str] | Mapping[str, str] = (),
        observed_data: Mapping[str, ArrayLike] | None = None,
        dims: Mapping[str, Sequence[str]] | None = None,
        coords: Mapping[str, Any] | None = None,
    ) -> Any:
        """The draws, the sampler's statistics and the observed data, for ArviZ.

        Args:
            log_likelihood: Variables for that group, which `arviz.loo` needs. A dictionary renames them:
                {"y": "log_lik"}. The default is `log_lik`, if there is one.
            posterior_predictive: Likewise, without a default.
            observed_data: By default, the data that the program gives a distribution. A loaded fit has none.
            dims: Names for a variable's own axes, such as {"beta": ["predictor"]}.
            coords: Labels along such an axis, such as {"predictor": ["age", "dose"]}.
        """
        if log_likelihood is None:
            log_likelihood = [name for name in self if name == "log_lik"]
        groups = {"log_likelihood": log_likelihood, "posterior_predictive": posterior_predictive}
        own = self._table.layout.columns[: self._table.layout.own_columns]
        observed = self._observed if observed_data is None else observed_data
        found = inference_data(self, own, groups, observed, dims or {}, coords or {})
        if self.seed is not None and hasattr(found, "posterior"):  # for `generate`
            found.posterior.attrs.update(stanpede_seed=self.seed, stanpede_data_seed=self._data_seed)
        return found

    def report(self, path: Path) -> None:
        """Writes one self-contained HTML page: a verdict on the fit, its summary, and plots.

        It replaces an earlier report, and no other file.
        """
        self._table.held().report(path)

    def __repr__(self) -> str:
        chains, draws, _ = self._table.values.shape
        return f"<stanpede.Fit of {', '.join(self)}; {chains} x {draws} draws on {self.device}>"
