# Running on a Slurm cluster; docs/cluster.md explains it. Each rule sets its own memory and time.
executor: slurm
# The most jobs queued or running at once.
jobs: 200
# For the light rules, which stay on the machine that runs Snakemake.
local-cores: 2
scheduler: greedy

# Each retry has twice the memory and time of the attempt before it.
retries: 2
keep-going: true
rerun-incomplete: true
show-failed-logs: true
# Seconds that a shared file system may take to show one node's file to another.
latency-wait: 60

# sacct, the plugin's default, waits for ever on a cluster that keeps no accounts.
slurm-status-command: squeue
# Checks slow down to one in 180 s. The plugin turns to sacct if Slurm forgets finished jobs
# within three times this number, so at 60 it does so whenever squeue could miss one.
slurm-init-seconds-before-status-checks: 60

# If the cluster's defaults will not do:
# default-resources:
#   slurm_account: my_project
#   slurm_partition: short
