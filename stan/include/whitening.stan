// Makes z nearly standard normal. Varying coefficients are standardised given their scale,
// which centres them as far as the data inform them and leaves no funnel either way.
if (n_scale == 0) {
  draw = coef_centre + rotation * z;
} else {
  // A softplus, 1 at z = 0. An exponential would make the upper tail too steep to step through.
  vector[n_scale] unbounded = log(expm1(1)) + scale_spread .* tail(z, n_scale);
  vector[n_scale] sds = scale_median .* log1p_exp(unbounded);
  vector[n_varying] variance = inv(varying_information + inv_square(sds[scale_of]));
  vector[n_varying] varying = variance .* varying_score
                              + sqrt(variance) .* z[n_fixed + 1:n_coef];
  draw = append_row(coef_centre + rotation * append_row(head(z, n_fixed), varying), sds);
  jacobian += sum(log_inv_logit(unbounded)) + 0.5 * sum(log(variance));
}
