"""Prediction limits over several imputations."""

import pandas as pd

from itclab.methods.pooling.heterogeneity import PREDICTION


def with_pooled_prediction(averaged: pd.DataFrame, pooled: pd.DataFrame) -> pd.DataFrame:
    """Widen imputations' average prediction limits by what Rubin's rules add to the interval."""
    if PREDICTION[0] not in averaged:
        return averaged
    limits = {}
    for name, side, sign in zip(PREDICTION, ("lower", "upper"), (-1, 1), strict=True):
        new, mean = ((averaged[column] - averaged.estimate) ** 2 for column in (name, side))
        squared = (pooled[side] - pooled.estimate) ** 2 + (new - mean).clip(lower=0)
        limits[name] = pooled.estimate + sign * squared**0.5
    return averaged.assign(**limits)
