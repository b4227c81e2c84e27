// How a block is averaged over covariates.
int PATIENTS() { return 1; }  // not at all: each row has its own
int POINTS() { return 2; }    // over weighted points
int NORMAL() { return 3; }    // in one dimension; x holds the mean, then a root of the covariance

// The linear predictor of each patient, point or node.
vector predictors(int integration, real intercept, vector slopes, data matrix x, data vector node) {
  if (integration == NORMAL()) {
    // The root has no derivative at zero.
    return intercept + x[1] * slopes + sqrt(dot_self(x[2:rows(x)] * slopes) + 1e-12) * node;
  }
  return intercept + x * slopes;
}
