"""How trials' contrasts are derived and pooled: one rule for sparse data, one for tau."""
