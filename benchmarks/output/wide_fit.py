"""Times writing and summarising 4,000 draws of 20,000 values, beside CmdStan if its folder is given."""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

MODEL = Path(__file__).resolve().with_name("wide.stan")


def measure(label: str, *words: object) -> None:
    start = time.perf_counter()
    process = subprocess.Popen([str(word) for word in words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, use = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{label} failed")
    wall, cpu = time.perf_counter() - start, use.ru_utime + use.ru_stime
    print(f"{label:<34} {wall:7.2f} s by the clock {cpu:7.2f} s of CPU {use.ru_maxrss / 1024:6.0f} MB", flush=True)


def time_stanpede(program: Path, folder: Path) -> None:
    for kind in ("arrow", "csv"):
        fit = folder / kind
        flags = ("--device", "cpu", "--threads", 1, "--seed", 1, "--format", kind, "--output", fit)
        measure(f"{kind}: sample, with its summary", program, "sample", MODEL, *flags)
        seconds = json.loads((fit / "stanpede-fit.json").read_text())["run_seconds"]
        size = sum(path.stat().st_size for path in fit.iterdir())
        print(f"{'  of which sampling and writing':<34} {seconds:7.2f} s by the clock, for {size / 1e6:.0f} MB")
        measure(f"{kind}: summary", program, "summary", fit)
        shutil.rmtree(fit)


def time_cmdstan(cmdstan: Path, program: Path, folder: Path) -> None:
    shutil.copy(MODEL, folder)
    subprocess.run(["make", "-s", "-C", cmdstan, folder / "wide"], check=True, stdout=subprocess.DEVNULL)
    measure("CmdStan: sample", folder / "wide", "sample", "num_chains=4", "output", f"file={folder}/chain.csv")
    files = sorted(folder.glob("chain*.csv"))
    measure("CmdStan: stansummary", cmdstan / "bin/stansummary", *files)
    measure("CmdStan's files: summary", program, "summary", *files)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=Path("build/stanpede"))
    parser.add_argument("--cmdstan", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        time_stanpede(arguments.program, Path(scratch))
        if arguments.cmdstan:
            time_cmdstan(arguments.cmdstan, arguments.program, Path(scratch))


if __name__ == "__main__":
    main()
