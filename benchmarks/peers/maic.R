# MAIC of a hazard ratio and its bootstrap. The z columns are imbalances.
source("timing.R")
library(survival)
set.seed(1)
z <- as.matrix(data[startsWith(names(data), "z")])
times <- Surv(data$time, data$status)
treated <- matrix(as.double(data$treated))

estimate <- function(rows) {
  own <- z[rows, ]
  tilt <- optim(numeric(ncol(z)), function(a) mean(exp(own %*% a)),
                function(a) crossprod(own, exp(own %*% a)) / nrow(own),
                method = "BFGS", control = list(reltol = 1e-12))$par
  coxph.fit(treated[rows, , drop = FALSE], times[rows], NULL, NULL, NULL, coxph.control(),
            drop(exp(own %*% tilt)), "efron", NULL, resid = FALSE)$coefficients
}

arms <- split(seq_len(nrow(z)), data$treated)
report(function() {
  resampled <- replicate(1000, estimate(unlist(lapply(arms, sample, replace = TRUE), FALSE, FALSE)))
  c(estimate(seq_len(nrow(z))), sd(resampled))
})
