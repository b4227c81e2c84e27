"""Performance measures of simulation studies, each with its Monte Carlo error.

Every measure takes one value a replicate. NaN marks a replicate that failed: it is left out of
the measure and counted in `Estimate.failures`.
"""
