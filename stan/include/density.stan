// From theta, the log posterior. The likelihood has all its constants, and the prior has not.
vector[n_coef] coef = head(theta, n_coef);
vector[n_scale] scales = tail(theta, n_scale);

vector[n_scale] powered = scales;
for (s in 1:n_scale) {
  if (scale_power[s] != 1) {
    powered[s] = scale_power[s] == 0 ? log(scales[s]) : square(scales[s]);
  }
}
vector[n_fixed + n_scale] standard = sparse_product(
  prior_value, prior_column, prior_row_start,
  (append_row(head(coef, n_fixed), powered) - prior_location) ./ prior_scale);
real log_prior = -0.5 * dot_product(prior_df + 1, log1p(square(standard) ./ prior_df));
for (s in 1:n_scale) {
  if (scale_power[s] != 1) {
    log_prior += (scale_power[s] - 1) * log(scales[s]);  // the Jacobian
  }
  if (scale_width[s] > 0) {
    log_prior += scales[s] < scale_floor[s] || scales[s] > scale_floor[s] + scale_width[s]
                 ? negative_infinity() : 0;
  }
}
if (n_varying > 0) {
  log_prior += normal_lpdf(tail(coef, n_varying) | 0, scales[scale_of]);
}

vector[n_arms * n_terms] arm_coef = sparse_product(design_value, design_column, design_row_start, coef);
if (n_products > 0) {
  vector[n_products] gain = (product_slope * coef) .* (product_regressor * coef + product_offset);
  for (p in 1:n_products) {
    arm_coef[(product_arm[p] - 1) * n_terms + 1] += gain[p];
  }
}

for (a in 1:n_sparse) {
  real eta = sparse_row[a] * segment(arm_coef, (sparse_arm[a] - 1) * n_terms + 1, 1 + n_covariates);
  log_prior += pseudo_events[a] * (odds > 0 ? odds * eta - 2 * log1p_exp(odds * eta) : eta);
}

vector[n_blocks] log_lik;
for (b in 1:n_blocks) {
  int start = (blocks[b, 1] - 1) * n_terms + 1;
  int outcome = blocks[b, 2];
  int integration = blocks[b, 3];
  int detail = blocks[b, 4];
  int row1 = blocks[b, 5];
  int row2 = blocks[b, 6];
  int x1 = blocks[b, 7];
  int x2 = blocks[b, 8];
  real intercept = arm_coef[start] + arm_offset[blocks[b, 1]];
  vector[n_covariates] slopes = arm_coef[start + 1:start + n_covariates];

  if (outcome == BINARY) {
    log_lik[b] = binary_block(row_events[row1:row2], row_size[row1], integration, intercept, slopes,
                              x[x1:x2], node, integration == NORMAL() ? node_weight : x_weight[x1:x2],
                              link, two_parameter, mixture_weight, mixture_variance);
  } else if (outcome == CONTINUOUS) {
    log_lik[b] = continuous_block(row_total[row1:row2], row_size[row1:row2], intercept, slopes,
                                  x[x1:x2], x_weight[x1:x2], detail > 0 ? scales[detail] : 1.0);
  } else if (outcome == COUNT) {
    log_lik[b] = count_block(row_total[row1:row2], row_size[row1:row2], integration,
                             predictors(integration, intercept, slopes, x[x1:x2], node),
                             integration == NORMAL() ? node_weight : x_weight[x1:x2], dispersion[b]);
  } else if (outcome == SURVIVAL) {
    log_lik[b] = survival_block(detail, survived[row1:row2], final[row1:row2], row_size[row1:row2],
                                integration,
                                predictors(integration, intercept, slopes, x[x1:x2], node),
                                integration == NORMAL() ? node_weight : x_weight[x1:x2],
                                arm_coef[start + n_covariates + 1:start + n_terms - 1]);
  } else if (outcome == ORDERED) {
    log_lik[b] = ordered_block(row_events[row1:row2], row_size[row1:row2], integration, intercept,
                               slopes, x[x1:x2], x_weight[x1:x2], link, mixture_weight,
                               mixture_variance,
                               arm_coef[start + n_covariates + 1:start + n_terms - 1]);
  } else if (outcome == CONTRAST) {
    log_lik[b] = 0;  // its study's arms are taken together, below
  } else {
    reject("no outcome has the code ", outcome);
  }
}
#include include/contrasts.stan
real log_posterior = sum(log_lik) + log_constant + prior_power * log_prior;
