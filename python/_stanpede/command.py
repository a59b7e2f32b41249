"""The `stanpede` command."""

import ctypes
import os
import signal
import sys

from _stanpede.library import library


def main() -> int:
    # Python's own handling would hide these from the engine.
    if sys.platform != "win32":
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    words = [os.fsencode(word) for word in (os.path.realpath(sys.argv[0]), *sys.argv[1:])]
    return int(library.stanpede_main(len(words), (ctypes.c_char_p * (len(words) + 1))(*words), words[0]))
