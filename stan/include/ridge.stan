// About the intercept at which an arm has the wanted mean risk, given what its covariates add to
// the predictor. Link 0 is the log, for which any wanted rate gives the same but for a constant.
real matching_intercept(vector shift, data vector weight, int link, data real wanted,
                        data real wanted_on_link) {
  if (link == 0) {
    return -log_sum_exp(shift + log(weight));
  }
  real centre = dot_product(weight, shift);
  real intercept = wanted_on_link * sqrt(1 + 0.35 * dot_product(weight, square(shift - centre)))
                   - centre;
  for (i in 1:2) {
    real odds = logit(1e-9 + (1 - 2e-9) * dot_product(weight, inverse_link(intercept + shift, link)));
    real higher = logit(1e-9 + (1 - 2e-9)
                               * dot_product(weight, inverse_link(intercept + 0.1 + shift, link)));
    intercept += (logit(wanted) - odds) * 0.1 / (higher - odds + 1e-4);
  }
  return intercept;
}
