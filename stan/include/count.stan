// Poisson or, with a dispersion, negative binomial counts, less the terms that are constant.
real counts(data vector events, data vector exposure, vector log_rate, data real dispersion) {
  if (dispersion == 0) {
    return dot_product(events, log_rate) - dot_product(exposure, exp(log_rate));
  }
  return dot_product(events, log_rate)
         - dot_product(events + 1 / dispersion, log1p(dispersion * exposure .* exp(log_rate)));
}
