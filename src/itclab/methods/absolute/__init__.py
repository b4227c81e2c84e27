"""Each arm's outcome before and after adjustment, and the legs of a comparison on every scale."""
