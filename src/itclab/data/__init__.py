"""Trial data, checked and arranged for the methods."""
