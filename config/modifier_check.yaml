# Can ML-NMR's check of the shared effect modifier assumption see a violation that matters?
# The design is that of Sofi-Mahmudi (2026).

# An arm runs every combination of its factors. Arms with the same data factors and `stream`
# analyse the same simulated networks.
arms:
  registered:
    data:
      # The violation: A's interaction with x1 less C's, on the log odds scale. Keep 0, the null.
      drift: [0, 0.3, 0.6, 1.2]
      # Trials in the network. One, of A, has individual data; the rest alternate C and A.
      studies: [6, 12]
      # SD of the covariate means between trials.
      spread: [0.25, 0.6]
      # SD of the treatment effects between trials, which the fixed-effect fits ignore.
      heterogeneity: [0, 0.15]
    analysis:
      # SD of the normal prior on each prognostic effect and interaction.
      prior_sd: 2.5
    # Networks a cell.
    replicates: {quick: 2, published: 50, extended: 500}

  # A violation just short of material. It takes no part in the weighted summaries.
  boundary:
    data: {drift: 0.15, studies: [6, 12], spread: [0.25, 0.6], heterogeneity: [0, 0.15]}
    analysis: {prior_sd: 2.5}
    replicates: {quick: 1, published: 50, extended: 500}

  # The least informative registered networks again, under a tighter prior.
  prior:
    data: {drift: [0, 0.3, 0.6, 1.2], studies: 6, spread: 0.25, heterogeneity: [0, 0.15]}
    analysis: {prior_sd: 1}
    replicates: {quick: 1, published: 30, extended: 500}

  # Every registered network under that prior. It shares the fits of the arm above.
  full_prior:
    extension: true
    data:
      drift: [0, 0.3, 0.6, 1.2]
      studies: [6, 12]
      spread: [0.25, 0.6]
      heterogeneity: [0, 0.15]
    analysis: {prior_sd: 1}
    replicates: {quick: 0, published: 0, extended: 500}

  # Does the verdict depend on the integration rule?
  quadrature:
    data: {drift: [0, 0.6], studies: 12, spread: 0.6, heterogeneity: 0}
    analysis:
      prior_sd: 2.5
      # The other arms use `accurate`. Each rule is compared with `sobol64`; `sobol64_repeat`
      # changes only the sampler's random numbers, and so is the control.
      integration: [sobol64, sobol64_repeat, sobol256, accurate]
      # `x1` fits only the two models that the check on x1 needs; the other arms fit `all` four.
      models: x1
    # A label of its own gives this arm new networks.
    stream: quadrature
    replicates: {quick: 1, published: 12, extended: 500}

# Replicates packed into one job. This changes the start-up cost, never a result.
replicates_per_job: {quick: 1, published: 50, extended: 1000}

# What the fits read: changing a value reruns them.
design:
  individual_arm_size: 250
  aggregate_arm_size: 200
  # Placebo log odds at x = 0, between trials. This mean gives a marginal risk of 0.30.
  intercept_mean: -0.9217
  intercept_sd: 0.15
  # Log odds ratio of either treatment against placebo at x = 0.
  treatment_effect: 0.7
  # Log odds ratio of either covariate under placebo.
  prognostic_effect: 0.4
  # What a treatment adds to that; on x1, A adds half the drift more and C half the drift less.
  interaction: 0.3
  # Of x1 and x2, which are normal with unit variance in every population.
  correlation: 0.25
  # Marginal placebo risk of every target, which the estimator is told.
  target_placebo_risk: 0.30
  # Mean of x1 in each target population.
  displacements: [0, 0.5, 1, 1.5]
  # The target at which the margin ε, the verdict and the decision curve are defined.
  primary_displacement: 1
  # An error in the risk difference of C against A is material when it exceeds this.
  material_error: 0.03
  # Of the interval that the `interval` rule reads.
  credible_level: 0.95
  # SD of the normal prior on the trial intercepts and treatment effects.
  vague_prior_sd: 10
  # The original's fits ignore heterogeneity, which the library would model by default.
  treatment_effects: fixed
  # Posterior draws a fit.
  draws: 2000

# What only the summaries read: changing a value reruns no fit.
summary:
  # A DIC rule fires when freeing an interaction lowers DIC by more than its cut.
  dic_cuts: [2, 5, 10]
  # The cut behind the verdict and the check-then-relax strategy.
  primary_dic_cut: 5
  # The `margin` and `affirm` rules fire above this posterior probability.
  posterior_probability: 0.95
  # How common each level is taken to be in practice; every registered level needs a weight.
  # A cell's weight is the product over its factors.
  deployment_weights:
    drift: {0: 0.4, 0.3: 0.3, 0.6: 0.2, 1.2: 0.1}
    studies: {6: 0.55, 12: 0.45}
    spread: {0.25: 0.5, 0.6: 0.5}
    heterogeneity: {0: 0.35, 0.15: 0.65}
  # Risks of material error at which distrusting an analysis breaks even, for the decision curve.
  decision_thresholds: [0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6]
  # The thresholds that the original study registered.
  claims:
    # The gate: an upper bound on the risk of material error after a pass must fall below this.
    pass_risk: 0.10
    # M1: that risk rises by at least this from the undisplaced to the farthest target.
    risk_rise: 0.20
    # M2: A's posterior contracts by at least this much more than C's.
    contraction_gap: 0.20
    # M3: the type I errors of the interval and DIC rules differ by at least this.
    type1_gap: 0.05
    # M4: the two rules disagree in at least this share of checks.
    disagreement: 0.10
