"""From scenarios to rows.

The names of the compiled model and of the job files hold a digest of all that they depend on.
Such a file is up to date if it exists, so these rules list no code among their inputs.
"""


rule compile_stan:
    """Compile the Stan program once, for every study that fits it."""
    output:
        STAN,
    log:
        f"{STAN}.log",
    params:
        stage="compile",
    resources:
        mem_mb=doubling(4000),
        runtime=doubling(10),
    shell:
        "{STAGE} {params.stage} {STAN:q} >{log:q} 2>&1"


use rule compile_stan as recompile_stan with:
    output:
        temp(touch(f"{STAN}.rebuilt")),
    params:
        stage="recompile",


def stan_program(wildcards):
    """Give the program that a fit waits for. Forced fits get a program that is compiled afresh."""
    code = STUDIES[wildcards.study].fingerprints.get(wildcards.fingerprint)
    if not (code and code.compiled):
        return []
    return rules.recompile_stan.output if refitting() else ancient(STAN)


rule check_methods:
    """Check that a YAML study's methods can run on its trials, and compute its true values."""
    output:
        f"{RESULTS}/checked/{{fingerprint}}.json",
    log:
        f"{RESULTS}/logs/check/{{fingerprint}}.log",
    localrule: True
    resources:
        mem_mb=doubling(1000),
        runtime=doubling(15),
    shell:
        "{STAGE} check {wildcards.study} {output:q} >{log:q} 2>&1"


def checked_methods(wildcards):
    """Give the check that comes before the fits of a study in YAML."""
    study = STUDIES[wildcards.study]
    return ancient(str(study.checked_file)) if study.in_yaml else []


rule fit:
    """Generate and analyse some replicates."""
    input:
        stan_program,
        checked_methods,
    output:
        f"{RESULTS}/jobs/{{fingerprint}}/{{job}}.parquet",
    log:
        f"{RESULTS}/logs/fit/{{fingerprint}}/{{job}}.log",
    # Snakemake holds BLAS and OpenMP to this number.
    threads: 1
    resources:
        mem_mb=doubling(1000),
        runtime=doubling(30),
    shell:
        "ITCLAB_STAN_EXECUTABLE={STAN:q} "
        "{STAGE} fit {wildcards.study} {wildcards.fingerprint} {wildcards.job:q} >{log:q} 2>&1"


def job_files(wildcards):
    """List a study's job files. `before_update` takes a finished one as given, with no job."""
    study = STUDIES[wildcards.study]
    files = map(study.job_file, study.jobs)
    return [before_update(str(f)) if f.exists() and not refitting() else str(f) for f in files]


rule aggregate:
    """Gather the rows of every job, and add their arms and factors."""
    input:
        job_files,
        checked_methods,
    output:
        f"{RESULTS}/replicates.parquet",
    log:
        f"{RESULTS}/logs/aggregate.log",
    params:
        fingerprint=lambda wildcards: FINGERPRINTS[wildcards.study],
        code=code("itclab.study.store"),
        cells=lambda wildcards: digest(STUDIES[wildcards.study].cells),
        labels=lambda wildcards: digest(STUDIES[wildcards.study].labels()),
    localrule: True
    resources:
        mem_mb=doubling(2000),
        runtime=doubling(10),
    shell:
        "{STAGE} aggregate {wildcards.study} {params.fingerprint} >{log:q} 2>&1"
