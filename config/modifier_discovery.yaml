# Does a cross-validated lasso find effect modifiers correctly and repeatably?
# The design is that of Sofi-Mahmudi (2026).

arms:
  main:
    data:
      # Two-arm trials, which share the patients equally.
      trials: [3, 6, 12]
      # How many of the ten covariates, counting from x1, truly modify the effect.
      modifiers: [1, 3]
      # What one SD of an unobserved trial-level factor adds to the treatment effect.
      confounding: [0, 0.3]
    # Pairs of datasets a cell. Each is analysed by both models at both penalties.
    replicates: {quick: 300, published: 300, extended: 10000}

  # Stability selection of within-trial interactions, on the same datasets.
  stability:
    extension: true
    data: {trials: [3, 6, 12], modifiers: [1, 3], confounding: [0, 0.3]}
    analysis: {selector: subsampling}
    replicates: {quick: 20, published: 300, extended: 2500}

# Replicates packed into one job. This changes the start-up cost, never a result.
replicates_per_job: {quick: 900, published: 900, extended: 10000}

# What the fits read: changing a value reruns them.
design:
  # In all trials together; a multiple of twice each number of trials.
  patients: 2400
  # SD of the covariate means between trials. Within a trial every covariate has SD 1.
  spread: 0.5
  # Under confounding, a trial's mean of x10 is this multiple of the unobserved factor ...
  tracking_slope: 0.7
  # ... plus normal noise with this SD.
  tracking_sd: 0.3
  # Coefficient of each covariate in the control arm.
  prognostic_effect: 0.3
  # Treatment effect where the covariates and the unobserved factor are zero.
  treatment_effect: -0.5
  # What treatment adds to the coefficient of each true modifier.
  interaction: 0.2
  # SD of the outcome about its mean.
  residual_sd: 1
  # Mean of every covariate in the target population.
  target_mean: 0.5
  # Of the cross-validation.
  folds: 5
  # Of stability selection. Every size is tried with every threshold.
  subsampling:
    # Splits of a dataset into two halves.
    pairs: 50
    # Each half votes for this many covariates, the first to enter its path.
    sizes: [2, 3, 4, 5]
    # A covariate is selected if at least this share of the halves vote for it.
    thresholds: [0.6, 0.75, 0.9]

# What only the summaries read: changing a value reruns no fit.
summary:
  # A model and penalty are usable if, in every cell, the mean stability is at least this ...
  least_stability: 0.8
  # ... and the mean number of false modifiers is at most this.
  most_false_modifiers: 0.5
  # The rule of stability selection that the extension's protocol names ...
  primary_size: 3
  primary_threshold: 0.9
  # ... and the power that it needs in every cell, besides being usable, to succeed.
  least_power: 0.8
