"""Plain implementations that the product is timed and checked against."""
