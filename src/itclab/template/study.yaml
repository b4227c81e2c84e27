# When does adjusting an indirect comparison for a covariate pay?
# scripts/STUDY_NAME/settings.py declares every factor and setting.

# An arm runs every combination of its factors.
arms:
  main:
    data:
      # What the covariate adds to either treatment's log odds ratio, for each SD.
      modification: [0, 0.6]
      # The covariate's mean in the BC trial; in the AC trial it is 0.
      shift: [0.25, 0.5, 1]
      # Patients in each arm of each trial.
      arm_size: [100, 400]
    # Replicates a scenario. `quick` is the pilot: `itclab size STUDY_NAME` sizes the others.
    replicates: {quick: 100, published: 2000, extended: 10000}

# Replicates packed into one job. This changes the start-up cost, never a result.
replicates_per_job: {quick: 600, published: 10000, extended: 50000}

# What the fits read: changing a value reruns them.
design:
  # Log odds under C where the covariate is 0, and its log odds ratio for each SD.
  intercept: -0.5
  prognostic_effect: 0.5
  # Log odds ratios against C where the covariate is 0.
  effect_a: -0.7
  effect_b: -0.4

# What only the summaries read: changing a value reruns no fit.
summary:
  # Of the confidence intervals.
  level: 0.95
  # A method succeeds in a scenario if its bias and coverage are this close to the ideal.
  bias_tolerance: 0.1
  coverage_tolerance: 0.025
  # It must also give an estimate in all but this share of the replicates.
  failure_tolerance: 0.05
