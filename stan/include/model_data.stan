int<lower=1, upper=3> link;  // of a binary outcome: logit, probit, cloglog
int<lower=0, upper=1> two_parameter;

// The last n_varying coefficients are normal with mean 0 and one of the estimated scales.
int<lower=1> n_coef;
int<lower=0, upper=n_coef> n_varying;
int<lower=0> n_scale;
array[n_varying] int<lower=1, upper=n_scale> scale_of;

// Student t priors for the other coefficients, then half-t priors for the scales. Once they are
// standardised, a compressed sparse matrix makes them independent.
vector[n_coef - n_varying + n_scale] prior_location;
vector<lower=0>[n_coef - n_varying + n_scale] prior_scale;
vector<lower=0>[n_coef - n_varying + n_scale] prior_df;
array[n_scale] int<lower=0, upper=2> scale_power;  // a prior is on a scale's log, itself or its square
vector<lower=0>[n_scale] scale_floor;
vector<lower=0>[n_scale] scale_width;  // of the interval that holds a scale, or 0 if there is none
real<lower=0, upper=1> prior_power;  // 0 leaves the likelihood alone
int<lower=1> n_prior_entries;
vector[n_prior_entries] prior_value;
array[n_prior_entries] int<lower=1> prior_column;
array[n_coef - n_varying + n_scale + 1] int<lower=1> prior_row_start;

// A compressed sparse matrix turns the coefficients into each arm's intercept, its slopes and
// its shapes, which are whatever else its outcome needs.
int<lower=1> n_arms;
int<lower=0> n_covariates;
int<lower=0> n_shapes;
vector[n_arms] arm_offset;  // a known part of the intercept
int<lower=1> n_entries;
vector[n_entries] design_value;
array[n_entries] int<lower=1, upper=n_coef> design_column;
array[n_arms * (1 + n_covariates + n_shapes) + 1] int<lower=1> design_row_start;

// Some arms' intercepts also have a slope times a regressor, such as a trial's true baseline risk.
int<lower=0> n_products;
array[n_products] int<lower=1, upper=n_arms> product_arm;
matrix[n_products, n_coef] product_slope;
matrix[n_products, n_coef] product_regressor;
vector[n_products] product_offset;

// Centred covariates of patients and of integration points. For a continuous outcome, the rows
// are rotated to a few, and x_weight is what became of the intercept's column.
int<lower=1> n_x;
matrix[n_x, n_covariates] x;
vector[n_x] x_weight;

// Observed rows: their events or continuous outcome, and their patients or exposure.
// For an ordered outcome, the highest level that they are known to have reached.
int<lower=1> n_rows;
vector[n_rows] row_total;
vector<lower=0>[n_rows] row_size;
array[n_rows] int<lower=0> row_events;  // row_total, where that must be whole
real log_constant;

// The baseline hazard's functions, integrated over the time that a row survived; and at its
// event, or integrated over the interval that holds it.
matrix[n_shapes > 0 ? n_rows : 0, n_shapes] survived;
matrix[rows(survived), n_shapes] final;

// A block is a run of rows of one arm: its arm, outcome and integration; its kind of censoring,
// or which scale is its residual SD (0 if none); its first and last row, and those of x.
int<lower=1> n_blocks;
array[n_blocks, 8] int<lower=0> blocks;
// A count with mean m has variance m + dispersion * m^2.
vector<lower=0>[n_blocks] dispersion;

// A Gauss-Hermite rule, for a linear predictor that is normal.
int<lower=1> n_nodes;
vector[n_nodes] node;
vector<lower=0>[n_nodes] node_weight;

// The inverse link as a mixture of normal distribution functions, which replaces that rule.
int<lower=0> n_mixture;
vector<lower=0>[n_mixture] mixture_weight;
vector<lower=0>[n_mixture] mixture_variance;

// A prior of so many events, and as many non-events if they are binary, in some arms. It acts at
// an arm's mean covariates. Odds turns a binary predictor into log odds, and is 0 for a rate.
int<lower=0> n_sparse;
array[n_sparse] int<lower=1, upper=n_arms> sparse_arm;
vector<lower=0>[n_sparse] pseudo_events;
matrix[n_sparse, 1 + n_covariates] sparse_row;
real<lower=0> odds;
