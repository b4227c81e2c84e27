data <- read.csv(commandArgs(trailingOnly = TRUE))

# Prints the CPU seconds and the answer, by the rule of `warm` in benchmarks/timing.py.
report <- function(work) {
  cpu <- function(expression) sum(system.time(expression)[1:2])
  seconds <- cpu(answer <- work())
  if (seconds <= 1) {
    repeats <- floor(0.3 / max(seconds, 1e-3)) + 1
    seconds <- cpu(for (i in seq_len(repeats)) work()) / repeats
  }
  cat(sprintf("%.17g", c(seconds, answer)))
}
