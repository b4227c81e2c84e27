"""How far the components' effects could drift between sub-networks before a conclusion turns."""

import numpy as np
import pandas as pd

from itclab.data.population import Population
from itclab.errors import InputError
from itclab.mlnmr.effects import conditional_effects
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.predict import contrast_draws

SAME_COMPONENTS = "the two have the same components, so no drift can part them"


def bridge_fragility(
    fit: Fit,
    target: Population | None = None,
    reference: str | None = None,
    *,
    threshold: float = 0.0,
    drift: float | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """Summarise the smallest drift per component that takes each contrast to a threshold.

    In each draw it is |contrast − threshold|, over the number of components in which the two
    treatments differ. The threshold and the drift are on the link scale.

    Parameters
    ----------
    fit : Fit
        Of a network that has `Components`.
    target : Population, optional
        Where the effects are wanted. None only if the network has no covariates.
    reference : str, optional
        The comparator of every row. By default there is a row for every ordered pair.
    threshold : float, default 0.0
        The value of a contrast at which the conclusion would change.
    drift : float, optional
        The largest plausible difference in a component's effect between sub-networks.
    level : float, default 0.95
        The probability of the equal-tailed credible intervals.

    Returns
    -------
    DataFrame
        For each ``treatment`` and ``comparator``: the median ``fragility`` with ``lower`` and
        ``upper``; given a drift, ``prob_withstands``, the probability that more is needed; the
        number of ``components``; whether the pair is ``bridged``, lying in two sub-networks; and
        the columns of `Estimability`.

    Examples
    --------
    >>> arms = pd.DataFrame({"study": ["S1", "S1", "S2", "S2"], "events": [200, 400, 300, 535]})
    >>> arms = arms.assign(treatment=["Placebo", "A", "B", "A+B"], n=1000)
    >>> trials = Network("binary", agd=arms, components=Components(inactive="Placebo"))
    >>> fixed = fit_mlnmr(trials, Model(treatment_effects="fixed"), seed=1)
    >>> table = bridge_fragility(fixed, reference="Placebo").set_index("treatment")
    >>> table.fragility.round(1).to_dict()  # no trial gives the effect of B
    {'A': 1.0, 'A+B': nan, 'B': nan}
    """
    network = fit.network
    if not network.components:
        raise InputError("fragility needs components; declare them with Components()")
    if not np.isfinite(threshold):
        raise InputError(f"threshold must be a finite number, not {threshold}")
    if drift is not None and not 0 <= drift < np.inf:
        raise InputError(f"drift must be a finite number, 0 or more, not {drift}")
    pairs = conditional_effects(fit, target, reference, level)
    own, other = (network.composition.loc[pairs[c]].to_numpy() for c in ("treatment", "comparator"))
    differing = np.abs(own - other).sum(axis=1)
    needed = np.abs(contrast_draws(fit, target, pairs) - threshold) / np.maximum(differing, 1)
    quantiles = np.quantile(needed, [0.5, (1 - level) / 2, (1 + level) / 2], axis=0)
    numbers = pd.DataFrame(quantiles.T, columns=["fragility", "lower", "upper"])
    if drift is not None:
        numbers["prob_withstands"] = (needed > drift).mean(axis=0)
    piece = {name: i for i, names in enumerate(network.subnetworks) for name in names}
    numbers = numbers.where(pairs.estimable & (differing > 0), axis=0).assign(
        components=differing.astype(int),
        bridged=pairs.treatment.map(piece) != pairs.comparator.map(piece),
    )
    pairs["note"] = pairs.note.mask(differing == 0, SAME_COMPONENTS)
    return pd.concat([pairs.loc[:, :"comparator"], numbers, pairs.loc[:, "estimable":]], axis=1)
