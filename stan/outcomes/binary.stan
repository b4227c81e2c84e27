vector inverse_link(vector eta, int link) {
  if (link == 1) {
    return inv_logit(eta);
  }
  if (link == 2) {
    return Phi(eta);
  }
  return -expm1(-exp(eta));
}

real binary_patients(array[] int outcome, data matrix x, real intercept, vector slopes,
                     int link) {
  if (link == 1) {
    return bernoulli_logit_glm_lpmf(outcome | x, intercept, slopes);
  }
  if (link == 2) {
    return sum(log(Phi((2 * to_vector(outcome) - 1) .* (intercept + x * slopes))));
  }
  vector[rows(x)] hazard = exp(intercept + x * slopes);
  return dot_product(to_vector(outcome), log1m_exp(-hazard))
         - dot_product(1 - to_vector(outcome), hazard);
}

// The binomial log probability, for a size that need not be whole.
real binomial_real(int events, real size, real risk) {
  if (!(size >= events && risk > 0 && risk < 1)) {
    return negative_infinity();
  }
  return lchoose(size, events) + events * log(risk) + (size - events) * log1m(risk);
}

// The two-parameter form matches the variance of the event count as well as its mean.
real binary_arm(int events, data real size, vector eta, data vector weight, int link,
                int two_parameter) {
  vector[rows(eta)] risk = inverse_link(eta, link);
  real mean_risk = dot_product(weight, risk);
  if (!two_parameter) {
    return binomial_real(events, size, mean_risk);
  }
  real adjusted_risk = dot_product(weight, square(risk)) / mean_risk;
  return binomial_real(events, size * mean_risk / adjusted_risk, adjusted_risk);
}

// The mean risk when the linear predictor is normal. Unlike a Gauss-Hermite sum, it stays
// accurate however steep the slopes are.
real normal_risk(real mean, real variance, data vector mixture_weight,
                 data vector mixture_variance) {
  return dot_product(mixture_weight, Phi(mean * inv_sqrt(mixture_variance + variance)));
}

real binary_block(array[] int events, data real size, int integration, real intercept,
                  vector slopes, data matrix x, data vector node, data vector weight, int link,
                  int two_parameter, data vector mixture_weight, data vector mixture_variance) {
  if (integration == PATIENTS()) {
    return binary_patients(events, x, intercept, slopes, link);
  }
  if (integration == NORMAL() && rows(mixture_weight) > 0) {
    real risk = normal_risk(intercept + x[1] * slopes, dot_self(x[2:rows(x)] * slopes),
                            mixture_weight, mixture_variance);
    return binomial_real(events[1], size, risk);
  }
  return binary_arm(events[1], size, predictors(integration, intercept, slopes, x, node), weight,
                    link, two_parameter);
}

// An arm's mean risk on the link scale, of which a published contrast is a difference.
real marginal_binary(int integration, real intercept, vector slopes, data matrix x,
                     data vector node, data vector weight, int link, data vector mixture_weight,
                     data vector mixture_variance) {
  real risk;
  if (integration == NORMAL() && rows(mixture_weight) > 0) {
    risk = normal_risk(intercept + x[1] * slopes, dot_self(x[2:rows(x)] * slopes), mixture_weight,
                       mixture_variance);
  } else {
    risk = dot_product(weight,
                       inverse_link(predictors(integration, intercept, slopes, x, node), link));
  }
  if (link == 1) {
    return logit(risk);
  }
  if (link == 2) {
    return inv_Phi(risk);
  }
  return log(-log1m(risk));
}
