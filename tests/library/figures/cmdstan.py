"""Asks CmdStan for the outcomes of many rows, with one build."""

import fcntl
import hashlib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tables import Row, format_outcome

MOST_VALUES = 200
CACHE = Path(tempfile.gettempdir()) / "stanpede-figures"

# Each line in is a point; each line out is its density and gradient, or the kind of error.
PROBE = r"""
int main() {
  stan::io::empty_var_context data;
  stan_model model(data);
  std::ostringstream prints;
  for (std::string line; std::getline(std::cin, line); std::cout << std::endl) {
    std::istringstream words(line);
    Eigen::VectorXd point = Eigen::VectorXd::Zero(model.num_params_r()), gradient;
    int count = 0;
    for (std::string word; words >> word;) point[count++] = std::strtod(word.c_str(), nullptr);
    try {
      double density = 0;
      stan::math::gradient([&](auto x) { return model.log_prob<true, true>(x, &prints); }, point, density, gradient);
      std::cout << std::setprecision(17) << density << " " << gradient.transpose();
    } catch (const std::domain_error&) {
      std::cout << "rejects";
    } catch (const std::exception&) {
      std::cout << "fails";
    }
  }
}
"""


def run(*words: object, given: str = "") -> str:
    done = subprocess.run([str(word) for word in words], input=given, capture_output=True, text=True, check=False)
    if done.returncode:
        errors = [line[:400] for line in done.stderr.splitlines() if re.search("error|required from here", line)]
        sys.exit("\n".join(errors[:20]) if words[0] == "g++" else f"{words[0]} failed: {done.stderr}")
    return done.stdout


def program_for(codes: list[str], tables: set[Path], parameters: int) -> str:
    """One program for all the expressions, of which the parameter `chosen` picks one."""
    files = {table.with_suffix(".stan") for table in tables} | {table.with_name("common.stan") for table in tables}

    def branches(assignment: str, with_jacobian: bool) -> str:
        return "\n".join(
            f"if (chosen == {k}) {assignment} weighed(flat({code}), w);"
            for k, code in enumerate(codes)
            if ("_jacobian(" in code) == with_jacobian
        )

    return f"""functions {{ {"".join(file.read_text() for file in sorted(files) if file.exists())} }}
parameters {{ real chosen; vector[{MOST_VALUES + 1}] w; vector[{parameters}] p; }}
transformed parameters {{ real total = 0; {branches("total =", True)} }}
model {{ target += total; {branches("target +=", False)} }}"""


def build(text: str) -> Path:
    cmdstan = Path(os.environ.get("CMDSTAN") or sys.exit("Set CMDSTAN to the folder of conda-forge's CmdStan."))
    prefix, math = cmdstan.parent.parent, cmdstan / "stan/lib/stan_math"
    sundials = next(math.glob("lib/sundials_*"))
    includes = [cmdstan / "stan/src", math, *math.glob("lib/eigen_*"), *math.glob("lib/boost_*")]
    includes += [sundials / "include", sundials / "src/sundials", prefix / "include"]
    compiler = ["g++", "-std=c++17", "-w", "-pthread", "-D_REENTRANT", "-DBOOST_DISABLE_ASSERTS", "-DNDEBUG"]
    compiler += ["-DTBB_INTERFACE_NEW", *(f"-I{path}" for path in includes)]
    libraries = [*sorted(sundials.glob("lib/*.a")) * 2, f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-ltbb"]

    CACHE.mkdir(exist_ok=True)
    header = CACHE / "header.hpp"
    with open(CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not header.with_suffix(".hpp.gch").exists():
            header.write_text("#include <stan/model/model_header.hpp>\n#include <stan/io/empty_var_context.hpp>\n")
            run(*compiler, "-x", "c++-header", header)

    program = CACHE / f"rows_{hashlib.sha256(text.encode()).hexdigest()[:16]}"
    if not program.exists():
        model, source = program.with_suffix(".stan"), program.with_suffix(".cpp")
        model.write_text(text)
        run(cmdstan / "bin/stanc", f"--o={source}", model)
        # Without its virtual functions, the model is instantiated once and not nine times.
        code = re.sub(r"model_base_crtp(<\w+>)?", "prob_grad", source.read_text()).replace(" final", "")
        source.write_text(code[: code.index("#ifndef USING_R")] + PROBE)
        run(*compiler, "-include", header, source, *libraries, "-o", program)
    return program


def outcome_of(row: Row, reply: str, parameters: int) -> str:
    if reply in ("rejects", "fails"):
        return reply
    density, _, count, *rest = map(float, reply.split())
    if count > MOST_VALUES:
        sys.exit(f"{row.written} has over {MOST_VALUES} values")
    values = rest[: int(count)]
    if "_jacobian(" in row.expression:
        values.append(density - sum(value / i for i, value in enumerate(values, 1)))
    return format_outcome(row, values, rest[MOST_VALUES : MOST_VALUES + parameters])


def outcomes(rows: list[Row]) -> list[str]:
    if not rows:
        return []
    calls = [row.code_and_point() for row in rows]
    codes = sorted({code for code, _ in calls})
    program = build(program_for(codes, {row.table for row in rows}, max(len(point) for _, point in calls)))
    weights = [0.0, *(1 / i for i in range(1, MOST_VALUES + 1))]
    questions = [" ".join(map(repr, [codes.index(code), *weights, *point])) for code, point in calls]
    return [
        outcome_of(row, ask(program, question), len(point))
        for row, question, (_, point) in zip(rows, questions, calls, strict=True)
    ]


def ask(program: Path, question: str) -> str:
    """A process for each question, since some arguments crash or hang CmdStan."""
    try:
        done = subprocess.run([program], input=question, capture_output=True, text=True, timeout=20, check=True)
    except subprocess.SubprocessError:
        return "fails"
    return done.stdout.strip()
