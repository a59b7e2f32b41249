"""Loads the C library: the one that came with the package, unless STANPEDE_LIBRARY names another."""

import ctypes
import os
import sys

_own = os.path.join(os.path.dirname(__file__), "stanpede.dll" if sys.platform == "win32" else "libstanpede.so")
library = ctypes.CDLL(os.environ.get("STANPEDE_LIBRARY") or _own)
