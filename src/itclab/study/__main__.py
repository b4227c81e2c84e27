"""The command behind every rule: ``python -m itclab.study RUN STAGE ...``.

Each stage imports only what it needs, since a run may start thousands of fit jobs.
"""

import errno
import os
import shutil
import sys
import tempfile
from pathlib import Path

from itclab.atomic import atomic
from itclab.errors import InputError, ToolError
from itclab.study.config import Run
from itclab.study.fingerprint import STAN_SOURCES, stan_executable
from itclab.study.guard import CHANGED
from itclab.study.in_yaml.plan import YamlStudy
from itclab.study.plan import read_study


def main(run: Run, stage: list[str]) -> None:
    """Carry out one stage, from the repository's root."""
    match stage:
        case ["compile", output]:
            _compile(Path(output))
        case ["recompile", output]:
            # An empty cache, since the user's may hold the very program that is to be replaced.
            with tempfile.TemporaryDirectory(prefix="itclab-") as cache:
                os.environ["XDG_CACHE_HOME"] = cache
                _compile(Path(output))
        case ["fit", name, fingerprint, job]:
            from itclab.study.store import run_job

            study = read_study(name, run)
            job = study.job_name(fingerprint, job)
            if fingerprint not in study.fingerprints or job not in study.jobs:
                raise InputError(CHANGED)
            run_job(study, job)
        case ["check", name, output]:
            from itclab.study.in_yaml.checks import check

            study = read_study(name, run)
            if not isinstance(study, YamlStudy) or Path(output) != study.checked_file:
                raise InputError(CHANGED)
            check(study)
        case ["aggregate", name, fingerprint]:
            from itclab.study.store import aggregate

            study = read_study(name, run)
            if fingerprint != study.fingerprint:
                raise InputError(CHANGED)
            aggregate(study)
        case ["summarise", name]:
            from itclab.study.summary import summarise

            summarise(read_study(name, run))
        case ["draw", name]:
            from itclab.study.figures import draw

            draw(read_study(name, run))
        case ["render", manuscript, results]:
            from itclab.render import render

            render(Path(manuscript), Path(results), Path("manuscripts"))
        case _:
            raise InputError(f"There is no stage `{' '.join(stage)}`.")


def _compile(output: Path) -> None:
    from itclab.mlnmr.engines.compiler import refuse_native_flags
    from itclab.mlnmr.stan import executable

    refuse_native_flags()
    program = executable(STAN_SOURCES.resolve())
    if output != stan_executable():
        raise InputError(CHANGED)
    with atomic(output) as partial:
        shutil.copy(program, partial)


if __name__ == "__main__":
    try:
        main(Run.model_validate_json(sys.argv[1]), sys.argv[2:])
    except (InputError, ToolError) as error:
        sys.exit("\n".join([str(error), *getattr(error, "__notes__", [])]))
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        sys.exit(
            f"A file could not be written: {os.strerror(error.errno)}. Finished jobs are kept: "
            "make room under results/ or the temporary folder, and run the same command again."
        )
