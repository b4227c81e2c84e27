source("timing.R")
suppressMessages(library(netmeta))
report(function() {
  fit <- discomb(data$estimate, data$se, data$treatment, data$comparator, data$study,
                 inactive = "PBO")
  order <- order(fit$comps)
  c(fit$Comp.random[order], fit$seComp.random[order], fit$tau)
})
