"""Multiple imputation of patients' covariates, and the rules that pool its results."""
