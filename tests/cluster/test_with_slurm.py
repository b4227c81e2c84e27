"""The test cluster leaves nothing running, however it ends."""

import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

ONE_JOB = "sbatch --quiet --output /dev/null --mem 10 --wrap 'touch running; sleep 600'"
WAIT = "until [ -e running ]; do sleep 0.1; done"


@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGKILL])
def test_no_daemon_or_job_outlives_the_script(with_slurm, tmp_path, ending):
    command = f"{ONE_JOB}; {WAIT}; echo ready; until [ -e end ]; do sleep 0.1; done; exit 3"
    with subprocess.Popen(
        [with_slurm, "timeout", "60", "bash", "-c", command], cwd=tmp_path, stdout=subprocess.PIPE
    ) as script:
        assert script.stdout.readline() == b"ready\n"
        started = psutil.Process(script.pid).children(recursive=True)
        names = {
            each.info["name"]: each for each in psutil.process_iter(["name"]) if each in started
        }
        assert {"munged", "slurmctld", "slurmd", "slurmstepd"} <= set(names)
        state = Path(names["munged"].cmdline()[3]).parent
        assert (state / "munge.socket").is_socket()
        if ending:
            script.send_signal(ending)
        else:
            (tmp_path / "end").touch()
    assert script.returncode == (-ending if ending else 3)
    _, alive = psutil.wait_procs(started, timeout=10)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
    if ending == signal.SIGKILL:
        shutil.rmtree(state)
    assert not state.exists()
