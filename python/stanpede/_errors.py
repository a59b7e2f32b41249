"""What goes wrong."""

import re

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


def decode(text: bytes) -> str:
    return text.decode(errors="replace")
