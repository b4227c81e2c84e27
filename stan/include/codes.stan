// How a block is integrated over covariates.
int PATIENTS = 1;  // not at all: each row has its own
int POINTS = 2;    // over weighted points
int NORMAL = 3;    // in one dimension; the rows of x are the mean and a root of the covariance

// A block's family. The fourth is survival.
int BINARY = 1;
int CONTINUOUS = 2;
int COUNT = 3;
