# Running on one machine.
cores: all
# The default scheduler solves an integer program for each round of jobs, which outlasts short ones.
scheduler: greedy
rerun-incomplete: true
show-failed-logs: true
