"""What goes wrong, and the checks of arguments."""

import operator
import re
from typing import SupportsIndex

_POSITION = re.compile(r"^(?P<file>.+?):(?P<line>\d+):\d+: ", re.MULTILINE)


class ModelError(Exception):
    """A fault in the program, its data or a file. `file` and `line` give the Stan line, where there is one."""

    __module__ = "stanpede"

    def __init__(self, message: str) -> None:
        super().__init__(message)
        position = _POSITION.search(message)
        self.file: str | None = position["file"] if position else None
        self.line: int | None = int(position["line"]) if position else None


class OutOfMemory(ModelError, MemoryError):
    """Callers catch it as either of its bases."""


class DeviceError(Exception):
    """A device is missing or has failed."""

    __module__ = "stanpede"


class FitWarning(UserWarning):
    """A reason to doubt a fit."""

    __module__ = "stanpede"


def whole_number(name: str, value: SupportsIndex, least: int, most: int = 1_000_000_000) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, but is {value!r}") from None
    if not least <= number <= most:
        raise ValueError(f"{name} must be from {least} to {most}, but is {number}")
    return number


def one_of(name: str, value: str, *choices: str) -> str:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, but is {value!r}")
    return value


def decode(text: bytes) -> str:
    return text.decode(errors="replace")
