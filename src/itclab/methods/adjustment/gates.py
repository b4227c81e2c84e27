"""What a fit must pass before its estimate is used."""

from collections import Counter
from math import ceil

import numpy as np

from itclab.errors import FitError
from itclab.methods.effect import Effect
from itclab.numerics.links import LINKS

PASSED = ""
NO_WEIGHTS = "no weights were found that match the target"
NO_EVENTS = "an arm has no events, or nothing but events"
NO_SHARED_EVENTS = "an arm has no events while both are followed"
NO_REGRESSION = "the regression is separated, or a covariate does not vary within an arm"
NO_VARIANCE = "the treatment effect's variance is not positive"
UNSTABLE = "the treatment effect is too uncertain to be a finite estimate"


def regression_failures(effect: Effect, link: str) -> np.ndarray:
    """Return why each member of a batch cannot be used, or `PASSED`."""
    estimate, se = effect
    unstable = (not LINKS[link].linear) & ((se > 30) | ((se > 5) & (np.abs(estimate) > 30)))
    failed = [~np.isfinite(estimate), ~(se > 0), unstable]
    return np.select(failed, [NO_REGRESSION, NO_VARIANCE, UNSTABLE], PASSED)


def require(study: str, failure: str) -> None:
    """Raise `FitError` unless a fit has passed."""
    if failure != PASSED:
        raise FitError(f"study {study}: {failure}")


def tally_resamples(study: str, failures: np.ndarray) -> dict[str, int]:
    """Count a bootstrap's failures by reason, and raise `FitError` if they are too many."""
    tally = Counter(failures.tolist())
    passed, total = tally.pop(PASSED, 0), len(failures)
    if passed < (needed := max(ceil(0.8 * total), min(20, total))):
        reasons = "; ".join(f"in {count}, {reason}" for reason, count in tally.most_common())
        require(
            study, f"{passed} of {total} resamples could be fitted, of {needed} needed ({reasons})"
        )
    return dict(tally)
