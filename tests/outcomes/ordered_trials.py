"""Trials of an ordered outcome with known parameters, drawn without the library."""

import numpy as np

from tests.simulate import cohort

LEVELS, CUTS = ["some", "much", "full"], np.array([0, 0.8, 2])


def tables(n=150, seed=0, rows=None):
    """S1 and S2 give patients. S3 omits the middle level, and one arm of S4 the first."""
    rows = cohort("continuous", seed, n) if rows is None else rows
    rows = rows.assign(outcome=(rows.outcome.to_numpy()[:, None] > CUTS - 1).sum(axis=1))
    own = rows.study.isin(["S1", "S2"])
    published = rows[~own].assign(**{name: rows.outcome > k for k, name in enumerate(LEVELS)})
    agd = published.groupby(["study", "treatment", "class"], as_index=False).agg(
        n=("age", "size"),
        age_mean=("age", "mean"),
        age_sd=("age", "std"),
        male_mean=("male", "mean"),
        **{name: (name, "sum") for name in LEVELS},
    )
    agd["much"] = agd.much.mask(agd.study == "S3")
    agd["some"] = agd.some.mask((agd.study == "S4") & (agd.treatment == "A"))
    return {"ipd": rows[own], "agd": agd}
