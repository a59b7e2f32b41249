"""Reads and writes the tables that ../README.md describes."""

import itertools
import math
import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

PARAMETER = re.compile(r"-?(?<![\w.])(?:\d+\.\d+(?:e[-+]?\d+)?|inf\b|nan\b)")
LINE_WIDTH = 140


@dataclass
class Row:
    table: Path
    entry: int  # its place among the table's entries
    written: str
    expression: str  # with the names of `let` replaced
    outcome: str | None
    source: str
    tolerance: float
    order: int  # of the highest derivative to fill in

    def is_random(self) -> bool:
        return (self.outcome or "").startswith(("cdf ", "log mass "))

    def code_and_point(self) -> tuple[str, list[float]]:
        """The expression with p[1], p[2], ... for its parameters, and their values."""
        point: list[float] = []

        def name(number: re.Match[str]) -> str:
            point.append(float(number[0]))
            return f"p[{len(point)}]"

        hidden = replace_marked(every_choice(self.expression), "data", lambda text: text.replace(".", "@"))
        return PARAMETER.sub(name, hidden).replace("@", "."), point


def replace_marked(text: str, mark: str, replacement: Callable[[str], str]) -> str:
    """Replaces each `mark(...)`, given what lies between its brackets."""
    while found := re.search(rf"\b{mark}\(", text):
        end, depth = found.end(), 1
        while depth:
            depth += {"(": 1, ")": -1}.get(text[end], 0)
            end += 1
        text = text[: found.start()] + replacement(text[found.end() : end - 1]) + text[end:]
    return text


def every_choice(text: str) -> str:
    def chosen(forms: Sequence[str]) -> str:
        remaining = iter(forms)
        return replace_marked(text, "either", lambda part: next(remaining).format(part))

    count = text.count("either(")
    choices = [chosen(forms) for forms in itertools.product(("data({})", "{}"), repeat=count)]
    return "{" + ", ".join(choices) + "}" if count else text


def entries_of(table: Path) -> list[str]:
    """The table's lines, each with those that continue it."""
    return re.split(r"\n(?! )", table.read_text().rstrip("\n"))


def read(table: Path) -> list[Row]:
    rows: list[Row] = []
    names: dict[str, str] = {}
    source, tolerance, order = "cmdstan", 1e-10, 1

    def expanded(text: str) -> str:
        return re.sub(r"\b[A-Za-z]\w*", lambda word: names.get(word[0], word[0]), text)

    for index, entry in enumerate(entries_of(table)):
        line = " ".join(entry.split())
        word, _, rest = line.partition(" ")
        if word == "from":
            source, _, highest = rest.partition(" to order ")
            order = int(highest or 1)
        elif word == "within":
            tolerance = float(rest)
        elif word == "let":
            name, _, text = rest.partition(" = ")
            names[name] = expanded(text)
        elif line and word != "checked" and not line.startswith("#"):
            written, arrow, outcome = (part.strip() for part in line.partition("->"))
            given = outcome if arrow else None
            rows.append(Row(table, index, written, expanded(written), given, source, tolerance, order))
    return rows


def write(row: Row, outcome: str) -> None:
    entries = entries_of(row.table)
    entries[row.entry] = textwrap.fill(
        f"{row.written} -> {outcome}",
        LINE_WIDTH,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    row.table.write_text("\n".join(entries) + "\n")


def format_outcome(row: Row, values: Sequence[float], gradient: Sequence[float]) -> str:
    text = " ".join(f"{x + 0.0:.12g}" for x in values)
    if "either(" in row.expression or not all(map(math.isfinite, values)) or not any(map(math.isfinite, gradient)):
        return text
    return text + format_derivatives(gradient)


def format_derivatives(derivatives: Sequence[float]) -> str:
    return " ; " + " ".join(f"{x + 0.0:.12g}" if math.isfinite(x) else "?" for x in derivatives)
