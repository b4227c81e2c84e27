// Multilevel network meta-regression: one program for every network and model structure.
// Treatments, interactions and random effects arrive as a design matrix, priors as data.
//
// With n_given = 0 it samples. Otherwise it prints its density at the given draws, which
// is how importance sampling and the information criteria use the same likelihood.
functions {
#include include/binary.stan
}
data {
#include include/model_data.stan
#include include/whitening_data.stan

  int<lower=0> n_given;
  array[n_given] vector[n_coef + n_scale] given;
  int<lower=0, upper=1> by_block;  // print each block's log-likelihood, not their sum
}
transformed data {
#include include/codes.stan
  int n_fixed = n_coef - n_varying;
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
      totals[:, i] = [sum(log_lik), log_prior]';
      if (by_block) {
        print(log_lik);
      }
    }
    first = totals[:, 1];
    if (!by_block) {
      print(to_vector(totals - rep_matrix(first, n_given)));
    }
  }
}
