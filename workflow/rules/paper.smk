"""From quantities, tables and figures to the paper."""


def manuscript_files(wildcards):
    """List the shared theme and bibliography, and any script that a manuscript may import."""
    study = STUDIES[wildcards.study]
    return shared_files(study.manuscript) + sorted(Path("scripts", study.name).glob("*.py"))


rule render:
    """Render the study's manuscript as HTML and PDF."""
    input:
        rules.summarise.output,
        rules.draw.output,
        manuscript_files,
        manuscript="manuscripts/{study}.qmd",
    output:
        html=f"{RESULTS}/paper.html",
        pdf=f"{RESULTS}/paper.pdf",
    log:
        f"{RESULTS}/logs/render.log",
    params:
        code=code("itclab.study.paper", "itclab.render"),
        results=subpath(output.html, parent=True),
    localrule: True
    resources:
        mem_mb=doubling(2000),
        runtime=doubling(10),
    shell:
        "{STAGE} render {input.manuscript:q} {params.results:q} >{log:q} 2>&1"
