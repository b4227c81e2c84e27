"""Models of survival over time."""
