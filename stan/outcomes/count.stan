// Poisson or, with a dispersion, negative binomial counts, less the terms that are constant.
real counts(data vector events, data vector exposure, vector log_rate, data real dispersion) {
  if (dispersion == 0) {
    return dot_product(events, log_rate) - dot_product(exposure, exp(log_rate));
  }
  return dot_product(events, log_rate)
         - dot_product(events + 1 / dispersion, log1p(dispersion * exposure .* exp(log_rate)));
}

real count_block(data vector events, data vector exposure, int integration, vector eta,
                 data vector weight, data real dispersion) {
  if (integration == PATIENTS()) {
    return counts(events, exposure, eta, dispersion);
  }
  return counts(events, exposure, [log_sum_exp(eta + log(weight))]', dispersion);
}
