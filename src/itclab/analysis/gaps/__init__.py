"""Gaps in the data: covariates that patients lack, and those that papers do not report."""
