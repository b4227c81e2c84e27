"""Frequentist indirect comparisons. Each has a core on batched arrays and a front on a network."""
