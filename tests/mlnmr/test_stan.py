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
