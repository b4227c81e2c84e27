# A whole simulation study. `snakemake STUDY_NAME` runs it and writes its paper.
# docs/new-study.md explains the keys; simulate.md, estimators.md and measures.md list the rest.

title: When does adjusting an indirect comparison pay?
aims: >
  To compare Bucher's method with two population adjustments, as the AC trial grows and as its
  patients become less like those of the BC trial.

# An arm runs every combination of its factors. Below, `$size` stands for the level of `size`.
arms:
  main:
    data:
      size: [200, 600]
      shift: [0.25, 0.75]
    # Replicates a scenario. `quick` is the pilot: `itclab size STUDY_NAME` sizes the others.
    replicates: {quick: 100, published: 2000, extended: 10000}

# How the trials are drawn.
simulate:
  outcome: binary                 # or continuous, count, survival
  covariates: {x1: normal, x2: normal}
  correlation: 0.2
  intercept: -0.5                 # log odds under C, where the covariates are 0
  prognostic: {x1: 0.5, x2: 0.5}
  treatments:                     # log odds ratios where the covariates are 0, and their slopes
    C: {}
    A: {effect: -0.7, modifiers: {x1: 0.6}}
    B: {effect: -0.4, modifiers: {x1: 0.6}}
  trials:                         # the analyst holds patients' rows (ipd), or summaries (agd)
    AC: {data: ipd, n: $size, allocation: {A: 1, C: 1}, means: 0, sds: 1}
    BC: {data: agd, n: 600, allocation: {B: 1, C: 1}, means: $shift, sds: 1}

# What every method is scored against. Its true value is computed for each scenario.
estimand: {treatment: A, comparator: B, target: BC, kind: marginal}

# A method, with any keys of an analyst's YAML. Adding or editing one reruns that one alone.
methods:
  Bucher: {method: bucher}
  MAIC: {method: maic, match: {x1: [mean]}}
  G-computation: {method: stc, modifiers: [x1]}
  # ML-NMR: {method: mlnmr, interactions: class, replicates: {quick: 10}}
  # Mine: {function: my_estimator.estimate}
  # In R: {command: [Rscript, estimate.R]}

# What counts as failing a scenario: a lower coverage, or a larger bias in empirical SEs.
criteria: {least_coverage: 0.92, most_bias: 0.25}
