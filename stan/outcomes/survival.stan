// A row is right-censored (kind 0), an event (1), or an event within an interval (2).

real survival_patients(int kind, data matrix survived, data matrix final, vector weights,
                       vector eta) {
  vector[rows(eta)] rate = exp(eta);
  real log_survival = -dot_product(rate, survived * weights);
  if (kind == 0) {
    return log_survival;
  }
  if (kind == 1) {
    return log_survival + sum(eta) + sum(log(final * weights));
  }
  return log_survival + sum(log1m_exp(-rate .* (final * weights)));
}

// Each row's likelihood is averaged over the arm's points, which all of its rows share.
real survival_arm(int kind, data matrix survived, data matrix final, vector weights, vector eta,
                  data vector share, data vector patients) {
  vector[rows(eta)] rate = exp(eta);
  vector[rows(survived)] hazard = survived * weights;
  // Survival is taken relative to that at the lowest rate, so the average cannot underflow.
  real lowest = exp(min(eta));
  matrix[rows(survived), rows(eta)] survival = exp(hazard * (lowest - rate)');
  real log_best = -lowest * dot_product(patients, hazard);
  if (kind == 0) {
    return log_best + dot_product(patients, log(survival * share));
  }
  if (kind == 1) {
    return log_best + dot_product(patients, log((survival * (share .* rate)) .* (final * weights)));
  }
  return log_best
         + dot_product(patients, log(-(survival .* expm1(-(final * weights) * rate')) * share));
}

// The shapes are the log weights of the baseline hazard's functions.
real survival_block(int kind, data matrix survived, data matrix final, data vector patients,
                    int integration, vector eta, data vector share, vector shapes) {
  if (integration == PATIENTS()) {
    return survival_patients(kind, survived, final, exp(shapes), eta);
  }
  return survival_arm(kind, survived, final, exp(shapes), eta, share, patients);
}
