import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from itclab.data.network import Network
from itclab.errors import ToolError
from itclab.mlnmr import stan
from itclab.mlnmr.fit import fit_mlnmr
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.model.stan_data import stan_data
from itclab.mlnmr.settings import Model, Sampler
from tests.simulate import tables


def test_jobs_that_need_the_same_model_compile_it_once(tmp_path, monkeypatch):
    compiled = []

    def compile_stan_file(source, **_):
        compiled.append(source)
        source.with_suffix("").write_text("program")
        return source.with_suffix("")

    monkeypatch.setattr(stan, "user_cache_path", lambda _: tmp_path)
    monkeypatch.setattr(stan.cmdstanpy, "compile_stan_file", compile_stan_file)
    with ThreadPoolExecutor(8) as pool:
        programs = list(pool.map(lambda _: stan.executable().read_text(), range(8)))
    assert programs == ["program"] * 8
    assert len(compiled) == 1


def test_a_crash_is_not_taken_for_a_failed_fit():
    with pytest.raises(ToolError, match="CmdStan crashed"):
        stan.CmdStan({"n_coef": 1, "n_scale": 0}).mode()


JOB = """
import pathlib, cmdstanpy
from itclab.mlnmr import stan

def counted(*arguments, compile=cmdstanpy.compile_stan_file, **options):
    print("compiled")
    return compile(*arguments, **options)

cmdstanpy.compile_stan_file = counted
stan.user_cache_path = lambda _: pathlib.Path("cache").resolve()
model = cmdstanpy.CmdStanModel(exe_file=stan.executable(pathlib.Path("stan")))
print(f"{float(model.optimize(seed=1).stan_variable('z')):.2f}")
"""


def test_eight_processes_give_one_real_compilation_and_eight_results(tmp_path):
    (tmp_path / "stan").mkdir()
    (tmp_path / "stan/mlnmr.stan").write_text("parameters {real z;} model {z ~ normal(3, 1);}")
    command = [sys.executable, "-c", JOB]
    with ThreadPoolExecutor(8) as pool:
        jobs = [pool.submit(subprocess.check_output, command, cwd=tmp_path) for _ in range(8)]
    assert sorted(b"".join(job.result() for job in jobs).split()) == [b"3.00"] * 8 + [b"compiled"]


@pytest.mark.parametrize("method", ["optimize", "log_prob", "sample"])
def test_a_killed_stan_fails_the_job_not_the_fit(method, tmp_path, monkeypatch):
    real, dying = stan.program().exe_file, tmp_path / "dying"
    dying.write_text(f'#!/bin/sh\ncase "$*" in *{method}*) kill -9 $$;; esac\nexec "{real}" "$@"\n')
    dying.chmod(0o755)
    monkeypatch.setattr(stan, "program", lambda: stan.cmdstanpy.CmdStanModel(exe_file=dying))
    with pytest.raises(ToolError, match="CmdStan crashed"):
        fit_mlnmr(Network("binary", **tables(n=20)), None, Sampler(engine="cmdstan"), seed=1)


def test_an_infinite_candidate_has_no_weight():
    design = Design(Network("binary", **tables(n=20)), Model(treatment_effects="fixed"))
    draws = np.tile(design.prior_location, (3, 1))
    draws[1:, -1] = np.inf, np.nan
    densities = stan.CmdStan(stan_data(design)).density(draws)
    assert np.isfinite(densities[0])
    assert np.isneginf(densities[1:]).all()


def test_a_vast_number_of_draws_is_refused():
    with pytest.raises(ValueError, match="1000000"):
        Sampler(draws=10**9)
