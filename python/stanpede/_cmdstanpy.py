"""Points cmdstanpy at stanpede."""

import hashlib
import importlib.metadata
import os
import shutil
import subprocess
from pathlib import Path

from stanpede._errors import ModelError


def use_with_cmdstanpy(folder: str | os.PathLike[str] | None = None) -> Path:
    """Makes cmdstanpy in this process, and in its children, build and run its models on stanpede.

    It lays out a stand-in for CmdStan in `folder`, by default under the user's cache folder, and gives that path.
    An executable that CmdStan built earlier is still used until it is rebuilt: pass `force_compile=True` once.
    """
    command = _command()
    if folder is None:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        # Each installation has its own.
        folder = cache / "stanpede-cmdstan" / hashlib.sha256(os.fsencode(command)).hexdigest()[:12]
    path = Path(folder).absolute()
    done = subprocess.run([command, "cmdstan", path], capture_output=True, text=True, errors="replace", check=False)
    if done.returncode != 0:
        raise ModelError(done.stderr.strip().removeprefix("error: "))
    os.environ["CMDSTAN"] = str(path)  # all that cmdstanpy.set_cmdstan_path does
    return path


def _command() -> Path:
    """The one that came with this package, wherever pip has put it, and else the one on PATH."""
    try:
        files = importlib.metadata.files("stanpede") or []
    except importlib.metadata.PackageNotFoundError:
        files = []
    listed = [Path(file.locate()) for file in files if file.name == "stanpede"]
    beside = Path(__file__).parent.parent / "bin" / "stanpede"  # after pip install --target
    for path in (*listed, beside, Path(shutil.which("stanpede") or beside)):
        if path.is_file():
            return path.resolve()
    raise FileNotFoundError("the stanpede command is missing: install the package again with pip")
