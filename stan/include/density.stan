// From theta, the log prior (up to a constant) and each block's log-likelihood.
vector[n_coef] coef = head(theta, n_coef);
vector[n_scale] scales = tail(theta, n_scale);

vector[n_fixed + n_scale] standard = csr_matrix_times_vector(
  n_fixed + n_scale, n_fixed + n_scale, prior_value, prior_column, prior_row_start,
  (append_row(head(coef, n_fixed), scales) - prior_location) ./ prior_scale);
real log_prior = -0.5 * dot_product(prior_df + 1, log1p(square(standard) ./ prior_df));
if (n_varying > 0) {
  log_prior += normal_lpdf(tail(coef, n_varying) | 0, scales[scale_of]);
}

vector[n_arms * n_terms] arm_coef = csr_matrix_times_vector(
  n_arms * n_terms, n_coef, design_value, design_column, design_row_start, coef);

for (a in 1:n_sparse) {
  real eta = sparse_row[a] * segment(arm_coef, (sparse_arm[a] - 1) * n_terms + 1, 1 + n_covariates);
  log_prior += pseudo_events[a] * (odds > 0 ? odds * eta - 2 * log1p_exp(odds * eta) : eta);
}

vector[n_blocks] log_lik;
for (b in 1:n_blocks) {
  int start = (blocks[b, 1] - 1) * n_terms + 1;
  int family = blocks[b, 2];
  int integration = blocks[b, 3];
  int detail = blocks[b, 4];
  int row1 = blocks[b, 5];
  int row2 = blocks[b, 6];
  int x1 = blocks[b, 7];
  int x2 = blocks[b, 8];
  real intercept = arm_coef[start];
  vector[n_covariates] slopes = arm_coef[start + 1:start + n_covariates];

  if (family == CONTINUOUS) {
    real squares = dot_self(row_total[row1:row2] - intercept * x_weight[x1:x2] - x[x1:x2] * slopes);
    real sigma = detail > 0 ? scales[detail] : 1;
    log_lik[b] = -0.5 * squares / square(sigma) - sum(row_size[row1:row2]) * log(sigma);
  } else if (family == BINARY && integration == PATIENTS) {
    log_lik[b] = binary_patients(events[row1:row2], x[x1:x2], intercept, slopes, link);
  } else if (integration == NORMAL && n_mixture > 0) {
    real risk = normal_risk(intercept + x[x1] * slopes, dot_self(x[x1 + 1:x2] * slopes),
                            mixture_weight, mixture_variance);
    log_lik[b] = binomial_real(events[row1], row_size[row1], risk);
  } else {
    // The linear predictor of each patient, point or node.
    int n = integration == NORMAL ? n_nodes : x2 - x1 + 1;
    vector[n] eta;
    if (integration == NORMAL) {
      // The root has no derivative at zero.
      eta = intercept + x[x1] * slopes + sqrt(dot_self(x[x1 + 1:x2] * slopes) + 1e-12) * node;
    } else {
      eta = intercept + x[x1:x2] * slopes;
    }

    if (family == BINARY) {
      log_lik[b] = binary_arm(events[row1], row_size[row1], eta,
                              integration == NORMAL ? node_weight : x_weight[x1:x2], link,
                              two_parameter);
    } else if (family == COUNT && integration == PATIENTS) {
      log_lik[b] = counts(row_total[row1:row2], row_size[row1:row2], eta, dispersion[b]);
    } else if (family == COUNT) {
      real log_rate = log_sum_exp(eta + log(integration == NORMAL ? node_weight : x_weight[x1:x2]));
      log_lik[b] = counts(row_total[row1:row2], row_size[row1:row2], [log_rate]', dispersion[b]);
    } else {
      vector[n_basis] weights = exp(arm_coef[start + n_covariates + 1:start + n_terms - 1]);
      if (integration == PATIENTS) {
        log_lik[b] = survival_patients(detail, survived[row1:row2], final[row1:row2], weights, eta);
      } else {
        log_lik[b] = survival_arm(detail, survived[row1:row2], final[row1:row2], weights, eta,
                                  integration == NORMAL ? node_weight : x_weight[x1:x2],
                                  row_size[row1:row2]);
      }
    }
  }
}
