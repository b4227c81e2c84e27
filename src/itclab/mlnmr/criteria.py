"""How well a model fits, allowing for its complexity."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from itclab.mlnmr.fit import Fit

CELLS = 2**15  # rows times draws at once, which stay in the processor's cache


class Dic(NamedTuple):
    """The deviance information criterion and its two parts."""

    mean_deviance: float
    pd: float
    dic: float


def dic(fit: Fit) -> Dic:
    """Return DIC from the residual deviance, with pD at the posterior mean fitted values."""
    deviance = fit.design.family.deviance
    mean_deviance = plug_in = 0.0
    for response, size, fitted in fitted_values(fit):
        mean_deviance += size @ deviance(response[:, None], fitted).mean(axis=1)
        plug_in += size @ deviance(response, fitted.mean(axis=1))
    return Dic(mean_deviance, mean_deviance - plug_in, 2 * mean_deviance - plug_in)


def fitted_values(fit: Fit) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield the response, size and draws of the fitted mean, a few rows of data at a time."""
    design, coefficients = fit.design, fit.coefficients
    step = max(CELLS // len(coefficients), 1)
    for arm, rule, matrix in zip(fit.network.arms, design.rules, design.arms, strict=True):
        terms = matrix @ coefficients.T
        if rule:
            level = design.row(rule.mean) @ terms
            yield arm.response, arm.size, rule.mean_outcome(design.link, level, terms[1:].T)[None]
        elif arm.x is not None:
            x = design.row(arm.x)
            for start in range(0, len(x), step):
                rows = slice(start, start + step)
                yield arm.response[rows], arm.size[rows], design.link.inverse(x[rows] @ terms)
