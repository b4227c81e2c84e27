// A study's contrasts are normal about the differences of its arms' marginal outcomes.
for (s in 1:n_contrasted) {
  int arms = contrast_arms[s];
  int first = contrast_block[s];
  int integration = blocks[first, 3];
  int x1 = blocks[first, 7];
  int x2 = blocks[first, 8];
  int start = (blocks[first, 1] - 1) * n_terms + 1;
  int row1 = blocks[first, 5];
  real shift = contrast_offset[s] * coef;
  row_vector[n_covariates] means = integration == NORMAL() ? x[x1] : x_weight[x1:x2]' * x[x1:x2];
  vector[arms] outcomes;
  vector[n_intervals] control;

  for (a in 1:arms) {
    int own = start + (a - 1) * n_terms;
    real intercept = arm_coef[own] + shift;
    vector[n_covariates] slopes = arm_coef[own + 1:own + n_covariates];
    if (contrast_outcome == BINARY) {
      outcomes[a] = marginal_binary(integration, intercept, slopes, x[x1:x2], node,
                                    integration == NORMAL() ? node_weight : x_weight[x1:x2], link,
                                    mixture_weight, mixture_variance);
    } else if (contrast_outcome == CONTINUOUS) {
      outcomes[a] = intercept + means * slopes;
    } else if (contrast_outcome == COUNT) {
      outcomes[a] = log_sum_exp(predictors(integration, intercept, slopes, x[x1:x2], node)
                                + log(integration == NORMAL() ? node_weight : x_weight[x1:x2]));
    } else {
      vector[n_intervals] curve = marginal_log_survival(
        lent_integrals * exp(arm_coef[lender * n_terms - n_shapes + 1:lender * n_terms]),
        predictors(integration, intercept, slopes, x[x1:x2], node),
        integration == NORMAL() ? node_weight : x_weight[x1:x2]);
      if (a == 1) {
        control = curve;
        outcomes[a] = 0;
      } else {
        outcomes[a] = cox_log_ratio(curve, control, allocation[contrast_start[s] + a - 1],
                                    under_observation);
      }
    }
  }

  // The origin is the first arm's predictor at the study's means.
  real origin = arm_coef[start] + means * arm_coef[start + 1:start + n_covariates];
  vector[arms] fitted = contrast_mixing[contrast_start[s]:contrast_start[s] + arms - 1, 1:arms]
                        * (origin + outcomes - outcomes[1]);
  log_lik[first] = -0.5 * dot_product(row_size[row1:row1 + arms - 1],
                                      square(row_total[row1:row1 + arms - 1] - fitted));
}
