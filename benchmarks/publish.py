#!/usr/bin/env python3
"""Draws the README's chart from the times that beside_jax.py wrote, and rewrites the README's headline and the
tables of docs/performance.md to match."""

import argparse
import json
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from matplotlib import pyplot, ticker

from workloads import CHARTED, HARD

ROOT = Path(__file__).parent.parent
CHART = "docs/speed.svg"


@dataclass(frozen=True)
class Row:
    """Its times are in microseconds."""

    name: str
    stanpede: float
    stanpede_float32: float
    jax_float64: float
    jax_float32: float

    @property
    def gain(self) -> float:
        return self.jax_float64 / self.stanpede

    @property
    def gain_over_float32(self) -> float:
        return self.jax_float32 / self.stanpede_float32


def ratio(gain: float) -> str:
    return f"{gain:.0f}" if gain >= 10 else f"{gain:.1f}" if gain >= 1.1 else f"{gain:.2f}"


def draw(rows: list[Row], device: str) -> None:
    """`rows` ascend by gain."""
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "chart", "font.size": 9})
    figure, axes = pyplot.subplots(figsize=(7.5, 6), layout="constrained")
    names = [row.name for row in rows]
    bars = axes.barh(names, [row.gain - 1 for row in rows], left=1, color="#3b78b5")
    (dots,) = axes.plot([row.gain_over_float32 for row in rows], names, "o", color="#e08a1e", markersize=4)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.secondary_yaxis("right").set_yticks(range(len(rows)), [ratio(row.gain) for row in rows])
    axes.set_xscale("log")
    axes.use_sticky_edges = False
    axes.margins(y=0.01)
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    axes.set_title(f"stanpede, as a multiple of JAX's speed\nOne gradient of 4 chains on an {device}")
    axes.legend([bars, dots], ["Both in float64", "Both in float32"], loc="lower right")
    figure.savefig(ROOT / CHART, metadata={"Date": None, "Creator": None})


def paragraph(text: str) -> str:
    return textwrap.fill(text, 130, break_on_hyphens=False)


def headline(rows: list[Row], device: str) -> str:
    least, most = rows[0], rows[-1]
    text = (
        f"On an {device}, a gradient of 4 chains is faster than an expert's JAX on {sum(row.gain > 1 for row in rows)}"
        f" of {len(rows)} workloads, with both in float64. It is {ratio(geometric_mean(row.gain for row in rows))}"
        f" times as fast in the geometric mean, and ranges from {ratio(least.gain)} (`{least.name}`) to"
        f" {ratio(most.gain)} (`{most.name}`). With both in float32, it is faster on"
        f" {sum(row.gain_over_float32 > 1 for row in rows)}."
    )
    return f"{paragraph(text)}\n\n![Each workload's speed as a multiple of JAX's]({CHART})"


def table(title: str, rows: list[Row]) -> str:
    lines = [f"| {title} | stanpede | JAX | JAX / stanpede | stanpede, float32 | JAX, float32 |", "|---|" + 5 * "--:|"]
    lines += [
        f"| `{row.name}` | {row.stanpede:,.0f} | {row.jax_float64:,.0f} | {ratio(row.gain)}"
        f" | {row.stanpede_float32:,.0f} | {row.jax_float32:,.0f} |"
        for row in rows
    ]
    return "\n".join(lines)


def tables(rows: list[Row], device: str, jax: str) -> str:
    parts = [
        f"In microseconds, from one run on an {device}, with JAX {jax}.",
        table("Beside NumPyro", [row for row in rows if row.name not in HARD]),
        table("Beside plain JAX", [row for row in rows if row.name in HARD]),
    ]
    return "\n\n".join(parts)


def rewrite(page: str, text: str) -> None:
    path = ROOT / page
    marked = re.compile(r"(<!-- benchmarks/publish.py writes from here -->\n).*(\n<!-- to here -->)", re.DOTALL)
    whole, count = marked.subn(lambda found: found[1] + text + found[2], path.read_text())
    if count != 1:
        raise SystemExit(f"{page} lacks the two comments that mark the figures' place.")
    path.write_text(whole)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="?", default=ROOT / "benchmarks/results.json")
    path = parser.parse_args().results
    results = json.loads(path.read_text())
    if missing := set(CHARTED) - set(results["microseconds"]):
        parser.error(f"{path} has no times for {', '.join(sorted(missing))}: run beside_jax.py on all workloads")
    rows = [Row(name, **results["microseconds"][name]) for name in CHARTED]
    ranked = sorted(rows, key=lambda row: row.gain)
    draw(ranked, results["device"])
    rewrite("README.md", headline(ranked, results["device"]))
    rewrite("docs/performance.md", tables(rows, results["device"], results["jax"]))


if __name__ == "__main__":
    main()
