// Logit ML-NMR as one would first write it: a design row for each patient and each point.
data {
  int P;
  int N;
  int arms;
  int points;
  matrix[N + arms * points, P] X;
  array[N] int y;
  array[arms] int r;
  array[arms] int n;
  vector[P] prior_sd;
}
parameters {
  vector[P] theta;
}
model {
  vector[rows(X)] eta = X * theta;
  theta ~ normal(0, prior_sd);
  y ~ bernoulli_logit(eta[1:N]);
  for (a in 1:arms) {
    r[a] ~ binomial(n[a], mean(inv_logit(eta[N + (a - 1) * points + 1:N + a * points])));
  }
}
