"""Check the config before any job starts, and name what the rules share."""

import shlex
import sys
from pathlib import Path

from itclab.errors import InputError
from itclab.render import shared_files
from itclab.study.config import read_run
from itclab.study.fingerprint import digest, file_digests, import_closure, stan_executable
from itclab.study.plan import read_studies
from itclab.study.progress import RunProgress

NOT_RUN = "Nothing was run, because of these problems:"
try:
    RUN = read_run(config)
except InputError as error:
    sys.exit(f"{NOT_RUN}\n{error}")

UNUSABLE = {}
STUDIES = read_studies(RUN, UNUSABLE)
FINGERPRINTS = {name: study.fingerprint for name, study in STUDIES.items()}

RESULTS = f"results/{RUN.scale}/{{study}}"
STAN = str(stan_executable())
STAGE = shlex.join([sys.executable, "-m", "itclab.study", RUN.model_dump_json()])


def planned_studies():
    """List the studies whose rows this run will gather."""
    jobs = workflow.dag.needrun_jobs()
    return [STUDIES[job.wildcards.study] for job in jobs if job.rule.name == "aggregate"]


def follow_progress():
    """Report each study's replicates done, and the time left, while the run lasts."""
    RunProgress(planned_studies()).follow(logger.info)


wildcard_constraints:
    study="|".join(STUDIES),
    fingerprint="[0-9a-f]+",


def code(*modules, stage=None):
    """Make a parameter that changes with these modules, the study's `stage`, and their imports."""

    def code_digest(wildcards):
        names = [*modules, STUDIES[wildcards.study].module(stage)] if stage else modules
        return digest(file_digests(import_closure(*names).values()))

    return code_digest


def own_script(stage):
    """Make an input of a stage's script, which a study in YAML does without."""
    return lambda w: [] if STUDIES[w.study].in_yaml else f"scripts/{w.study}/{stage}.py"


def doubling(first):
    """Make a resource that doubles with each retry. docs/cluster.md has the measurements."""
    return lambda wildcards, attempt: first * 2 ** (attempt - 1)
