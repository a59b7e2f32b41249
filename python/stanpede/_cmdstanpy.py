"""Points cmdstanpy at stanpede."""

import hashlib
import os
from pathlib import Path

from stanpede._command import command_path, run_command


def use_with_cmdstanpy(folder: str | os.PathLike[str] | None = None) -> Path:
    """Makes cmdstanpy in this process, and in its children, build and run its models on stanpede.

    It lays out a stand-in for CmdStan in `folder`, by default under the user's cache folder, and gives that path.
    An executable that CmdStan built earlier is still used until it is rebuilt: pass `force_compile=True` once.
    """
    if folder is None:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".cache")
        # Each installation has its own.
        folder = cache / "stanpede-cmdstan" / hashlib.sha256(os.fsencode(command_path())).hexdigest()[:12]
    path = Path(folder).absolute()
    run_command("cmdstan", path)
    os.environ["CMDSTAN"] = str(path)  # all that cmdstanpy.set_cmdstan_path does
    return path
