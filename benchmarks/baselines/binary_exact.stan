// The same model without integration error, for normal covariates: the reference for accuracy.
data {
  int P;
  int N;
  int arms;
  int Q;
  int nodes;
  matrix[N, P] X;
  matrix[arms, P] X_mean;
  array[arms] matrix[Q, P] X_spread;
  vector[nodes] node;
  vector[nodes] weight;
  array[N] int y;
  array[arms] int r;
  array[arms] int n;
  vector[P] prior_sd;
}
parameters {
  vector[P] theta;
}
model {
  vector[arms] centre = X_mean * theta;
  theta ~ normal(0, prior_sd);
  y ~ bernoulli_logit_glm(X, 0, theta);
  for (a in 1:arms) {
    vector[nodes] eta = centre[a] + norm2(X_spread[a] * theta) * node;
    r[a] ~ binomial(n[a], dot_product(weight, inv_logit(eta)));
  }
}
