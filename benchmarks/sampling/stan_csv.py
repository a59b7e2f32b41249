"""Reads the columns of a Stan CSV file."""

import csv
from pathlib import Path


def read_columns(path: Path, prefixes: tuple[str, ...]) -> dict[str, list[float]]:
    """Those whose names begin with one of the prefixes."""
    with path.open() as lines:
        names, *rows = csv.reader(line for line in lines if not line.startswith("#"))
    return {name: [float(row[k]) for row in rows] for k, name in enumerate(names) if name.startswith(prefixes)}
