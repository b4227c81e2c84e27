"""Population-adjusted indirect treatment comparisons."""
