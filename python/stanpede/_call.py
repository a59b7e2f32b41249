"""What the algorithms share: their model, seed, starts and variables, and the way from a run to a result."""

import numbers
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from _stanpede import engine
from stanpede._display import Display
from stanpede._errors import FitWarning, decode
from stanpede._fit import Fit, Notes, Optimum, Table
from stanpede._model import Model
from stanpede._settings import DEFAULTS, checked
from stanpede._values import Path, Values, for_engine

Init: TypeAlias = float | Values | Sequence[Values] | Fit | Optimum
Names: TypeAlias = str | Sequence[str]
Answer = TypeVar("Answer")
Result = TypeVar("Result", Fit, Optimum)


class Call:
    def __init__(
        self,
        model: Model | Path,
        data: Values | None,
        *,
        seed: int | None,
        device: str | None,
        threads: int | None,
        chains: int,
        data_seed: int | None = None,
    ) -> None:
        self.seed = engine.fresh_seed() if seed is None else checked("seed", seed)
        if data_seed is None and isinstance(model, Model):
            data_seed = model._fixed_seed
        self._data_seed = self.seed if data_seed is None else data_seed
        if not isinstance(model, Model):
            model = Model(model, data, device=device or "auto", chains=chains, threads=threads, seed=self._data_seed)
        elif any(given is not None for given in (data, device, threads)):
            raise TypeError("a Model has its data, device and threads already: give them to Model(...)")
        self.model = model._with_seed(self._data_seed)
        self.variables = self.model._variables
        self._settings: dict[str, object] = {
            "seed": self.seed,
            "radius": DEFAULTS["init"],
            "starts": [],
            "earlier": None,
        }
        self._run = engine.Run()
        self._seconds = 0.0
        self._interrupt: KeyboardInterrupt | None = None

    def start_from(self, init: Init | None, count: int) -> None:
        if init is None:
            return
        if isinstance(init, numbers.Real):
            self._settings["radius"] = checked("init", float(init))
            return
        if isinstance(init, Fit):
            self.take_draws(init)
            return
        starts: Sequence[Any] = init if isinstance(init, Sequence) and not isinstance(init, str) else [init]
        if len(starts) not in (1, count):
            raise ValueError(f"init must have one set of values, or {count}, but has {len(starts)}")
        self._settings["starts"] = [for_engine("init", values) for values in starts]

    def take_draws(self, result: Fit | Optimum) -> None:
        self._settings["earlier"] = result._table.held()

    def choose(self, keep: Names | None, drop: Names) -> None:
        known = [variable.name for variable in self.variables]
        kept, dropped = (
            [names] if isinstance(names, str) else names for names in (known if keep is None else keep, drop)
        )
        if unknown := [name for name in (*kept, *dropped) if name not in known]:
            raise ValueError(f"there is no variable {unknown[0]!r} to keep or drop; there are {', '.join(known)}")
        self.variables = [each for each in self.variables if each.name in kept and each.name not in dropped]

    def run(
        self,
        algorithm: Callable[[engine.Model, engine.Run, Mapping[str, object]], Answer],
        title: str,
        progress: bool | None,
        /,
        **settings: object,
    ) -> Answer | None:
        """Gives None if the run was interrupted."""
        settings |= self._settings | {"keep": [variable.name for variable in self.variables]}
        native = self.model._engine
        start = time.perf_counter()
        display = Display(native, self._run, title, progress)
        try:
            return algorithm(native, self._run, settings | {"update": display.update, "has_bar": display.has_bar})
        except KeyboardInterrupt as interrupt:
            self._interrupt = interrupt
            return None
        finally:
            self._seconds = time.perf_counter() - start
            display.close()

    def interruption(self) -> KeyboardInterrupt:
        return self._interrupt or KeyboardInterrupt()

    def result(self, kind: type[Result], *, is_markov: bool = False) -> Result:
        """An interrupt that came before there was anything to give goes on to the caller."""
        table = Table.of(self._run, self.variables)
        if table is None:
            raise self.interruption()
        notes = Notes(self.model._text, self.model._load_seconds, self._seconds)
        device = self.model._engine.device()
        result = kind(table, notes, device, self.seed, self._data_seed, self._interrupt is not None)
        result.warnings = [decode(text) for text in self._run.warnings()]
        draws = table.values.shape[1]
        if result.interrupted:
            result.warnings.insert(
                0, "the run was interrupted" + (f" after {draws} draws a chain" if kind is Fit else "")
            )
        elif is_markov:
            result.warnings[:0] = [decode(text) for text in table.summary[3]]
        for text in result.warnings:
            warnings.warn(text, FitWarning, stacklevel=3)
        return result
