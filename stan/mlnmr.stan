// Multilevel network meta-regression: one program for every network and model structure.
// Treatments, interactions and random effects arrive as a design matrix, priors as data.
//
// The library runs only a program that has its own number on the next line.
// Interface 4
functions {
#include include/sparse.stan
#include include/predictors.stan
#include outcomes/binary.stan
#include outcomes/continuous.stan
#include outcomes/count.stan
#include outcomes/ordered.stan
#include outcomes/survival.stan
#include include/ridge.stan
}
data {
#include include/model_data.stan
#include include/contrast_data.stan
#include include/whitening_data.stan

  // Draws at which to give the density, for an engine that cannot be asked one draw at a time.
  int<lower=0> n_given;
  array[n_given] vector[n_coef + n_scale] given;
}
transformed data {
#include include/codes.stan
  int n_fixed = n_coef - n_varying;
  int n_terms = 1 + n_covariates + n_shapes;
}
parameters {
  vector[n_given > 0 ? 0 : n_coef + n_scale] z;
}
model {
  if (n_given == 0) {
    vector[n_coef + n_scale] theta;  // the coefficients, then the scales
    if (whitened) {
#include include/whitening.stan
    } else {
      theta = z;
    }
#include include/density.stan
    target += log_posterior;
  }
}
generated quantities {
  vector[n_given] density;
  for (i in 1:n_given) {
    vector[n_coef + n_scale] theta = given[i];
#include include/density.stan
    density[i] = log_posterior;
  }
}
