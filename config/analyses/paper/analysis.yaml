# Our trial against a rival's paper, simulated by scripts/examples.py. docs/paper.md explains it.
title: Drug A against a published trial of Drug B (simulated)
outcome: survival
time_unit: months
better: lower

ipd: ipd.csv                   # our patients
agd_covariates: baseline.csv   # the paper's baseline table
contrasts: contrasts.csv       # the paper's hazard ratio

covariates: {age: normal, severe: bernoulli, ecog: categorical, smoker: bernoulli}
include: {ecog: [0, 1]}        # the paper's entry criteria, applied to our patients
modifiers: [age, severe]       # what changes the drugs' effects, for STC and ML-NMR

times: [12, 24]
reference: Standard
targets:
  maple: {study: MAPLE}
methods: [bucher, maic, stc, mlnmr]
