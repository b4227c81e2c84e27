// Studies that give only marginal contrasts. Each arm has one block, with one row.
int<lower=1, upper=6> contrast_outcome;
int<lower=0> n_contrasted;
int<lower=0> n_contrast_arms;
int<lower=0> most_arms;
array[n_contrasted] int<lower=1, upper=n_blocks> contrast_block;  // its first
array[n_contrasted] int<lower=2> contrast_arms;
array[n_contrasted] int<lower=1> contrast_start;  // its first among all such arms
// What turns the arbitrary origin of a study's contrasts into its borrowed baseline.
matrix[n_contrasted, n_contrasted > 0 ? n_coef : 0] contrast_offset;
// What makes its arms independent, and each arm's patients for one in the first.
matrix[n_contrast_arms, most_arms] contrast_mixing;
vector<lower=0>[n_contrast_arms] allocation;

// For a hazard ratio: the arm that lends its shapes; its hazard's functions, integrated up to the
// end of each interval of follow-up; and the chance of being under observation in each.
int<lower=1, upper=n_arms> lender;
int<lower=0> n_intervals;
matrix[n_intervals, n_intervals > 0 ? n_shapes : 0] lent_integrals;
vector<lower=0>[n_intervals] under_observation;
