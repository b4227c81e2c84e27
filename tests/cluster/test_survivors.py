"""A killed Snakemake's jobs on a real Slurm."""

from tests.cluster.test_slurm import EAGER, PROFILE, run
from tests.toy.repository import append, make_repository
from tests.workflow.test_interruption import HELD
from tests.workflow.test_workflow import ROWS

# The second run is local, which is quicker, and must find the Slurm job all the same.
KILL_AND_RESTART = """
sbatch --quiet --hold --job-name bystander --mem 10 --wrap true
python -m snakemake "$@" &
until [ -e held ]; do kill -0 $!; sleep 0.1; done
kill -KILL $!
timeout -k 5 200 python -m snakemake "$1"
squeue --states all --sort i --noheader --format %T >states
"""


def test_the_next_run_cancels_a_killed_runs_jobs_and_no_others(with_slurm, tmp_path):
    root = make_repository(tmp_path / "my study")
    append(root / "scripts/means/replicate.py", HELD)
    run(root, with_slurm, "bash", "-ec", KILL_AND_RESTART, "-", ROWS, *PROFILE, *EAGER)
    assert (root / "states").read_text().split() == ["PENDING", "CANCELLED"]
    assert (root / ROWS).exists()
