# Running on one machine. Snakemake finds this through the link `profiles` beside the Snakefile.
cores: all
# The default scheduler solves an integer program for each round of jobs, which outlasts short ones.
scheduler: greedy
rerun-incomplete: true
show-failed-logs: true
