// A normal approximation of the posterior, which whitening.stan inverts.
int<lower=0, upper=1> whitened;  // if not, z is the coefficients and scales themselves
vector[whitened ? n_coef : 0] coef_centre;
matrix[rows(coef_centre), rows(coef_centre)] rotation;
vector<lower=0>[whitened ? n_varying : 0] varying_information;
vector[rows(varying_information)] varying_score;
vector<lower=0>[whitened ? n_scale : 0] scale_median;
vector<lower=0>[rows(scale_median)] scale_spread;
vector<lower=-1, upper=1>[whitened ? n_coef - n_varying : 0] skew;

// The aggregate arms whose slopes are uncertain enough to bend the posterior.
int<lower=0> n_ridges;
int<lower=0, upper=3> ridge_link;
array[n_ridges] int<lower=1, upper=n_blocks> ridge_block;
vector<lower=0, upper=1>[n_ridges] ridge_risk;
vector[n_ridges] ridge_risk_on_link;
matrix[n_ridges * n_covariates, n_ridges > 0 ? n_coef : 0] ridge_slope_map;
matrix[n_ridges > 0 ? n_coef : 0, n_ridges] ridge_response;
