"""Carry on after a killed run, start afresh when told to, and say when the disk is full."""

import shutil

from itclab.errors import ToolError
from itclab.study.recovery import forget_rows, join_runs
from itclab.study.survivors import mark_jobs

if workflow.is_main_process and not workflow.output_settings.dryrun:
    try:
        join_runs(logger.warning)
    except ToolError as error:
        sys.exit(f"Nothing was run.\n{error}")


def mark_this_run():
    """Leave what the next run needs to find this one's jobs, should Snakemake be killed."""
    if workflow.is_main_process:
        # The Slurm plugin names every job after this, and offers no public way to read it.
        mark_jobs(getattr(workflow.scheduler._executor, "run_uuid", None))


def refitting():
    """Say whether the user has asked for finished fits to be repeated."""
    settings = workflow.dag_settings
    return bool(settings) and (settings.forceall or "fit" in settings.forcerun)


def clear_forced_fits():
    """Delete the job files of the studies that are to be refitted."""
    # Or the forced jobs would copy their rows from the files of other job sizes.
    if workflow.is_main_process and refitting():
        for job in workflow.dag.needrun_jobs():
            if job.rule.name == "aggregate":
                forget_rows(STUDIES[job.wildcards.study])


onerror:
    # The job's own log may have had no room for the reason.
    if Path("results").exists() and shutil.disk_usage("results").free < 2**20:
        logger.error(
            "The disk that holds results/ is full. Finished jobs are kept: "
            "make room and run the same command again."
        )
