// Makes z nearly standard normal. Varying coefficients are standardised given their scale,
// which centres them as far as the data inform them and leaves no funnel either way.
if (n_scale == 0) {
  draw = coef_centre + rotation * z;
} else {
  vector[n_scale] log_scales = log_scale_centre + log_scale_spread .* tail(z, n_scale);
  vector[n_varying] variance = inv(varying_information + exp(-2 * log_scales[scale_of]));
  vector[n_varying] varying = variance .* varying_score
                              + sqrt(variance) .* z[n_fixed + 1:n_coef];
  draw = append_row(coef_centre + rotation * append_row(head(z, n_fixed), varying),
                    exp(log_scales));
  jacobian += sum(log_scales) + 0.5 * sum(log(variance));
}
