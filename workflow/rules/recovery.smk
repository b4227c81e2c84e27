"""Carry on after a killed run, start afresh when told to, and say when the disk is full."""

import shutil

from itclab.study.recovery import join_runs

if workflow.is_main_process and not workflow.output_settings.dryrun:
    join_runs()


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
                shutil.rmtree(STUDIES[job.wildcards.study].job_folder, ignore_errors=True)


onerror:
    # The job's own log may have had no room for the reason.
    if Path("results").exists() and shutil.disk_usage("results").free < 2**20:
        logger.error(
            "The disk that holds results/ is full. Finished jobs are kept: "
            "make room and run the same command again."
        )
