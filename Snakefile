"""config -> scenarios -> fit jobs -> replicates.parquet -> tables and figures -> paper.

One set of rules serves every study; docs/workflow.md explains them.
"""

from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"
include: "workflow/rules/tools.smk"
include: "workflow/rules/recovery.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/summarise.smk"
include: "workflow/rules/paper.smk"
include: "workflow/rules/unusable.smk"
include: "workflow/rules/analyse.smk"


# Snakemake keeps only the last `onstart`, so there must be just this one.
onstart:
    check_tools()
    mark_this_run()
    clear_forced_fits()
    follow_progress()


rule all:
    """Build every study's paper."""
    default_target: True
    input:
        expand(rules.render.output, study=STUDIES),
        rules.unusable_studies.output if UNUSABLE else [],


for study in STUDIES:

    rule:
        """Build one study's paper."""
        name:
            study
        input:
            expand(rules.render.output, study=study),
