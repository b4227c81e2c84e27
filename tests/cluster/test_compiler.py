"""The workflow's Stan program is not built for one machine's processor."""

import os
import subprocess
import sys

from itclab.mlnmr.engines import compiler
from itclab.study.config import Run


def test_the_compile_stage_refuses_native_flags(tmp_path):
    run = Run(scale="quick", seed=1).model_dump_json()
    stage = subprocess.run(
        [sys.executable, "-m", "itclab.study", run, "compile", "mlnmr"],
        cwd=tmp_path,
        env=os.environ | {"CXXFLAGS": "-O2 -march=native"},
        capture_output=True,
        text=True,
    )
    assert stage.returncode == 1
    assert "Remove -march=native in CXXFLAGS." in stage.stderr


def test_cmdstans_own_settings_count_but_not_comments_or_tuning(tmp_path, monkeypatch):
    monkeypatch.setattr(compiler, "require_cmdstan", lambda: tmp_path)
    local = tmp_path / "make/local"
    local.parent.mkdir()
    local.write_text("# CXXFLAGS += -march=native\nCXXFLAGS += -mtune=native\n")
    assert compiler.native_flags() == []
    local.write_text("CXXFLAGS += -mcpu=native\n")
    assert compiler.native_flags() == [f"-mcpu=native in {local}"]
