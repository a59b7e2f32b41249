"""Runs an algorithm on a thread of its own, while this one shows progress and listens for Ctrl-C."""

import importlib.util
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from _stanpede import engine
from stanpede._errors import decode

Result = TypeVar("Result")

_SECONDS_BETWEEN_LOOKS = 0.1


def watch(
    work: Callable[[], Result], model: engine.Model, run: engine.Run, title: str, progress: bool | None
) -> tuple[Result, KeyboardInterrupt | None]:
    """Gives the work's result, and the interrupt that stopped it early, if any."""
    outcome: Future[Result] = Future()

    def settle() -> None:
        try:
            outcome.set_result(work())
        except BaseException as failure:  # noqa: BLE001 - raised again on the watching thread
            outcome.set_exception(failure)

    display = _Display(model, run, title, progress)
    interrupt = None
    try:
        threading.Thread(target=settle, name="stanpede").start()
        while not wait([outcome], _SECONDS_BETWEEN_LOOKS).done:
            display.update()
    except KeyboardInterrupt as caught:
        interrupt = caught
    finally:
        run.stop()
        wait([outcome])
        display.close()
    return outcome.result(), interrupt


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class _Display:
    def __init__(self, model: engine.Model, run: engine.Run, title: str, progress: bool | None) -> None:
        self._model = model
        self._run = run
        self._title = title
        self._bar: Any = None
        if progress is None:
            progress = _in_notebook() or (sys.stderr is not None and sys.stderr.isatty())
        if progress:
            has_widgets = _in_notebook() and importlib.util.find_spec("ipywidgets") is not None
            tqdm = importlib.import_module("tqdm.notebook" if has_widgets else "tqdm").tqdm
            self._bar = tqdm(desc="Compiling", dynamic_ncols=not has_widgets)

    def update(self) -> None:
        if text := decode(self._model.take_printed()):
            if self._bar is None:
                sys.stderr.write(text)
            else:
                self._bar.write(text, file=sys.stderr, end="")
        steps, total, in_warmup = self._run.progress()
        if self._bar is None or steps == total == 0:
            return
        if total > 0 and self._bar.total is None:
            self._bar.reset(total)
        title = "Warming up" if in_warmup else self._title
        self._bar.set_description(f"{title} on {self._model.device()}", refresh=False)
        self._bar.update(steps - self._bar.n)

    def close(self) -> None:
        self.update()
        if self._bar is not None:
            self._bar.close()
