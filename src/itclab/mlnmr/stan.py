"""Compile the Stan program, and run it with CmdStan."""

import hashlib
import logging
import os
import platform
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import cmdstanpy
import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

from itclab.errors import FitError, ToolError
from itclab.mlnmr.engines.base import Engine, NutsSettings, StanData, as_json
from itclab.mlnmr.engines.compiler import native_flags
from itclab.resources import stan_folder
from itclab.scratch import scratch
from itclab.tools import cmdstan_version, require_cmdstan

# Our own diagnostics and errors say what cmdstanpy would log.
logging.getLogger("cmdstanpy").disabled = True

# What Stan says when the posterior, not the machine, has defeated it.
_NO_ANSWER = re.compile(
    r"Initialization failed|Posterior is improper|No acceptably small step"
    r"|Exception: \w+: [^\n]* but must be [\w ]+"
)
# cmdstanpy lists each chain's exit status: minus the signal that ended it, or -1 if it never ran.
_KILLED = re.compile(r"retcodes=\[[^]]*-(\d\d|[2-9])")


def executable(source_dir: Path | None = None) -> Path:
    """Return the compiled program from the user's cache, compiling it once if need be."""
    source_dir, cmdstan = source_dir or stan_folder(), require_cmdstan()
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
    stan_folder()  # a program that is already built may be from another version too
    return cmdstanpy.CmdStanModel(exe_file=os.environ.get("ITCLAB_STAN_EXECUTABLE") or executable())


@contextmanager
def workspace(data: StanData) -> Iterator[Path]:
    """Write the data into a scratch folder for one run, and explain that run's failure."""
    with scratch() as folder:
        path = Path(folder) / "data.json"
        path.write_bytes(as_json(data))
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


class CmdStan(Engine):
    """The reference engine, and the workflow's default. Each call starts the compiled program."""

    name = "cmdstan"

    def _density(self, draws: np.ndarray) -> np.ndarray:
        # Without gradients, as generated quantities, this is three times as fast.
        with workspace({**self.data, "n_given": len(draws), "given": draws}) as path:
            once = "num_samples=1", "num_warmup=0", "adapt", "engaged=0", "algorithm=fixed_param"
            densities = _call(path, "sample", *once)[0, -len(draws) :]
        if np.isnan(densities).all():  # one exception spoils them all
            raise FitError("Stan could not evaluate its density at every draw")
        return densities

    def gradients(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the log density at each point, and its gradient there."""
        with workspace(self.data) as path:
            (given := path.with_name("points.json")).write_bytes(as_json({"params_r": points}))
            table = _call(path, "log_prob", f"unconstrained_params={given}")
        return table[:, 0], table[:, 1:]

    def mode(self) -> np.ndarray:
        """Return the point of highest density that L-BFGS finds from zero."""
        with workspace(self.data) as path:
            return _call(path, "optimize", "init=0", may_stop=True)[-1, -self.size :]

    def nuts(self, settings: NutsSettings) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return points as chains by transitions, and Stan's own columns."""
        with workspace(self.data) as path:
            run = program().sample(
                path,
                chains=settings.chains,
                parallel_chains=settings.cores,
                seed=settings.seed,
                inits=1.0,
                iter_warmup=settings.warmup,
                iter_sampling=settings.transitions,
                adapt_delta=settings.target_acceptance,
                max_treedepth=settings.max_depth,
                # Whitened coefficients need little time to reach the posterior.
                adapt_init_phase=max(settings.warmup // 10, 1),
                adapt_metric_window=max(settings.warmup // 5, 1),
                adapt_step_size=max(settings.warmup // 4, 1),
                sig_figs=10,
                output_dir=path.parent,
                show_progress=False,
            )
            z = run.stan_variable("z").reshape(settings.chains, -1, self.size)
            return z, {name: steps.T for name, steps in run.method_variables().items()}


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
