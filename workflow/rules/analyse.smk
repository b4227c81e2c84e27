"""From an analyst's YAML and tables to a report, for each folder of config/analyses."""

import yaml

from itclab.study.fingerprint import stan_digest

ANALYSES = sorted(file.parent.name for file in Path("config/analyses").glob("*/analysis.yaml"))


def analysis_tables(wildcards):
    """List the tables that an analysis names. The command itself explains a faulty YAML."""
    file = Path("config/analyses", wildcards.analysis, "analysis.yaml")
    try:
        settings = dict(yaml.safe_load(file.read_bytes()))
    except (yaml.YAMLError, TypeError, ValueError):
        return []
    names = [settings.get(key) for key in ("ipd", "agd", "agd_covariates", "contrasts")]
    names = [name.get("file") if isinstance(name, dict) else name for name in names]
    return [file.parent / name for name in names if isinstance(name, str)]


def analysis_code(wildcards):
    """Make a parameter that changes with the command, the Stan program or the report's look."""
    modules = import_closure("itclab.cli")
    files = [*modules.values(), *sorted(modules["itclab.report.html"].parent.glob("templates/*"))]
    return digest(file_digests(files), stan_digest())


rule analyse:
    """Run one analysis and write its report."""
    input:
        analysis_tables,
        settings="config/analyses/{analysis}/analysis.yaml",
    output:
        # Without `update`, Snakemake would delete the earlier report before the job starts.
        report=update("results/analyses/{analysis}/report.html"),
        # That report looks new after a failure, so this says whether the last job succeeded.
        finished=touch("results/analyses/{analysis}/.finished"),
    log:
        "results/logs/analyses/{analysis}.log",
    params:
        code=analysis_code,
        engine=RUN.engine,
        python=sys.executable,
        folder=subpath(output.report, parent=True),
    resources:
        mem_mb=doubling(4000),
        runtime=doubling(60),
    shell:
        "ITCLAB_ENGINE={params.engine} {params.python:q} -m itclab.cli analyse {input.settings:q} --out {params.folder:q}"
        " >{log:q} 2>&1"


rule analyses:
    """Build every analysis's report."""
    input:
        expand(rules.analyse.output, analysis=ANALYSES),
