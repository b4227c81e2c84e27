"""Multilevel network meta-regression (Phillippo and colleagues, 2020)."""
