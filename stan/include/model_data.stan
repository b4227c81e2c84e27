int<lower=1, upper=3> link;  // logit, probit, cloglog
int<lower=0, upper=1> two_parameter;

// The last n_varying coefficients are normal with mean 0 and one of the estimated scales.
int<lower=1> n_coef;
int<lower=0, upper=n_coef> n_varying;
int<lower=0> n_scale;
array[n_varying] int<lower=1, upper=n_scale> scale_of;

// Student t priors for the other coefficients, then half-t priors for the scales.
vector[n_coef - n_varying + n_scale] prior_location;
vector<lower=0>[n_coef - n_varying + n_scale] prior_scale;
vector<lower=0>[n_coef - n_varying + n_scale] prior_df;

// A compressed sparse matrix turns the coefficients into each arm's intercept and slopes.
int<lower=1> n_arms;
int<lower=0> n_covariates;
int<lower=1> n_entries;
vector[n_entries] design_value;
array[n_entries] int<lower=1, upper=n_coef> design_column;
array[n_arms * (1 + n_covariates) + 1] int<lower=1> design_row_start;

// Centred covariates of patients and of integration points.
int<lower=1> n_x;
matrix[n_x, n_covariates] x;
vector[n_x] x_weight;

// Observed rows: patients, or whole arms.
int<lower=1> n_rows;
array[n_rows] int<lower=0> events;
vector<lower=0>[n_rows] row_size;

// A block is a run of rows of one arm: its arm, its integration, its first and last row,
// and its first and last row of x.
int<lower=1> n_blocks;
array[n_blocks, 6] int<lower=1> blocks;

// A Gauss-Hermite rule, for a linear predictor that is normal.
int<lower=1> n_nodes;
vector[n_nodes] node;
vector<lower=0>[n_nodes] node_weight;

// The inverse link as a mixture of normal distribution functions, which replaces that rule.
int<lower=0> n_mixture;
vector<lower=0>[n_mixture] mixture_weight;
vector<lower=0>[n_mixture] mixture_variance;
