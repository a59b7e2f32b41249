"""A user's script, which windows_test.py runs in a Python for Windows. It starts beside model.stan and data.json."""

import shutil
import subprocess
from pathlib import Path

import cmdstanpy

import stanpede

assert shutil.which("make") is None and shutil.which("sh") is None
model, data = Path("model.stan").absolute(), str(Path("data.json").absolute())

fit = stanpede.sample(model, data=data, seed=1, output=model.with_name("tirages d'été"))
assert abs(fit["soaking"].mean() - 1.03) < 0.04
assert (stanpede.load(model.with_name("tirages d'été"))["soaking"] == fit["soaking"]).all()
mode = stanpede.optimize(model, data=data, seed=1, jacobian=True)

script = Path(cmdstanpy.__file__).parents[3] / "Scripts/stanpede.exe"
assert subprocess.check_output([script, "--version"], text=True).startswith("stanpede ")

stanpede.use_with_cmdstanpy()
built = cmdstanpy.CmdStanModel(stan_file=model, cpp_options={"STAN_THREADS": True})
assert built.exe_file.endswith("model.exe") and built.exe_info()["STAN_THREADS"] == "true"
draws = built.sample(data=data, seed=1, show_progress=False)
assert abs(draws.summary()["Mean"]["soaking"] - 1.03) < 0.04
assert abs(built.optimize(data=data, seed=1, jacobian=True).stan_variable("soaking") - mode["soaking"]) < 1e-3
print("All held.")
