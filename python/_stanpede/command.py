"""The `stanpede` command."""

import os
import signal
import sys

from _stanpede import engine


def main() -> int:
    # Python's own handling would hide these from the engine.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    words = [os.path.realpath(sys.argv[0]), *sys.argv[1:]]
    return engine.run_command([os.fsencode(word) for word in words])
