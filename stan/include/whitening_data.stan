// A normal approximation of the posterior, which whitening.stan inverts.
int<lower=0> n_free;  // n_coef + n_scale when sampling, else 0
vector[n_free > 0 ? n_coef : 0] coef_centre;
matrix[rows(coef_centre), rows(coef_centre)] rotation;
vector<lower=0>[n_free > 0 ? n_varying : 0] varying_information;
vector[rows(varying_information)] varying_score;
vector<lower=0>[n_free > 0 ? n_scale : 0] scale_median;
vector<lower=0>[rows(scale_median)] scale_spread;
