"""From quantities, tables and figures to the paper."""

import re


def manuscript_files(wildcards):
    """List the shared theme and bibliography, and any script that a manuscript may import."""
    study = STUDIES[wildcards.study]
    shared = shared_files(Path("manuscripts", study.manuscript.name))
    return shared + sorted(Path("scripts", study.name).glob("*.py"))


def manuscript_code(wildcards):
    """Make a parameter that changes with the manuscript in use, and the library code it names."""
    file = STUDIES[wildcards.study].manuscript
    text = file.read_text(encoding="utf-8") if file.is_file() else ""
    imported = re.findall(r"^(?:from|import) (itclab[\w.]*)", text, re.MULTILINE)
    names = re.findall(r"^from (itclab[\w.]*) import ([\w, ]+)", text, re.MULTILINE)
    imported += [f"{module}.{name.strip()}" for module, own in names for name in own.split(",")]
    return digest(text, code("itclab.study.paper", "itclab.render", *imported)(wildcards))


rule render:
    """Render the study's manuscript as HTML and PDF."""
    input:
        rules.summarise.output,
        rules.draw.output,
        manuscript_files,
        manuscript=lambda wildcards: STUDIES[wildcards.study].manuscript,
    output:
        html=f"{RESULTS}/paper.html",
        pdf=f"{RESULTS}/paper.pdf",
    log:
        f"{RESULTS}/logs/render.log",
    params:
        code=manuscript_code,
        results=subpath(output.html, parent=True),
    localrule: True
    resources:
        mem_mb=doubling(2000),
        runtime=doubling(10),
    shell:
        "{STAGE} render {input.manuscript:q} {params.results:q} >{log:q} 2>&1"
