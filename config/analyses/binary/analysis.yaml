# Four placebo-controlled trials of three drugs, simulated by scripts/examples.py.
title: Response to three inhibitors (simulated)
outcome: binary
better: higher          # the outcome is a response

# Paths are relative to this file.
ipd: ipd.csv            # a row for each patient of ASPEN and BIRCH
agd: agd.csv            # a row for each published arm of CEDAR and ELM

# Each covariate, and the shape of its distribution within a trial.
covariates: {age: normal, severe: bernoulli}

# Assume that age and severity modify the three drugs' effects alike. The report checks this.
interactions: class
# The least difference between two drugs' interactions that would matter: in the log odds ratio,
# per SD of a covariate.
margin: 0.3

reference: Placebo
targets:
  cedar: {study: CEDAR}
  # A population known by its summaries. It borrows its risk on placebo from a study.
  clinic: {age_mean: 62, age_sd: 8, severe_mean: 0.55, baseline: CEDAR}

methods: [bucher, maic, stc, nma, mlnmr]
seed: 1
