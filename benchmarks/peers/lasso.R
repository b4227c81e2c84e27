# The least cross-validated error of each data set, with only the products penalised.
source("timing.R")
suppressMessages(library(glmnet))
sets <- lapply(split(data, data$set), function(set) {
  x <- as.matrix(set[startsWith(names(set), "x")])
  free <- cbind(model.matrix(~ factor(trial) * treated, set)[, -1], x)
  list(x = cbind(free, x * set$treated), y = set$y, foldid = set$fold + 1,
       penalty.factor = rep(0:1, c(ncol(free), ncol(x))))
})
report(function() sapply(sets, function(set) min(do.call(cv.glmnet, set)$cvm)))
