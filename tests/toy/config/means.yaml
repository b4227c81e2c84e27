# Estimators of a normal mean: a study small enough to test the workflow with.
arms:
  main:
    data: {size: [4, 16]}
    analysis: {estimator: [mean, median]}
    replicates: {quick: 3, published: 400, extended: 5600}
replicates_per_job: 1000
design: {mean: 1}
summary: {tolerance: 0.5}
