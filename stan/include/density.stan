// From theta, the log prior (up to a constant) and each block's log-likelihood.
vector[n_coef] coef = head(theta, n_coef);
vector[n_scale] scales = tail(theta, n_scale);

real log_prior = -0.5 * dot_product(prior_df + 1, log1p(square(
  (append_row(head(coef, n_fixed), scales) - prior_location) ./ prior_scale) ./ prior_df));
if (n_varying > 0) {
  log_prior += normal_lpdf(tail(coef, n_varying) | 0, scales[scale_of]);
}

matrix[1 + n_covariates, n_arms] arm_coef = to_matrix(
  csr_matrix_times_vector(n_arms * (1 + n_covariates), n_coef, design_value, design_column,
                          design_row_start, coef),
  1 + n_covariates, n_arms);

vector[n_blocks] log_lik;
for (b in 1:n_blocks) {
  int integration = blocks[b, 2];
  int row1 = blocks[b, 3];
  int row2 = blocks[b, 4];
  int x1 = blocks[b, 5];
  int x2 = blocks[b, 6];
  real intercept = arm_coef[1, blocks[b, 1]];
  vector[n_covariates] slopes = tail(col(arm_coef, blocks[b, 1]), n_covariates);

  if (integration == PATIENTS) {
    log_lik[b] = binary_patients(events[row1:row2], x[x1:x2], intercept, slopes, link);
  } else if (integration == POINTS) {
    log_lik[b] = binary_arm(events[row1], row_size[row1], intercept + x[x1:x2] * slopes,
                            x_weight[x1:x2], link, two_parameter);
  } else {
    real centre = intercept + x[x1] * slopes;
    real variance = dot_self(x[x1 + 1:x2] * slopes);
    if (n_mixture > 0) {
      log_lik[b] = binomial_real(events[row1], row_size[row1],
                                 normal_risk(centre, variance, mixture_weight, mixture_variance));
    } else {
      // The root has no derivative at zero.
      log_lik[b] = binary_arm(events[row1], row_size[row1], centre + sqrt(variance + 1e-12) * node,
                              node_weight, link, two_parameter);
    }
  }
}
