// A block's outcome, as in each Outcome's `code`.
int BINARY = 1;
int CONTINUOUS = 2;
int COUNT = 3;
int SURVIVAL = 4;
int CONTRAST = 5;  // an arm of a study that gives only marginal contrasts, whatever the outcome
int ORDERED = 6;
