"""Simulated trials, their true effects, and the estimators that are scored against them."""
