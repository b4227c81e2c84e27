"""What MAIC and STC share: which trials serve a comparison, and what a fit must pass."""
