# Do summaries of information predict whether an interaction's interval covers?
# The design is that of Sofi-Mahmudi (2026). It is exact, so every scale and seed gives one answer.
# Only the extension, which samples real posteriors, depends on them.

# The paper's arm e1 is all the grids with the identity link, and e2 all those with the logit.
arms:
  e1_plain:
    data:
      link: identity
      # The evidence on component 3: own_ipd, additivity, ecological, curvature or absent.
      state: [own_ipd, absent]
      # The distance between the covariate means of the last two trials, in SDs.
      spread: &e1_spread [0.3, 0.6, 1, 1.4, 2, 3]
      # Patients in the network.
      n: &e1_n [1000, 3000, 10000]
    analysis: &e1_priors
      # SD of the normal prior on each interaction.
      prior_sd: [0.1, 0.5, 1, 2.5]
    replicates: 1
  e1_additivity:
    # Synergy is added to the interaction in the combination arms.
    data: {link: identity, state: additivity, spread: *e1_spread, n: *e1_n, synergy: [0, 0.2]}
    analysis: *e1_priors
    replicates: 1
  e1_ecological:
    # Discordance is added to the interaction in the aggregate arms.
    data: {link: identity, state: ecological, spread: *e1_spread, n: *e1_n, discordance: [0, 0.15, 0.4]}
    analysis: *e1_priors
    replicates: 1

  e2_plain:
    data: {link: logit, state: [own_ipd, absent], spread: &e2_spread [0.6, 2], n: &e2_n [3000, 10000]}
    analysis: &e2_priors {prior_sd: [0.1, 1]}
    replicates: 1
  e2_additivity:
    data: {link: logit, state: additivity, spread: *e2_spread, n: *e2_n, synergy: [0, 0.2]}
    analysis: *e2_priors
    replicates: 1
  e2_ecological:
    data: {link: logit, state: ecological, spread: *e2_spread, n: *e2_n, discordance: [0, 0.4]}
    analysis: *e2_priors
    replicates: 1
  e2_curvature:
    # The last two trials have one mean, and SDs of 1 and sd_ratio.
    data: {link: logit, state: curvature, sd_ratio: [1, 1.5, 3], n: *e2_n, discordance: [0, 0.4]}
    analysis: *e2_priors
    replicates: 1

  # The extension: twelve e2 scenarios, chosen by the rule in the manuscript, with simulated data.
  sampled_individual:
    <<: &sampled
      extension: true
      analysis: {prior_sd: 1}
      replicates: {quick: 6, published: 300, extended: 5000}
    data:
      <<: &simulated {link: logit, n: 3000, simulated: true}
      state: [own_ipd, additivity, absent]
      spread: 0.6
  sampled_ecological:
    <<: *sampled
    data: {<<: *simulated, state: ecological, spread: *e2_spread}
  sampled_curvature:
    <<: *sampled
    data: {<<: *simulated, state: curvature, sd_ratio: [1, 1.5, 3]}
  sampled_synergy:
    <<: *sampled
    data: {<<: *simulated, state: additivity, spread: 2, synergy: 0.2}
    analysis: *e2_priors
  sampled_discordant_ecological:
    <<: *sampled
    data: {<<: *simulated, state: ecological, spread: 2, discordance: 0.4}
  sampled_discordant_curvature:
    <<: *sampled
    data: {<<: *simulated, state: curvature, sd_ratio: 3, discordance: 0.4}

replicates_per_job: 1000

design:
  # On placebo at x = 0, with the logit link.
  baseline_risk: 0.3
  # True values; every component has the same.
  main_effect: -0.5
  prognostic: 0.3
  interaction: 0.4
  # SD of the prior on everything but the interactions.
  vague_sd: 10
  # Of the sampled fits. The approximation that they test has no heterogeneity.
  treatment_effects: fixed
  # Covariate means in the trials of components 1, 2 and 4, and midway between the last two trials.
  background_means: [0, 0.2, 0.1]
  target_mean: 0.1
  # Gauss-Hermite points.
  nodes: 64
  # The interval's probability.
  level: 0.95
  # Posterior draws in each fit of the extension.
  draws: 1000

summary:
  # Classes of coverage.
  failing_below: 0.9
  nominal_within: 0.01
  # Alarms: a contraction of at least this, and a target ratio below this.
  contraction_alarm: 0.5
  target_ratio_alarm: 1
  # The widest prior SD that counts as tight.
  tight_prior: 0.1
  # Two contractions are close if they differ by less than this.
  close_contraction: 0.02
  # How far the simulation may be from the approximation, if that is to hold: in coverage, and in
  # bias and posterior SD as shares of the approximate posterior SD.
  coverage_tolerance: 0.05
  bias_tolerance: 0.25
  posterior_sd_tolerance: 0.1
