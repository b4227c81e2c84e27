"""A study whose files have problems stops only the runs that ask for it."""

import re

PROBLEMS = "\n".join(map(str, UNUSABLE.values()))

if UNUSABLE and workflow.is_main_process:
    logger.warning(f"Leaving out {', '.join(UNUSABLE)}, because of these problems:\n{PROBLEMS}")


def stop_for(study):
    """Stop while the jobs are planned, before any has started."""
    sys.exit(f"{NOT_RUN}\n{UNUSABLE[study]}")


rule unusable_results:
    """Refuse such a study's name, and its files, which would otherwise pass for up to date."""
    input:
        lambda wildcards: stop_for(wildcards.unusable),
    output:
        "{before}{unusable}{after}",
    wildcard_constraints:
        before=f"(results/{RUN.scale}/)?",
        # A study named after a folder of the repository must not claim that folder's files.
        unusable="|".join(re.escape(n) for n in UNUSABLE if not Path(n).exists()) or "(?!)",
        after="(/.*)?",


rule unusable_studies:
    """Fail the default target once the other papers are built."""
    input:
        expand(rules.render.output, study=STUDIES),
    output:
        ".snakemake/never-made",
    params:
        problems=lambda wildcards: f"Some studies were left out:\n{PROBLEMS}",
    localrule: True
    shell:
        "echo {params.problems:q} >&2; exit 1"
