// Makes z nearly standard normal.
// A hyperbola stretches one side of each axis, as a trial with few events needs.
vector[n_fixed] radius = sqrt(square(head(z, n_fixed)) + 2.25);
vector[n_fixed] skewed = head(z, n_fixed) + skew .* (radius - 1.5);
target += sum(log1p(skew .* head(z, n_fixed) ./ radius));

if (n_scale == 0) {
  theta = coef_centre + rotation * skewed;
} else {
  // A softplus, 1 at z = 0. An exponential would make the upper tail too steep to step through.
  vector[n_scale] unbounded = log(expm1(1)) + scale_spread .* tail(z, n_scale);
  vector[n_scale] sds = scale_median .* log1p_exp(unbounded);
  for (s in 1:n_scale) {
    if (scale_width[s] > 0) {  // squeezed into its interval
      real share = sds[s] / scale_width[s];
      sds[s] = scale_floor[s] - scale_width[s] * expm1(-share);
      target += -share;
    }
  }
  // Varying coefficients are standardised given their scale, which centres them as far as the
  // data inform them and leaves no funnel either way.
  vector[n_varying] variance = inv(varying_information + inv_square(sds[scale_of]));
  vector[n_varying] varying = variance .* varying_score
                              + sqrt(variance) .* z[n_fixed + 1:n_coef];
  theta = append_row(coef_centre + rotation * append_row(skewed, varying), sds);
  target += sum(log_inv_logit(unbounded)) + 0.5 * sum(log(variance));
}

// As an aggregate arm's slopes change, its intercept follows a curve to keep its mean outcome.
// No slope is moved by this, so it has a Jacobian of 1.
if (n_ridges > 0) {
  vector[n_ridges * n_covariates] ridge_slopes = ridge_slope_map * head(theta, n_coef);
  vector[n_ridges] intercepts;
  for (i in 1:n_ridges) {
    int x1 = blocks[ridge_block[i], 7];
    int x2 = blocks[ridge_block[i], 8];
    vector[n_covariates] own = segment(ridge_slopes, (i - 1) * n_covariates + 1, n_covariates);
    int how = blocks[ridge_block[i], 3];
    intercepts[i] = matching_intercept(predictors(how, 0, own, x[x1:x2], node),
                                       how == NORMAL() ? node_weight : x_weight[x1:x2], ridge_link,
                                       ridge_risk[i], ridge_risk_on_link[i]);
  }
  theta += append_row(ridge_response * intercepts, zeros_vector(n_scale));
}
