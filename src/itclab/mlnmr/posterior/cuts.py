"""Tables with rows for each level of an ordered outcome."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from itclab.data.population import Population
from itclab.mlnmr.fit import Fit

UNREPORTED = (
    "the published trial does not report this level, and the data do not show how this "
    "treatment's outcomes depend on the covariates"
)


def by_level(
    fit: Fit,
    target: Population | None,
    screen: pd.DataFrame,
    table: Callable[[np.ndarray | float, pd.DataFrame], pd.DataFrame],
) -> pd.DataFrame:
    """Stack the tables that each level's cut and screen give. Other outcomes have one, at 0."""
    if not fit.network.kind.levels:
        return table(0.0, screen)
    tables = [
        table(cut, _screen_at(fit, target, screen, k)).assign(level=name)
        for k, (name, cut) in enumerate(fit.network.kind.cuts(fit.draws).items())
    ]
    return pd.concat(tables, ignore_index=True)


def with_cuts(fit: Fit, draws: pd.DataFrame) -> pd.DataFrame:
    """Add a column for each cut that is estimated, such as ``cut[PASI75]``."""
    kind = fit.network.kind
    cuts = kind.cuts(draws)
    return draws.assign(**{f"cut[{name}]": cuts[name] for name in kind.levels[1:]})


def _screen_at(fit: Fit, target: Population | None, screen: pd.DataFrame, k: int) -> pd.DataFrame:
    """Withhold what only a published trial's own counts would show, if they omit this level."""
    network, evidence = fit.network, fit.estimability.evidence
    if not (network.covariates and target):
        return screen
    mean = network.described(target).means(network.covariates)
    own = [study for study in evidence.aggregate if evidence.describes(study, mean)]
    arms = [arm for study in own for arm in network.arms_of(study)]
    omitting = {a.treatment for a in arms if a.reached is not None and np.isnan(a.reached[0, k])}
    # Another level follows from the reported ones only if the predictor's spread is known.
    conditional = fit.estimability.treatments(target).estimable
    ours = {arm.treatment for arm in network.patient_arms}
    unknown = [name for name in omitting if not any(conditional[name, other] for other in ours)]
    lost = screen.estimable & screen.index.to_frame().isin(unknown).any(axis=1)
    return screen.assign(
        estimable=screen.estimable & ~lost,
        identified_by=screen.identified_by.mask(lost, "none"),
        grade=screen.grade.mask(lost, "not identified"),
        note=screen.note.mask(lost, UNREPORTED),
    )
