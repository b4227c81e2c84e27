"""The kinds of covariate by name, and where their columns lie."""

from collections.abc import Iterable, Sequence
from typing import Annotated

import numpy as np

from itclab.data.covariates.base import Covariate
from itclab.data.covariates.measurements import Beta, Gamma, Lognormal, Normal
from itclab.data.covariates.traits import Bernoulli, Categorical
from itclab.settings import one_of

MARGINS: dict[str, Covariate] = {
    kind.margin: kind
    for kind in (Normal(), Bernoulli(), Gamma(), Lognormal(), Beta(), Categorical())
}
Margin = Annotated[str, one_of(MARGINS)]


def kind_of(margin: Margin | Covariate) -> Covariate:
    """Return the kind of covariate that a margin names."""
    return margin if isinstance(margin, Covariate) else MARGINS[margin]


def widths(kinds: Iterable[Covariate]) -> list[int]:
    """Count each covariate's columns."""
    return [len(kind.columns("")) for kind in kinds]


def are_binary(kinds: Sequence[Covariate]) -> np.ndarray:
    """Mark those of the covariates' columns that are 0 or 1."""
    return np.repeat([kind.binary for kind in kinds], widths(kinds)).astype(bool)


def places(kinds: Sequence[Covariate]) -> list[slice]:
    """Return where each covariate's columns lie among them all."""
    ends = np.cumsum([0, *widths(kinds)]).tolist()
    return list(map(slice, ends[:-1], ends[1:], strict=True))
