"""Runs the `stanpede` command."""

import importlib.metadata
import shutil
import subprocess
import sys
from pathlib import Path

import _stanpede
from stanpede._errors import ModelError


def run_command(*words: str | Path) -> None:
    command = [command_path(), *words]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False)
    if done.returncode != 0:
        raise ModelError(done.stderr.strip().removeprefix("error: "))


def command_path() -> Path:
    """The one that came with this package, wherever pip has put it, and else the one on PATH."""
    if sys.platform == "win32":
        return Path(_stanpede.__file__).with_name("stanpede.exe")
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
