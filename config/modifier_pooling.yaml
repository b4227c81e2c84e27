# Instead of testing whether a class shares its effect modifiers, why not pool them partly?
# The networks are those of modifier_check.yaml, which explains the factors and the true model.

# An arm runs every combination of its factors. Both analyse the same heterogeneous networks.
arms:
  fixed:
    data:
      drift: [0, 0.3, 0.6, 1.2]
      studies: [6, 12]
      spread: [0.25, 0.6]
      heterogeneity: [0, 0.15]
      # The first is of A and the second of C.
      individual_studies: [1, 2]
    analysis: {treatment_effects: fixed}
    # Networks a cell. A few cells stand in for these two arms at `quick`.
    replicates: {quick: 0, published: 18, extended: 500}

  random:
    data:
      drift: [0, 0.3, 0.6, 1.2]
      studies: [6, 12]
      spread: [0.25, 0.6]
      heterogeneity: 0.15
      individual_studies: [1, 2]
    analysis: {treatment_effects: random}
    replicates: {quick: 0, published: 18, extended: 500}

  pilot:
    data:
      drift: [0, 0.3, 0.6, 1.2]
      studies: 12
      spread: 0.6
      heterogeneity: 0.15
      individual_studies: [1, 2]
    analysis: {treatment_effects: [fixed, random]}
    replicates: {quick: 1, published: 0, extended: 0}

# Replicates packed into one job. This changes the start-up cost, never a result.
replicates_per_job: {quick: 8, published: 18, extended: 250}

# What the fits read: changing a value reruns them.
design:
  individual_arm_size: 250
  aggregate_arm_size: 200
  intercept_mean: -0.9217
  intercept_sd: 0.15
  treatment_effect: 0.7
  prognostic_effect: 0.4
  interaction: 0.3
  correlation: 0.25
  target_placebo_risk: 0.30
  # Mean of x1 in the target.
  primary_displacement: 1
  credible_level: 0.95
  # SDs of the normal priors: on intercepts and treatment effects; on slopes and interactions.
  vague_prior_sd: 10
  prior_sd: 2.5
  # SD of the half-normal prior on the random effects' SD.
  heterogeneity_prior_sd: 0.5
  # The exchangeable strategies, and the SD of the half-normal prior on each one's spread of
  # interactions within the class. `exchangeable` has the library's default.
  pooling: {exchangeable_tight: 0.25, exchangeable: 0.5, exchangeable_wide: 1}
  # `check` frees a covariate's interaction if that lowers DIC by more than this.
  dic_cut: 5
  # Posterior draws a fit.
  draws: 1000

# What only the summaries read: changing a value reruns no fit.
summary:
  # Success needs at least this coverage at every drift.
  least_coverage: 0.9
  # How common each drift is taken to be, as in modifier_check.yaml.
  drift_weights: {0: 0.4, 0.3: 0.3, 0.6: 0.2, 1.2: 0.1}
