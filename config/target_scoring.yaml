# Does the ranking of indirect comparisons survive scoring against a declared target?
# The design is that of Sofi-Mahmudi (2026).

# An arm runs every combination of its factors.
arms:
  main:
    data: &cells
      # Covariate mean of the declared target population.
      target_mean: [0, 0.6, 1.2]
      # What B adds to the covariate's log odds ratio. At `a_modification`, A and B share it.
      b_modification: [0.3, 0.6]
    # Pairs of trials a cell. `extended` is meant to separate the two STCs.
    replicates: {quick: 1000, published: 1000, extended: 50000}
  # The first replicates of the same cells, analysed by ML-NMR as well.
  mlnmr:
    extension: true
    data: *cells
    analysis: {with_mlnmr: true}
    replicates: {quick: 10, published: 400, extended: 2000}

# Replicates packed into one job. This changes the start-up cost, never a result.
replicates_per_job: {quick: 3000, published: 3000, extended: 300000}

# What the fits read: changing a value reruns them.
design:
  # Patients in each arm of both trials.
  arm_size: 300
  # Covariate means of the AC trial, which has individual data, and of the BC trial.
  ac_mean: 0
  bc_mean: 0.6
  # The covariate is normal with this SD in every population.
  covariate_sd: 1
  # Log odds on C at x = 0.
  intercept: -0.5
  # The covariate's log odds ratio on C.
  prognostic_effect: 0.5
  # Log odds ratios of A and of B against C at x = 0.
  a_effect: -0.5
  b_effect: -0.7
  # What A adds to the covariate's log odds ratio.
  a_modification: 0.3

# What only the summaries read: changing a value reruns no fit.
summary:
  # RMSEs this close are a tie: only numerical error separates them.
  tie_tolerance: 1.0e-7
