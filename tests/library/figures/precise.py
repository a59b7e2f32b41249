"""Works out a row's outcome with mpmath, from the definitions in exact/."""

import math
import runpy
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from mpmath import mp, mpf
from tables import Row, format_derivatives, format_outcome

Function = Callable[[list[mpf]], list[mpf]]


@cache
def definitions() -> dict[str, Any]:
    names: dict[str, Any] = {}
    for path in sorted(Path(__file__).with_name("exact").glob("*.py")):
        names |= runpy.run_path(str(path))["FUNCTIONS"]
    return names


def flat(value: Any) -> list[mpf]:
    return [x for part in value for x in flat(part)] if isinstance(value, list) else [mpf(value)]


def slope(function: Function, point: list[mpf], k: int) -> float:
    """NaN where the two sides disagree, or one lies outside the domain."""

    def total(step: mpf) -> mpf:
        moved = [x + step if i == k else x for i, x in enumerate(point)]
        return mp.fsum(value / i for i, value in enumerate(function(moved), 1))

    if not mp.isfinite(point[k]):
        return math.nan
    step = (abs(point[k]) or 1) * mpf(10) ** (-mp.dps // 2)
    try:
        middle = total(mpf(0))
        ahead, behind = float((total(step) - middle) / step), float((middle - total(-step)) / step)
    except (ArithmeticError, TypeError, ValueError):
        return math.nan
    if math.isclose(ahead, behind, rel_tol=1e-13):
        return ahead
    return 0.0 if max(abs(ahead), abs(behind)) < 1e20 * step and mp.dps > 200 else math.nan


def higher_derivatives(function: Function, numbers: list[float], gradient: list[float], order: int) -> list[float]:
    """The gradient's derivative along (1, 1/2, 1/3, ...), taken order - 1 times, by central differences."""
    moves = [math.isfinite(x) and math.isfinite(by) for x, by in zip(numbers, gradient, strict=True)]
    least = min([1.0] + [abs(x) for x in numbers if x and math.isfinite(x)])

    def by(k: int, step: mpf) -> float:
        total = mpf(0)
        for along, weight in {2: [(1, 0.5), (-1, -0.5)], 3: [(1, 1), (0, -2), (-1, 1)]}[order]:
            for side in (1, -1):
                point = [x + moves[i] * along * step / (i + 1) + (i == k) * side * step for i, x in enumerate(numbers)]
                total += weight * side * mp.fsum(value / i for i, value in enumerate(function(point), 1))
        return float(total / (2 * step**order))

    earlier: list[float] = []
    for digits in (22, 34, 100):
        mp.dps = 4 * digits - 3 * int(math.log10(least))
        step = least * mpf(10) ** -digits
        found = [by(k, step) if moves[k] else math.nan for k in range(len(numbers))]
        # What shrinks with the step is zero.
        pairs = zip(found, earlier or found, strict=True)
        found = [0.0 if abs(x) < 1e-10 * (abs(old) or 1e-10) else x for x, old in pairs]
        if earlier and all(x == 0 or f"{x:.13g}" == f"{old:.13g}" for x, old in zip(found, earlier, strict=True)):
            return found
        earlier = found
    raise ArithmeticError(f"the derivatives of order {order} do not settle at {numbers}")


def outcome(row: Row) -> str:
    code, numbers = row.code_and_point()
    python = compile(code.translate(str.maketrans("|{}", ",[]", "'")), row.written, "eval")

    def function(point: list[mpf]) -> list[mpf]:
        return flat(eval(python, {**definitions(), "p": [None, *point]}))

    # Zeros and NaNs may come of cancellation, so a repeat does not settle them.
    earlier: list[str] = []
    for mp.dps in (40, 60, 120, 400):
        point = [mpf(x) for x in numbers]
        values = [float(x) for x in function(point)]
        finite = all(map(math.isfinite, values)) or mp.dps < 400
        gradient = [slope(function, point, k) for k in range(len(point))] if finite else []
        figures = [f"{x:.13g}" for x in values + gradient]
        if figures == earlier and all(values) and any(gradient) and all(map(math.isfinite, values + gradient)):
            break
        earlier = figures
    higher = [higher_derivatives(function, numbers, gradient, order) for order in range(2, row.order + 1)]
    return format_outcome(row, values, gradient) + "".join(map(format_derivatives, higher))
