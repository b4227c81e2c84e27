"""Ways to draw from the posterior, whose density always comes from an engine."""
