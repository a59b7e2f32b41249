"""The declarations of stanpede.h, and the way in which a call fails or is interrupted."""

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any

from _stanpede.library import library
from stanpede._errors import DeviceError, ModelError, OutOfMemory, decode

PARAMETERS, TRANSFORMED_PARAMETERS = 1, 2
JACOBIAN, DROP_CONSTANTS = 1, 2


class Array(ctypes.Structure):
    _fields_ = (("rank", c_int), ("dims", POINTER(c_int)), ("values", c_void_p))


class Entry(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("array", Array), ("fault", c_char_p))


class Random(ctypes.Structure):
    _fields_ = (("seed", c_uint64), ("position", c_uint64))


class Progress(ctypes.Structure):
    _fields_ = (("steps", c_int64), ("total_steps", c_int64), ("in_warmup", c_int))


class Doubt(ctypes.Structure):
    """A stanpede_warning."""

    _fields_ = (("trust", c_int), ("finding", c_char_p), ("meaning", c_char_p), ("advice", c_char_p))


class Chain(ctypes.Structure):
    _fields_ = (
        ("warmup_rows", c_int),
        ("draws", c_int),
        ("warmup_seconds", c_double),
        ("sampling_seconds", c_double),
        ("step_size", c_double),
        ("inverse_metric", c_void_p),
        ("inverse_metric_size", c_size_t),
        ("transitions", c_int64),
        ("divergences", c_int64),
        ("at_max_depth", c_int64),
        ("energy_fraction", c_double),
    )


class Table(ctypes.Structure):
    _fields_ = (
        ("column_count", c_size_t),
        ("own_columns", c_size_t),
        ("columns", POINTER(c_char_p)),
        ("chain_count", c_int),
        ("warmup_rows", c_int),
        ("draws", c_int),
        ("values", c_void_p),
        ("chains", POINTER(Chain)),
        ("start_groups", c_int),
        ("max_depth", c_int),
        ("converged", c_int),
        ("comments", c_char_p),
        ("warning_count", c_size_t),
        ("warnings", POINTER(Doubt)),
        ("notes", c_char_p),
    )


_Watcher = ctypes.CFUNCTYPE(c_int, c_void_p)


def _declare(name: str, *arguments: Any, gives: Any = c_int) -> Any:
    function = library[f"stanpede_{name}"]
    function.argtypes, function.restype = arguments, gives
    return function


_P, _TEXT = c_void_p, c_char_p
_message = _declare("message", gives=_TEXT)
_watch = _declare("watch", _P, _P, gives=None)
version = _declare("version", gives=_TEXT)
available_cores = _declare("available_cores")
fresh_seed = _declare("fresh_seed", _P)
settings = _declare("settings", _P)
values_new = _declare("values_new", _TEXT, _P, c_size_t, _P)
values_read = _declare("values_read", _TEXT, _P)
values_merge = _declare("values_merge", _P, _P)
values_declared = _declare("values_declared", _P, _P, _P)
values_names = _declare("values_names", _P, _P)
values_get = _declare("values_get", _P, _TEXT, _P)
values_free = _declare("values_free", _P, gives=None)
program_new = _declare("program_new", _TEXT, _TEXT, _P, _P)
program_pack = _declare("program_pack", _P, _P)
program_unpack = _declare("program_unpack", _TEXT, _P)
program_free = _declare("program_free", _P, gives=None)
program_describe = _declare("program_describe", _P, _P)
printed = _declare("printed", _P, gives=_TEXT)
call_function = _declare("call", _P, c_size_t, _P, c_size_t, _P, _P, _P)
model_new = _declare("model_new", _P, _P, _P, _P)
model_free = _declare("model_free", _P, gives=None)
model_dimension = _declare("model_dimension", _P)
model_device = _declare("model_device", _P, gives=_TEXT)
model_describe = _declare("model_describe", _P, _P)
model_column_count = _declare("model_column_count", _P, c_int)
model_columns = _declare("model_columns", _P, c_int, _P)
model_explain = _declare("model_explain", _P, c_int, _P)
log_density = _declare("log_density", _P, c_int, c_size_t, _P, _P, _P)
check_point = _declare("check_point", _P, c_int, _P)
hessians = _declare("hessians", _P, c_int, c_size_t, _P, _P)
hessian_products = _declare("hessian_products", _P, c_int, c_size_t, _P, _P, _P)
constrain = _declare("constrain", _P, c_int, c_size_t, _P, _P, _P)
unconstrain_values = _declare("unconstrain_values", _P, _P, _P)
run_new = _declare("run_new", _P)
run_free = _declare("run_free", _P, gives=None)
fit = _declare("fit", _P, _P, _TEXT, _P, _P, _P)
recall = _declare("recall", _TEXT, _P)
run_progress = _declare("run_progress", _P, gives=Progress)
run_table = _declare("run_table", _P, gives=POINTER(Table))
run_restore = _declare("run_restore", _P, _P)
run_load = _declare("run_load", _P, _P)
run_save = _declare("run_save", _P, _TEXT, _P)
run_describe = _declare("run_describe", _P, _P)
run_summarize = _declare("run_summarize", _P, _P)
run_report = _declare("run_report", _P, _TEXT, _TEXT, c_double, c_double)

_INTERRUPTED = 5
_ERRORS = {1: ModelError, 2: ValueError, 3: DeviceError, 4: OutOfMemory, _INTERRUPTED: InterruptedError}


class _Watch:
    """One thread's watcher. It lets Python's signal handlers run, and keeps what they raise for later."""

    def __init__(self) -> None:
        self.update: Callable[[], None] | None = None
        self.raised: list[BaseException] = []
        self._looks = self._look()
        next(self._looks)
        self._watcher = _Watcher(self._looks.send)
        self.install()

    def install(self) -> None:
        """Only the main thread gets signals, so the others need watching only for a display."""
        is_needed = self.update is not None or threading.current_thread() is threading.main_thread()
        _watch(self._watcher if is_needed else None, None)

    def _look(self) -> Generator[int, object, None]:
        """A function would meet a pending signal before its `try`, and ctypes would drop the exception."""
        stops = 0
        while True:
            try:
                while True:
                    yield stops
                    stops = 0
                    ctypes.pythonapi.PyErr_CheckSignals()
                    if self.update is not None:
                        self.update()
            except GeneratorExit:
                return
            except BaseException as error:  # noqa: BLE001 (`call` raises it)
                self.raised.append(error)
                stops = 1


class _Threads(threading.local):
    def __init__(self) -> None:
        self.watch = _Watch()


_own = _Threads()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=lambda: _own.watch.install())  # any thread may become the main one


def call(function: Callable[..., int], *arguments: object) -> None:
    """Calls a function that gives a status, and raises its failure, or what interrupted it."""
    watch = _own.watch
    status = function(*arguments)
    if watch.raised:
        error, watch.raised = watch.raised[0], []
        if status == _INTERRUPTED and watch.update is not None:
            sys.stderr.write(decode(_message()))
        raise error
    if status != 0:
        raise _ERRORS.get(status, RuntimeError)(decode(_message()))


def text(function: Callable[..., int], *arguments: object) -> str:
    """For a function whose last argument takes a text."""
    return decode(raw_text(function, *arguments))


def raw_text(function: Callable[..., int], *arguments: object) -> bytes:
    place = c_char_p()
    call(function, *arguments, ctypes.byref(place))
    return place.value or b""


@contextmanager
def showing(update: Callable[[], None]) -> Iterator[None]:
    """While the library works, it calls `update` ten times a second."""
    watch = _own.watch
    outer, watch.update = watch.update, update
    watch.install()
    try:
        yield
    finally:
        watch.update = outer
        watch.install()


class Handle:
    """Owns what a function makes through its last argument. It can be passed to the library as it is."""

    def __init__(self, free: Callable[[object], None], make: Callable[..., int], *arguments: object) -> None:
        self._free = free
        self._as_parameter_ = c_void_p()
        call(make, *arguments, ctypes.byref(self._as_parameter_))

    def __del__(self) -> None:
        self._free(self._as_parameter_)


def string(word: str | bytes | os.PathLike[str]) -> bytes:
    """C would take a zero for the end, and silently go on with what comes before it."""
    encoded = os.fsencode(word)
    if b"\0" in encoded:
        raise ValueError("embedded null byte")
    return encoded


def strings(words: Iterable[str | bytes | os.PathLike[str]]) -> "ctypes.Array[c_char_p]":
    """A list that ends with NULL."""
    encoded = [string(word) for word in words]
    return (c_char_p * (len(encoded) + 1))(*encoded)


def handles(owners: list[Handle]) -> "ctypes.Array[c_void_p]":
    """Likewise."""
    return (c_void_p * (len(owners) + 1))(*(owner._as_parameter_ for owner in owners))
