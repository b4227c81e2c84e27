"""A model laid out for a network: its terms, priors and the Stan program's data."""
