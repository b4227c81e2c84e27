# Can shared components reconnect a survival network?
# The example is that of the survival vignette of the R package cpaic (Sofi-Mahmudi, 2026).

arms:
  main:
    analysis:
      # Each fit is a scenario, and the paper needs them all. The first three ML-NMR models make
      # the original's choices; scripts/survival_bridge/models.py sets out all six.
      fit:
        - description
        - stc
        - maic
        - oracle
        - piecewise
        - mspline
        - mspline_random
        - piecewise_corrected
        - mspline_corrected
        - default
    # One network, at every scale.
    replicates: 1

# Fits packed into one job. This changes the start-up cost, never a result.
replicates_per_job: 3

inputs:
  - config/data/heart_failure/ipd.csv
  - config/data/heart_failure/agd.csv
  - config/data/heart_failure/agd_covariates.csv

# What the fits read: changing a value reruns them.
design:
  # `paper` analyses the original's own data, in config/data/heart_failure/. `simulated` draws a new
  # network from `truth` and `trials`, and `--config seed=7` then gives another. The published
  # values describe the original's data alone.
  data: paper
  # With x = egfr_c = (eGFR - 60) / 10, the cumulative hazard at month t is
  # rate * t^shape * exp(intercept + prognostic_effect * x + sum over components of main + slope * x).
  # The paper's data were drawn from these values: change them only with `data: simulated`.
  truth:
    rate: 0.022
    shape: 1.2
    prognostic_effect: -0.35
    components:
      A: {main: -0.20, slope: 0.05}
      B: {main: -0.35, slope: 0}
      M: {main: -0.30, slope: 0.18}
      S: {main: -0.26, slope: -0.08}
    # x is normal with this SD in every trial.
    modifier_sd: 1.8
    # Per month.
    dropout_rate: 0.008
    # The month at which everyone still at risk is censored.
    follow_up: 36
    # A late entrant joins at a time that is uniform between these months.
    late_entry: [1, 8]
  # `patients` is per arm, `mean` is that of x, and `late_share` is the chance of entering late.
  # A trial without `ipd` gives its survival times, and only the mean and SD of x in each arm.
  trials:
    HF-1: {arms: [Std, Std+B], patients: 50, mean: 0.8, intercept: 0.10}
    HF-2: {arms: [Std, Std+M], patients: 150, mean: 0.6, ipd: true}
    HF-3: {arms: [B+M, B+M+S], patients: 150, mean: -0.2, ipd: true}
    HF-4: {arms: [B+M, B+M+S], patients: 150, mean: -0.6, ipd: true}
    HF-5: {arms: [B+M, B+M+A], patients: 50, mean: 0.2, intercept: -0.05}
    HF-6: {arms: [Std, Std+M], patients: 50, mean: 1.2, intercept: 0.05, late_share: 0.3}
  # The comparison across the gap. Other effects too are shown against this comparator.
  treatment: B+M+S
  comparator: Std+B
  # The influence of each trial is shown on `treatment` against this.
  influence_comparator: Std
  # Mean x of the target population, and of a second one for ML-NMR.
  target: -1
  second_target: 1
  # Values of x for the figures that follow the target along the modifier.
  grid: [-2, -1.75, -1.5, -1.25, -1, -0.75, -0.5, -0.25, 0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75, 2]
  # Of MAIC's bootstrap.
  resamples: 200
  # False takes the resamples' plain SD, as the original does. True, the library's default, does
  # not let it below the corrected sandwich.
  small_sample: false
  # Of component STC and MAIC. `normal` takes tau as known, as the original does; `averaged`, the
  # library's default, allows for its uncertainty.
  interval: normal
  # Months at which the piecewise hazard steps.
  cuts: [9, 18, 27]
  # Cubic M-splines in the original's basis.
  functions: 5
  # The original's priors, and its model of heterogeneity in all fits but `mspline_random`.
  priors: {autoscale: false, intercept_at: zero, intercept: 2.5, treatment: 2.5, prognostic: 1, heterogeneity: 1}
  treatment_effects: fixed
  # Sobol points in the original's integration.
  points: 8
  # Posterior draws of each fit. Two models differ in elpd by under 1, which takes this many to see.
  draws: 6000
  # A trial in the target population, large enough to tell a conditional effect from a marginal one.
  oracle_arms: [B+M, B+M+S]
  oracle_patients: 150000

# What only the summaries read: changing a value reruns no fit.
summary:
  # Equal groups with these constant hazards, followed to this time, show the bias of taking
  # expected events as person-time times the mean hazard.
  shortcut_hazards: [0.1, 0.4]
  shortcut_follow_up: 10
