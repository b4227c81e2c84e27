// A patient reaches a level with probability inverse_link(eta - cut). The first cut is 0, and the
// shapes are the logarithms of the gaps between cuts.

// Patients who all reached the same number of levels. Both links are symmetric.
real ordered_patients(int reached, vector eta, vector cuts, int link) {
  if (reached == 0) {
    return sum(log(inverse_link(-eta, link)));
  }
  if (reached == rows(cuts)) {
    return sum(log(inverse_link(eta - cuts[reached], link)));
  }
  return sum(log(inverse_link(eta - cuts[reached], link)
                 - inverse_link(eta - cuts[reached + 1], link)));
}

// The multinomial log probability, less its constant. Each row has the patients who reached its
// level but not the next row's, and the first has those who reached none that is reported.
real ordered_arm(array[] int level, data vector patients, vector shares) {
  int n = size(level);
  real total = 0;
  for (r in 1:n) {
    if (patients[r] > 0) {
      real own = r == 1 ? 1.0 : shares[r - 1];
      real higher = r == n ? 0.0 : shares[r];
      total += patients[r] * log(own - higher);
    }
  }
  return total;
}

real ordered_block(array[] int level, data vector patients, int integration, real intercept,
                   vector slopes, data matrix x, data vector weight, int link,
                   data vector mixture_weight, data vector mixture_variance, vector shapes) {
  vector[rows(shapes) + 1] cuts = append_row(0, cumulative_sum(exp(shapes)));
  if (integration == PATIENTS()) {
    return ordered_patients(level[1], intercept + x * slopes, cuts, link);
  }
  vector[size(level) - 1] shares;
  if (cols(x) == 0) {
    shares = inverse_link(intercept - cuts[level[2:size(level)]], link);
  } else if (integration == NORMAL()) {
    real centre = intercept + x[1] * slopes;
    real variance = dot_self(x[2:rows(x)] * slopes);
    for (r in 2:size(level)) {
      shares[r - 1] = normal_risk(centre - cuts[level[r]], variance, mixture_weight,
                                  mixture_variance);
    }
  } else {
    vector[rows(x)] eta = intercept + x * slopes;
    for (r in 2:size(level)) {
      shares[r - 1] = dot_product(weight, inverse_link(eta - cuts[level[r]], link));
    }
  }
  return ordered_arm(level, patients, shares);
}
