"""The kinds of outcome. Each is one file here and one in stan/outcomes/."""

from itclab.errors import InputError
from itclab.outcomes.base import Outcome
from itclab.outcomes.binary import Binary
from itclab.outcomes.continuous import Continuous
from itclab.outcomes.count import Count
from itclab.outcomes.ordered import Ordered
from itclab.outcomes.survival import Survival

OUTCOMES: dict[str, Outcome] = {
    outcome.name: outcome for outcome in (Binary(), Continuous(), Count(), Survival(), Ordered())
}
OF_CONTRASTS = OUTCOMES[Continuous.name]
"""The outcome of a study that gives only contrasts, which are normal on the link scale."""


def outcome_named(name: str) -> Outcome:
    """Return the outcome of this name, or refuse it."""
    if name not in OUTCOMES:
        raise InputError(f"outcome must be one of {', '.join(OUTCOMES)}, not {name}")
    return OUTCOMES[name]
