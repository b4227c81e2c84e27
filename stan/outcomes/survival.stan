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

// A population's log survival at each cumulative baseline hazard.
vector marginal_log_survival(vector hazard, vector eta, data vector share) {
  real lowest = exp(min(eta));
  return log(exp(hazard * (lowest - exp(eta))') * share) - lowest * hazard;
}

// Each interval's expected events, given the log survival at its end, and then its mean share at
// risk. The hazard is taken as even within it.
vector events_and_at_risk(vector log_survival, data vector observed) {
  vector[rows(observed)] before = head(append_row(0, log_survival), rows(observed));
  vector[rows(observed)] hazard = before - log_survival + 1e-12;
  vector[rows(observed)] events = -observed .* exp(before) .* expm1(-hazard) + 1e-200;
  return append_row(events, events ./ hazard);
}

// The root of the expected Cox score. Newton's method starts from the Mantel-Haenszel ratio.
real cox_log_ratio(vector log_survival, vector control_log_survival, data real allocation,
                   data vector observed) {
  int n = rows(observed);
  vector[2 * n] own = allocation * events_and_at_risk(log_survival, observed);
  vector[2 * n] control = events_and_at_risk(control_log_survival, observed);
  vector[n] everyone = head(own, n) + head(control, n);
  vector[n] log_odds = log(tail(own, n)) - log(tail(control, n));
  real estimate = log(dot_product(head(own, n), inv_logit(-log_odds)))
                  - log(dot_product(head(control, n), inv_logit(log_odds)));
  for (i in 1:3) {
    vector[n] share = inv_logit(log_odds + estimate);
    estimate += (sum(head(own, n)) - dot_product(everyone, share))
                / dot_product(everyone, share .* (1 - share));
  }
  return estimate;
}
