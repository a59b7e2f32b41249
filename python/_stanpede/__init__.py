"""The engine and the command. They are apart from `stanpede` so that the command need not import NumPy."""

import os

from _stanpede import engine

__all__ = ["engine"]

# The engine keeps its own OpenBLAS to one thread through this variable. NumPy's must not inherit that.
_THREADS = "OPENBLAS_NUM_THREADS"
if _THREADS in os.environ:
    os.putenv(_THREADS, os.environ[_THREADS])
else:
    os.unsetenv(_THREADS)
