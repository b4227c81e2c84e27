# Two trials against standard care, simulated by scripts/examples.py. Times are in months.
title: Time to progression on two antibodies (simulated)
outcome: survival
better: lower           # a lower hazard of progression

# Paths are relative to this file.
ipd: ipd.csv                          # a row for each patient of FIR
agd: agd.csv                          # HAZEL's patients, as `itclab reconstruct` would give them
agd_covariates: agd_covariates.csv    # HAZEL's published baseline table

# Each covariate, and the shape of its distribution within a trial.
covariates: {age: normal, severe: bernoulli}

# Assume that age and severity modify both drugs' effects alike. The report checks this.
interactions: class
# The least difference between two drugs' interactions that would matter: in the log hazard ratio,
# per SD of a covariate.
margin: 0.2

baseline: mspline       # the shape of each study's baseline hazard
times: [12, 24]         # for survival probabilities and restricted mean survival times

reference: Standard
targets:
  hazel: {study: HAZEL}

methods: [bucher, maic, stc, mlnmr]
seed: 1
