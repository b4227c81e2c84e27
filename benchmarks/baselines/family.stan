// ML-NMR of any outcome as one would first write it: a design row for each patient and each
// integration point. A reconstructed survival patient has rows of their own for every point.
data {
  int<lower=1, upper=4> family;  // binary, continuous, count, survival
  int P;
  int n_varying;
  int n_scale;
  array[n_varying] int scale_of;
  vector[P - n_varying] prior_location;
  vector[P - n_varying] prior_sd;
  vector[n_scale] scale_prior;

  int N;  // patients with covariates, who come first
  int M;  // aggregate arms or reconstructed patients
  int R;
  matrix[R, P] X;
  vector[R] weight;
  array[M + 1] int first_point;
  vector[N + M] y;
  vector[N + M] size;
  array[N] int sigma_of;

  int J;
  int n_arms;
  array[n_arms] matrix[J, n_varying] walk;
  array[N + M] int arm;
  matrix[N + M, J] integrated;
  matrix[N + M, J] basis;
}
transformed data {
  array[N + M] int events = to_int(to_array_1d(abs(y)));
  int used = family == 4 ? P - n_varying : P;
}
parameters {
  vector[P - n_varying] beta;
  vector[n_varying] u;
  vector<lower=0>[n_scale] scales;
}
model {
  vector[n_varying] varying = u .* scales[scale_of];
  vector[R] eta = X[:, :used] * head(append_row(beta, varying), used);
  beta ~ normal(prior_location, prior_sd);
  u ~ std_normal();
  scales ~ normal(0, scale_prior);
  vector[N + M] cumulative;
  vector[N + M] log_hazard;
  if (family == 1) {
    events[:N] ~ bernoulli_logit(eta[:N]);
  } else if (family == 2) {
    y[:N] ~ normal(eta[:N], scales[sigma_of]);
  } else if (family == 3) {
    events[:N] ~ poisson_log(eta[:N] + log(size[:N]));
  } else {
    array[n_arms] vector[J] c;
    for (a in 1:n_arms) {
      c[a] = exp(walk[a] * varying);
    }
    for (i in 1:N + M) {
      cumulative[i] = integrated[i] * c[arm[i]];
      log_hazard[i] = events[i] ? log(basis[i] * c[arm[i]]) : 0;
    }
    target += dot_product(y[:N], eta[:N]) - dot_product(cumulative[:N], exp(eta[:N]));
    target += sum(log_hazard);
  }
  for (m in 1:M) {
    int i = N + m;
    int n = first_point[m + 1] - first_point[m];
    vector[n] own = segment(eta, first_point[m], n);
    vector[n] w = segment(weight, first_point[m], n);
    if (family == 1) {
      events[i] ~ binomial(to_int(size[i]), dot_product(w, inv_logit(own)));
    } else if (family == 2) {
      y[i] ~ normal(dot_product(w, own), inv_sqrt(size[i]));
    } else if (family == 3) {
      events[i] ~ poisson(size[i] * dot_product(w, exp(own)));
    } else if (events[i]) {
      target += log(dot_product(w, exp(own - cumulative[i] * exp(own))));
    } else {
      target += log(dot_product(w, exp(-cumulative[i] * exp(own))));
    }
  }
}
