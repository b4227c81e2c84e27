"""From rows to quantities, tables and figures."""

from itclab.tools import quarto_version


rule summarise:
    """Compute the study's quantities and tables, and compare them with any published values."""
    input:
        rules.aggregate.output,
        own_script("summarise"),
        lambda wildcards: STUDIES[wildcards.study].published,
    output:
        f"{RESULTS}/quantities.csv",
        f"{RESULTS}/provenance.json",
        directory(f"{RESULTS}/tables"),
    log:
        f"{RESULTS}/logs/summarise.log",
    params:
        code=code("itclab.study.summary", stage="summarise"),
        config=lambda wildcards: digest(STUDIES[wildcards.study].config),
        # For the provenance; the paper then follows.
        quarto=lambda wildcards: quarto_version(),
    resources:
        mem_mb=doubling(2000),
        runtime=doubling(15),
    shell:
        "{STAGE} summarise {wildcards.study} >{log:q} 2>&1"


rule draw:
    """Draw the study's figures."""
    input:
        rules.summarise.output,
        own_script("figures"),
    output:
        directory(f"{RESULTS}/figures"),
    log:
        f"{RESULTS}/logs/draw.log",
    params:
        code=code("itclab.study.figures", stage="figures"),
    localrule: True
    resources:
        mem_mb=doubling(1000),
        runtime=doubling(5),
    shell:
        "MPLBACKEND=agg {STAGE} draw {wildcards.study} >{log:q} 2>&1"
