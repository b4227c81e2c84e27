# These keys apply to every study. Override one for a run with, say, `--config seed=7`.
# Every other YAML file in this folder is a study.

# quick: minutes. published: the papers' replicate counts. extended: meant for a cluster.
scale: quick

# All random numbers follow from this whole number.
seed: 1

# The most replicates in one fit job; null leaves it to each study. It never changes a result.
replicates_per_job: null

# What runs the Stan program. cmdstan: the reference. embedded: needs no compiler.
engine: cmdstan
