"""What a design's checks need to know of outcomes and margins, without importing NumPy.

tests/simulation/test_settings.py holds these facts to the library's own registries.
"""

from math import inf
from typing import NamedTuple


class OutcomeFacts(NamedTuple):
    """An outcome's links, with spaces between them, and whether it has times or levels."""

    name: str
    links: str
    timed: bool = False
    graded: bool = False


class MarginFacts(NamedTuple):
    """A margin's limits, and whether it has no other values, so that its mean fixes its SD."""

    name: str
    low: float
    high: float
    binary: bool = False


OUTCOME_FACTS = {
    facts.name: facts
    for facts in (
        OutcomeFacts("binary", "logit probit cloglog"),
        OutcomeFacts("continuous", "identity"),
        OutcomeFacts("count", "log"),
        OutcomeFacts("survival", "log", timed=True),
        OutcomeFacts("ordered", "logit probit", graded=True),
    )
}
MARGIN_FACTS = {
    facts.name: facts
    for facts in (
        MarginFacts("normal", -inf, inf),
        MarginFacts("bernoulli", 0, 1, binary=True),
        MarginFacts("gamma", 0, inf),
        MarginFacts("lognormal", 0, inf),
        MarginFacts("beta", 0, 1),
    )
}
SUMMARIES = ("mean", "sd", "min", "q1", "median", "q3", "max")
