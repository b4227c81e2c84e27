"""What a user starts from a terminal. Each case works in a new study repository."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import yaml

from benchmarks.networks import fresh_network
from benchmarks.rows import Peer, Row
from benchmarks.timing import command, peak_megabytes, timed
from itclab.analysis.load import load
from itclab.analysis.run import analyse
from itclab.init import init
from itclab.mlnmr.stan import program
from itclab.report.compose import write_report

PYTHON = sys.executable
ITCLAB = (PYTHON, "-m", "itclab.cli")
SNAKEMAKE = (PYTHON, "-m", "snakemake", "--cores", "1")
STUDY = "target_scoring"
BARE_WORKFLOW = """
rule all:
    input: expand("{{job}}.done", job=range({jobs}))
rule job:
    output: touch("{{job}}.done")
"""


def startup(scale: int, rng: np.random.Generator) -> Iterator[Row]:
    """Time the help, and the imports that a fit needs."""
    yield Row("Start-up", "`itclab --help`", *command(*ITCLAB, "--help"))
    row = Row("Start-up", "importing ML-NMR", *command(PYTHON, "-c", "import itclab.mlnmr.fit"))
    libraries = "import arviz_stats.base, cmdstanpy, pandas, scipy.stats"
    row.peers.append(Peer("its libraries alone", command(PYTHON, "-c", libraries)[0]))
    yield row


def compilation(scale: int, rng: np.random.Generator) -> Iterator[Row]:
    """Compile the Stan program into an empty cache."""
    with tempfile.TemporaryDirectory() as cache:
        code = "from itclab.mlnmr.stan import executable; executable()"
        cost = command("env", f"XDG_CACHE_HOME={cache}", PYTHON, "-c", code)
    yield Row("Compilation", "every family", *cost)


def dag(scale: int, rng: np.random.Generator) -> Iterator[Row]:
    """Plan a study's 6,000 replicates in more and more jobs."""
    jobs = 200 * scale
    with _repository() as folder:
        config = ("--config", f"replicates_per_job={6000 // jobs}")
        cost = command(*SNAKEMAKE, "--dry-run", STUDY, *config, folder=folder)
        (folder / "bare.smk").write_text(BARE_WORKFLOW.format(jobs=jobs))
        bare, _ = command(*SNAKEMAKE, "--dry-run", "--snakefile", "bare.smk", folder=folder)
    yield Row("Building the DAG", f"{jobs:,} jobs", *cost, [Peer("a bare Snakefile", bare)])


def analysis(scale: int, rng: np.random.Generator) -> Iterator[Row]:
    """Run one analysis of five methods through each interface."""
    size = f"{2400 * scale:,} patients"
    program()
    with _repository() as folder:
        file = _write_analysis(folder / "config/analyses/fresh", 200 * scale, rng)
        results, fitting = timed(lambda: analyse(load(file)))
        yield Row("Analysis by the API", size, fitting, peak_megabytes())
        _, rendering = timed(lambda: write_report(results, folder / "report.html"))
        yield Row("Rendering its report", size, rendering, peak_megabytes())
        api = [Peer("the API", fitting + rendering)]
        cost = command(*ITCLAB, "analyse", file, "--out", folder / "out")
        yield Row("Both by the command line", size, *cost, api)
        cost = command(*SNAKEMAKE, "results/analyses/fresh/report.html", folder=folder)
        yield Row("Both by the workflow", size, *cost, api)


def study(scale: int, rng: np.random.Generator) -> Iterator[Row]:
    """Build a study up to its figures, then its paper, and then ask for that again."""
    program()
    with _repository() as folder:
        build = (*SNAKEMAKE, STUDY, "--config", f"seed={rng.integers(2**31)}")
        size = f"`{STUDY}`"
        yield Row("A study's results", size, *command(*build, "--until", "draw", folder=folder))
        yield Row("Rendering its paper", size, *command(*build, folder=folder))
        yield Row("A run with nothing to do", size, *command(*build, folder=folder))


@contextmanager
def _repository() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        init(Path(folder))
        yield Path(folder)


def _write_analysis(folder: Path, patients: int, rng: np.random.Generator) -> Path:
    folder.mkdir()
    settings = fresh_network("binary", rng, patients=patients)
    for name in ("ipd", "agd"):
        settings[name].to_csv(folder / f"{name}.csv", index=False)
        settings[name] = f"{name}.csv"
    settings |= {"interactions": "class", "reference": "PBO", "better": "higher", "seed": 1}
    settings |= {"targets": {"trial": {"study": "S2"}}}
    settings |= {"methods": ["bucher", "maic", "stc", "nma", "mlnmr"]}
    (file := folder / "analysis.yaml").write_text(yaml.safe_dump(settings))
    return file
