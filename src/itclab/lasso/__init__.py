"""The cross-validated lasso that looks for effect modifiers."""
