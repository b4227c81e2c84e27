"""The effects of classes of treatments."""

from itertools import permutations

import numpy as np
import pandas as pd

from itclab.data.population import Population
from itclab.errors import InputError
from itclab.mlnmr.effects import is_log_ratio
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.model.classes import class_members, sd_name
from itclab.mlnmr.posterior.summaries import screened, summarised
from itclab.mlnmr.predict import _at_means


def class_effects(
    fit: Fit, target: Population | None = None, reference: str | None = None, level: float = 0.95
) -> pd.DataFrame:
    """Summarise the differences between classes' mean effects, on the link scale.

    They are conditional on the target's mean covariates. Where a class's treatments have
    independent interactions, the class has their average.

    Parameters
    ----------
    fit : Fit
        Of a `Model` with ``class_effects``.
    target : Population, optional
        Where the effects are wanted. None only if the network has no covariates.
    reference : str, optional
        The treatment whose class is the comparator of every row. By default there is a row for
        every ordered pair of classes.
    level : float, default 0.95
        The probability of the equal-tailed credible intervals.

    Returns
    -------
    DataFrame
        A row for each ``class`` and ``comparator_class``, with the posterior mean (``estimate``),
        SD (``se``), ``lower`` and ``upper``. They are empty, and the ``note`` says why, unless
        the data identify each of the one's treatments against each of the other's. ``treatments``
        counts the class's, and ``class_sd`` is the posterior median of their SD if they have one.

    References
    ----------
    Owen RK, Tincello DG, Abrams KR (2015). Network meta-analysis: development of a three-level
    hierarchical modeling approach incorporating dose-related constraints. Value in Health 18,
    116–126.

    Examples
    --------
    >>> model = Model(class_effects="common", interactions="class", treatment_effects="fixed")
    >>> by_class = fit_mlnmr(network, model, Sampler(draws=500), seed=1)
    >>> bool((class_effects(by_class, clinic, "Placebo").estimate > 0).all())
    True
    """
    design, network = fit.design, fit.network
    if not design.model.class_effects:
        raise InputError("the model has no class effects; declare them with class_effects")
    members = class_members(network)
    pairs = list(permutations(members, 2))
    if reference is not None:
        network.index(reference)
        pairs = [pair for pair in pairs if pair[1] == network.classes[reference]]
    typical = design.treatments * ~design.columns("class_deviation", "deviation")
    maps = [typical[list(map(network.index, own))].mean(axis=0) for own in members.values()]
    levels = dict(zip(members, _at_means(fit, np.array(maps), target).T, strict=True))
    draws = np.array([levels[one] - levels[other] for one, other in pairs])

    verdicts = fit.estimability.treatments(target).reset_index()
    sides = [verdicts[side].map(network.classes) for side in ("treatment", "comparator")]
    # The pair of treatments with the least evidence speaks for its classes.
    weakest = verdicts.assign(plain=verdicts.note == "", sound=~verdicts.ecological).sort_values(
        ["estimable", "sound", "plain", "note"]
    )
    screen = weakest.groupby(sides)[["estimable", "ecological", "note"]].first().loc[pairs]
    screen = screen.rename_axis(["class", "comparator_class"])
    table = screened(summarised(fit, draws, is_log_ratio(fit, "link"), level), screen)

    medians = fit.draws[[scale.name for scale in design.scales]].median()
    spread = {c: medians.get(sd_name(design.model, c)) for c, own in members.items() if own[1:]}
    table.insert(2, "treatments", [len(members[name]) for name in table["class"]])
    return table.assign(class_sd=table["class"].map(spread).astype(float))
