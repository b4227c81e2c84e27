# The fitting routine behind coxph, which spares it the formula and the concordance.
source("timing.R")
library(survival)
x <- as.matrix(data[startsWith(names(data), "x")])
report(function() {
  fit <- coxph.fit(x, Surv(data$time, data$status), NULL, NULL, NULL, coxph.control(), NULL,
                   "efron", NULL, resid = FALSE)
  c(fit$coefficients, sqrt(diag(fit$var)))
})
