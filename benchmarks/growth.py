#!/usr/bin/env python3
"""How a whole fit's CPU time and peak memory grow with ten times the rows, parameters, draws or lines of program.

Each fit is one chain on one thread, with an empty cache. Trajectories are capped, so both sizes take alike steps.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

REGRESSION = """
data { int N; vector[N] x; vector[N] y; }
parameters { real a; real b; real<lower=0> sigma; }
model { y ~ student_t(5, a + b * x, sigma); }
"""
NORMALS = "data { int N; } parameters { vector[N] z; } model { z ~ student_t(5, 0, linspaced_vector(N, 1, 2)); }"


@dataclass(frozen=True)
class Problem:
    program: str
    data: dict[str, object] = field(default_factory=dict)
    draws: int = 100


def with_rows(count: int) -> Problem:
    numbers = random.Random(1)
    x = [numbers.gauss(0, 1) for _ in range(count)]
    return Problem(REGRESSION, {"N": count, "x": x, "y": [value + numbers.gauss(0, 1) for value in x]})


def with_parameters(count: int) -> Problem:
    return Problem(NORMALS, {"N": count})


def with_draws(count: int) -> Problem:
    return Problem(NORMALS, {"N": 10}, draws=count)


def with_statements(count: int) -> Problem:
    forms = ("{y} ~ normal(z[{i}] * {x}, exp(z[{j}]));", "target += -log1p_exp({x} * z[{i}] - {y} * z[{j}]);")
    numbers = random.Random(1)
    lines = (
        numbers.choice(forms).format(x=numbers.random(), y=numbers.random(), i=1 + n % 7, j=8 + n % 3)
        for n in range(count)
    )
    return Problem("parameters { vector[10] z; }\nmodel {\nz ~ std_normal();\n" + "\n".join(lines) + "\n}\n")


def with_variables(count: int) -> Problem:
    lines = (f"real v{n + 1} = 0.5 * v{n} + tanh(z[{1 + n % 10}] + {n / count});" for n in range(count))
    body = "z ~ std_normal();\nreal v0 = 0;\n" + "\n".join(lines) + f"\n1 ~ normal(v{count}, 1);"
    return Problem("parameters { vector[10] z; }\nmodel {\n" + body + "\n}\n")


def with_branches(count: int) -> Problem:
    lines = (f"if (z[{1 + n % 10}] > {n / count}) target += -square(z[{1 + n % 10}]) / {count};" for n in range(count))
    return Problem("parameters { vector[10] z; }\nmodel {\nz ~ std_normal();\n" + "\n".join(lines) + "\n}\n")


KINDS: dict[str, tuple[Callable[[int], Problem], int]] = {
    "rows": (with_rows, 100_000),
    "parameters": (with_parameters, 20_000),
    "draws": (with_draws, 100_000),
    "statements": (with_statements, 500),
    "variables": (with_variables, 500),
    "branches": (with_branches, 500),
}


def cost(program: Path, problem: Problem) -> tuple[float, float]:
    """Seconds and MB."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "model.stan").write_text(problem.program)
        Path(scratch, "data.json").write_text(json.dumps(problem.data))
        flags = f"--device cpu --threads 1 --chains 1 --seed 1 --max-depth 3 --warmup 50 --draws {problem.draws}"
        # A child's own peak would include this process's, from before the exec.
        timer = ["time", "--format", "%U %S %M", "--output", "cost"]
        command = [*timer, str(program), "sample", "model.stan", "--data", "data.json", *flags.split()]
        environment = os.environ | {"STANPEDE_CACHE": f"{scratch}/cache"}
        subprocess.run(command, cwd=scratch, env=environment, check=True, capture_output=True)
        user, system, kilobytes = map(float, Path(scratch, "cost").read_text().split())
    return user + system, kilobytes / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="It needs GNU time.")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--program", type=Path, default=Path("build/stanpede"))
    options = parser.parse_args()
    for kind in options.kinds:
        make, size = KINDS[kind]
        (seconds, megabytes), (more_seconds, more_megabytes) = (
            cost(options.program.resolve(), make(count)) for count in (size, 10 * size)
        )
        print(f"{kind:11}{size:8} x 10: {seconds:6.2f} to {more_seconds:6.2f} s ({more_seconds / seconds:4.1f}x)", end="")
        print(f"{megabytes:6.0f} to {more_megabytes:5.0f} MB ({more_megabytes / megabytes:4.1f}x)", flush=True)


if __name__ == "__main__":
    main()
