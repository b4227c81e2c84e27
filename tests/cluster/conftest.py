import os
import subprocess
from pathlib import Path

import pytest

UNAVAILABLE = 77


@pytest.fixture(scope="session")
def with_slurm():
    """The script that runs a command beside a real Slurm."""
    script = Path(__file__).with_name("with_slurm.sh")
    trial = subprocess.run([script, "true"], capture_output=True, text=True, timeout=120)
    if trial.returncode == UNAVAILABLE and not os.environ.get("ITCLAB_REQUIRE_SLURM"):
        pytest.skip(trial.stderr.strip())
    assert trial.returncode == 0, trial.stderr
    return script
