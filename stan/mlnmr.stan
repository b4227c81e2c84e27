// Multilevel network meta-regression: one program for every network and model structure.
// Treatments, interactions and random effects arrive as a design matrix, priors as data.
//
// With n_given = 0 it samples. Otherwise it prints its density at the given draws, which
// is how importance sampling uses the same likelihood.
functions {
#include include/binary.stan
#include include/count.stan
#include include/survival.stan
#include include/ridge.stan
}
data {
#include include/model_data.stan
#include include/whitening_data.stan

  int<lower=0> n_given;
  array[n_given] vector[n_coef + n_scale] given;
}
transformed data {
#include include/codes.stan
  int n_fixed = n_coef - n_varying;
  int n_terms = 1 + n_covariates + n_basis;
  array[n_rows] int events;
  for (i in 1:n_rows) {
    events[i] = to_int(fmin(abs(row_total[i]), 1e9));
  }
}
parameters {
  vector[n_free] z;
}
transformed parameters {
  vector[n_free] draw;  // the coefficients, then the scales
  if (n_free > 0) {
#include include/whitening.stan
  }
}
model {
  if (n_free > 0) {
    vector[n_free] theta = draw;
#include include/density.stan
    target += log_prior + sum(log_lik);
  }
}
generated quantities {
  // Printed, because a CSV file would take longer to name these numbers than Stan takes to
  // compute them. Printing keeps six digits, so totals are given relative to the first draw.
  vector[2] first = zeros_vector(2);
  if (n_given > 0) {
    matrix[2, n_given] totals;
    for (i in 1:n_given) {
      vector[n_coef + n_scale] theta = given[i];
#include include/density.stan
      totals[:, i] = [sum(log_lik) + log_constant, log_prior]';
    }
    first = totals[:, 1];
    print(to_vector(totals - rep_matrix(first, n_given)));
  }
}
