"""Fills in the rows of the library's tables that have no outcome, or compares the others with CmdStan."""

import argparse
import math
from pathlib import Path

import cmdstan
import precise
import tables


def fill(rows: list[tables.Row]) -> None:
    for row in rows:
        if row.source == "mpmath":
            tables.write(row, precise.outcome(row))
    asked = [row for row in rows if row.source == "cmdstan"]
    for row, outcome in zip(asked, cmdstan.outcomes(asked), strict=True):
        tables.write(row, outcome)


def agree(wanted: str, given: str, tolerance: float) -> bool:
    def close(a: str, b: str) -> bool:
        try:
            return a in (b, "?") or math.isclose(float(a), float(b), rel_tol=tolerance, abs_tol=1e-14)
        except ValueError:
            return False

    return len(given.split()) >= len(wanted.split()) and all(map(close, wanted.split(), given.split()))


def compare(rows: list[tables.Row]) -> None:
    for row, outcome in zip(rows, cmdstan.outcomes(rows), strict=True):
        if not agree(";".join((row.outcome or "").split(";")[:2]), outcome, max(row.tolerance, 1e-8)):
            print(f"{row.written} -> {row.outcome}\n  CmdStan: {outcome}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compare", action="store_true", help="list the rows on which CmdStan disagrees")
    parser.add_argument("tables", nargs="+", type=Path)
    arguments = parser.parse_args()
    rows = [row for table in arguments.tables for row in tables.read(table) if not row.is_random()]
    if arguments.compare:
        compare([row for row in rows if row.outcome is not None])
    else:
        fill([row for row in rows if row.outcome is None])


if __name__ == "__main__":
    main()
