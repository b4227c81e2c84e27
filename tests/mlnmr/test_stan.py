import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from itclab.errors import ToolError
from itclab.mlnmr import stan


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
        stan.maximum({"link": 1})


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
