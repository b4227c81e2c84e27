"""Compile and run the Stan program."""

import hashlib
import logging
import os
import platform
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import cmdstanpy
import numpy as np
import orjson
from filelock import FileLock
from platformdirs import user_cache_path

from itclab.errors import FitError, ToolError
from itclab.mlnmr.compiler import native_flags
from itclab.resources import REPOSITORY
from itclab.scratch import scratch
from itclab.tools import cmdstan_version, require_cmdstan

StanData = Mapping[str, Any]

# Our own diagnostics and errors say what cmdstanpy would log.
logging.getLogger("cmdstanpy").disabled = True

# What Stan says when the posterior, not the machine, has defeated it.
_NO_ANSWER = re.compile(
    r"Initialization failed|Posterior is improper|No acceptably small step"
    r"|Exception: \w+: [^\n]* but must be [\w ]+"
)
# cmdstanpy lists each chain's exit status: minus the signal that ended it, or -1 if it never ran.
_KILLED = re.compile(r"retcodes=\[[^]]*-(\d\d|[2-9])")


def executable(source_dir: Path = REPOSITORY / "stan") -> Path:
    """Return the compiled program from the user's cache, compiling it once if need be."""
    cmdstan = require_cmdstan()
    digest = hashlib.sha256(f"{cmdstan} {cmdstan_version()} {platform.machine()}".encode())
    digest.update("".join(native_flags()).encode())
    for source in sorted(source_dir.rglob("*.stan")):
        digest.update(source.read_bytes())
    folder = user_cache_path("itclab") / digest.hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    program = folder / "mlnmr"
    with FileLock(folder / "lock"):
        if not program.exists():
            with tempfile.TemporaryDirectory(dir=folder) as build:
                shutil.copytree(
                    source_dir, build, dirs_exist_ok=True, copy_function=shutil.copyfile
                )
                built = cmdstanpy.compile_stan_file(
                    Path(build) / "mlnmr.stan", stanc_options={"O1": True}
                )
                Path(built).rename(program)
    return program


@cache
def program() -> cmdstanpy.CmdStanModel:
    """Return the program that ITCLAB_STAN_EXECUTABLE names, or else the cached one."""
    return cmdstanpy.CmdStanModel(exe_file=os.environ.get("ITCLAB_STAN_EXECUTABLE") or executable())


@contextmanager
def workspace(data: StanData) -> Iterator[Path]:
    """Write the data into a scratch folder for one run, and explain that run's failure."""
    with scratch() as folder:
        path = Path(folder) / "data.json"
        path.write_bytes(_json(data))
        try:
            yield path
        except RuntimeError as error:
            console = "".join(log.read_text() for log in Path(folder).glob("*stdout*"))
            if killed := _KILLED.search(str(error)):
                raise ToolError(
                    f"CmdStan crashed: it was ended by signal {killed[1]}. Signal 9 often means "
                    f"that memory ran out.\n{console[-1000:]}"
                ) from error
            if reason := _NO_ANSWER.search(console):
                raise FitError(f"Stan gave up: {reason.group().lower()}") from error
            raise ToolError(f"CmdStan crashed. {error}\n{console[-1000:]}") from error


def maximum(data: StanData) -> np.ndarray:
    """Return the sampler's parameters at the highest density that L-BFGS finds from zero."""
    with workspace(data) as path:
        table = _call(path, "optimize", "init=0", may_stop=True)
    return table[-1, -2 - 2 * data["n_free"] : -2 - data["n_free"]]


def gradients(data: StanData, points: np.ndarray) -> np.ndarray:
    """Return the gradient of the log density at each row of the sampler's parameters."""
    return densities_and_gradients(data, points)[1]


def densities_and_gradients(data: StanData, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the log densities there too, but for a constant."""
    with workspace(data) as path:
        (given := path.with_name("points.json")).write_bytes(_json({"params_r": points}))
        table = _call(path, "log_prob", f"unconstrained_params={given}")
    return table[:, 0], table[:, 1:]


def total_densities(data: StanData, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each draw's log-likelihood and log prior. The first draw must be a plausible one."""
    model, given = program(), {"n_given": len(draws), "given": draws}
    with workspace({**data, **given}) as path:
        run = model.sample(
            path,
            chains=1,
            iter_sampling=1,
            fixed_param=True,
            adapt_engaged=False,
            sig_figs=15,
            output_dir=path.parent,
            show_progress=False,
        )
        with next(path.parent.glob("*stdout*")).open() as console:
            printed = [np.fromstring(line[1:-2], sep=",") for line in console if line[0] == "["]
        first = run.stan_variable("first")[0]
    if not printed:
        raise FitError("Stan could not evaluate its density at every draw")
    totals = first + np.concatenate(printed).reshape(-1, 2)
    return totals[:, 0], totals[:, 1]


def log_posteriors(data: StanData, plausible: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Return each draw's log posterior density. One that is not finite itself has none."""
    finite = np.isfinite(draws).all(axis=1)
    densities = np.full(len(draws), -np.inf)
    densities[finite] = np.add(*total_densities(data, np.vstack([plausible, draws[finite]])))[1:]
    return np.where(densities < np.inf, densities, -np.inf)


def _call(data: Path, *arguments: str, may_stop: bool = False) -> np.ndarray:
    """Run the program and return its output. A search that `may_stop` need not converge."""
    # cmdstanpy's log_prob takes one point a process, and its optimize hides a signal.
    output = data.with_name("output.csv")
    files = "data", f"file={data}", "output", f"file={output}", "sig_figs=17"
    with data.with_name("stdout.txt").open("w") as console:
        command = [str(program().exe_file), *arguments, *files]
        status = subprocess.run(command, stdout=console, stderr=subprocess.STDOUT).returncode
    lines = output.read_text().splitlines() if output.exists() else []
    rows = [line for line in lines if not line.startswith(("#", "lp__"))]
    if not rows or status < 0 or (status and not may_stop):
        raise RuntimeError(f"retcodes=[{status}]")
    return np.loadtxt(rows, delimiter=",", ndmin=2)


def _json(data: StanData) -> bytes:
    return orjson.dumps(data, default=np.ascontiguousarray, option=orjson.OPT_SERIALIZE_NUMPY)
