"""The faults of a design that no single key shows. Neither NumPy nor pandas is imported."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise
from math import inf, sqrt
from typing import TYPE_CHECKING
from unicodedata import normalize

from itclab.simulation.catalogue import MARGIN_FACTS, OUTCOME_FACTS
from itclab.validation import unknown

if TYPE_CHECKING:
    from itclab.simulation.settings import Each, Estimand, Simulate, Trial

Problem = tuple[tuple[str, ...], str]  # the keys that lead to a fault, and what is wrong

LEAST_ARM = 2  # patients, without whom an arm has no SD
MOST_VALUES = 20_000_000  # in one replicate's table of patients
MOST_TRIALS = 2000
RESERVED = ("study", "treatment", "class", "id", "outcome", "exposure", "time", "status")
RESERVED_IF_TIMED = ("entry", "interval_start", "censored", "CNSR")


def simulate_problems(simulate: Simulate) -> Iterator[Problem]:
    """Yield the faults of a ``simulate`` block."""
    yield from _outcome_problems(simulate)
    yield from _level_problems(simulate)
    yield from _label_problems(simulate)
    yield from _each_problems(simulate, simulate.prognostic, ("prognostic",))
    if fault := _correlation_fault(simulate):
        yield ("correlation",), fault
    for name, treatment in simulate.treatments.items():
        yield from _each_problems(simulate, treatment.modifiers, ("treatments", name, "modifiers"))
    for name, trial in simulate.trials.items():
        for path, text in (*_arm_problems(simulate, trial), *_moment_problems(simulate, trial)):
            yield ("trials", name, *path), text
    trials = simulate.studies.values()
    patients, most = sum(t.n for t in trials), MOST_VALUES // (len(simulate.covariates) + 4)
    if not 0 < len(trials) <= MOST_TRIALS:
        yield ("trials",), f"there are {len(trials):,} copies in all; give 1 to {MOST_TRIALS:,}"
    if patients > most:
        limit = f"with {len(simulate.covariates)} covariates the limit is {most:,}"
        yield ("trials",), f"a replicate would have {patients:,} patients; {limit}"


def estimand_problems(simulate: Simulate, estimand: Estimand) -> Iterator[Problem]:
    """Yield the faults of an ``estimand`` block."""
    given = {arm for trial in simulate.studies.values() for arm in trial.allocation}
    for key, name in (("treatment", estimand.treatment), ("comparator", estimand.comparator)):
        if name not in simulate.treatments:
            yield (key,), f"{name} is an {unknown('treatment', name, list(simulate.treatments))}"
        elif name not in given:
            yield (key,), f"no trial has an arm of {name}, so nothing can estimate its effect"
    if estimand.treatment == estimand.comparator:
        yield ("comparator",), "a treatment cannot be its own comparator"
    target, trials = estimand.target, list(simulate.trials)
    if target is None:
        if simulate.covariates:
            yield ("target",), f"name the trial whose population is meant: {', '.join(trials)}"
    elif target not in trials:
        yield ("target",), f"{target} is an {unknown('trial', target, trials)}"
    elif not simulate.trials[target].copies:
        yield ("target",), f"trial {target} has no copies, so it cannot be the target"


def _outcome_problems(simulate: Simulate) -> Iterator[Problem]:
    facts = OUTCOME_FACTS[simulate.outcome]
    if simulate.link not in (None, *(links := facts.links.split())):
        needed, article = " or ".join(links), "an" if facts.name[0] in "aeiou" else "a"
        yield (
            ("link",),
            f"{article} {facts.name} outcome needs the link {needed}, not {simulate.link}",
        )
    if isinstance(sds := simulate.residual_sd, dict):
        yield from _unknown("treatment", sds, simulate.treatments, ("residual_sd",))
        if absent := [name for name in simulate.treatments if name not in sds]:
            yield ("residual_sd",), f"give one for every treatment; it lacks {', '.join(absent)}"
    if isinstance(exposure := simulate.exposure, tuple) and exposure[0] > exposure[1]:
        yield ("exposure",), "give the lower limit first"
    follow_ups = (trial.censoring or simulate.censoring for trial in simulate.studies.values())
    if facts.timed and simulate.hazard.cured and not all(c.rate or c.end for c in follow_ups):
        advice = "give censoring a rate or an end"
        yield ("hazard", "cured"), f"a cured patient would be followed for ever; {advice}"


def _level_problems(simulate: Simulate) -> Iterator[Problem]:
    if not (names := simulate.level_names):
        return
    cuts = list(simulate.levels.values())
    if cuts[0] or any(higher <= lower for lower, higher in pairwise(cuts)):
        yield ("levels",), "the first level's cut must be 0, and each of the others higher"
    for name, trial in simulate.trials.items():
        path = "trials", name
        yield from _unknown("level", trial.omits, names, (*path, "omits"))
        if trial.data == "contrasts":
            yield (*path, "data"), "a trial of an ordered outcome must give ipd or agd"
        elif trial.omits and trial.data == "ipd":
            yield (*path, "omits"), "individual data show every level"
        elif set(trial.omits) >= set(names):
            yield (*path, "omits"), "a trial must report at least one level"


def _label_problems(simulate: Simulate) -> Iterator[Problem]:
    """Find names that a table of data could not hold, or could not tell apart."""
    copies = [copy for name, trial in simulate.trials.items() for copy in trial.names(name)]
    labels = {"trials": copies, "treatments": list(simulate.treatments)}
    for key, names in (labels | {"covariates": list(simulate.covariates)}).items():
        for name in names:
            if not name or name != normalize("NFC", name.strip()):
                yield (key,), f"the name {name!r} is empty, or has stray spaces or loose accents"
    for key, names in labels.items():
        counts = Counter(map(str.casefold, names))
        if alike := [name for name in names if counts[name.casefold()] > 1]:
            yield (key,), f"the names {', '.join(alike)} must differ, and by more than capitals"
    reserved = RESERVED + RESERVED_IF_TIMED * OUTCOME_FACTS[simulate.outcome].timed
    for name in filter(reserved.__contains__, simulate.covariates):
        yield ("covariates", name), f"a covariate cannot be called {name}, a column of its own"


def _correlation_fault(simulate: Simulate) -> str | None:
    matrix, size = simulate.copula, len(simulate.covariates)
    if not isinstance(simulate.correlation, list):
        least = -1 / max(size - 1, 1)
        if least < simulate.correlation < 1:
            return None
        return f"with {size} covariates it must be above {least:.3g} and below 1"
    if [len(row) for row in matrix] != [size] * size:
        return f"give one number, or {size} rows of {size} numbers, one for each covariate"
    if any(
        matrix[i][j] != matrix[j][i] or matrix[i][i] != 1 for i in range(size) for j in range(size)
    ):
        return "the matrix must be symmetric, with ones on its diagonal"
    # Gaussian elimination leaves positive pivots only in a positive definite matrix.
    while matrix:
        (pivot, *first), *rest = matrix
        if pivot < 1e-10:
            return "no covariates can have these correlations: the matrix is not positive definite"
        matrix = [
            [x - row[0] * y / pivot for x, y in zip(row[1:], first, strict=True)] for row in rest
        ]
    return None


def _arm_problems(simulate: Simulate, trial: Trial) -> Iterator[Problem]:
    yield from _unknown("treatment", trial.allocation, simulate.treatments, ("allocation",))
    if small := [arm for arm, size in trial.sizes.items() if size < LEAST_ARM]:
        yield ("n",), f"{trial.n} patients leave fewer than {LEAST_ARM} on {', '.join(small)}"
    if trial.data == "contrasts" and len(trial.allocation) == 1:
        yield ("data",), "a trial with one arm has no contrasts; use ipd or agd"


def _moment_problems(simulate: Simulate, trial: Trial) -> Iterator[Problem]:
    margins = {name: MARGIN_FACTS[margin] for name, margin in simulate.covariates.items()}
    spread = [name for name, margin in margins.items() if not margin.binary]
    faults = [
        *_each_problems(simulate, trial.means, ("means",), margins),
        *_each_problems(simulate, trial.sds, ("sds",), spread),
    ]
    if trial.means is None and (bounded := [k for k, m in margins.items() if m.low > -inf]):
        faults.append((("means",), f"this key is required, for {', '.join(bounded)}"))
    if faults:
        yield from faults
        return
    moments = zip(
        margins.items(), simulate.each(trial.means), simulate.each(trial.sds), strict=True
    )
    for (name, (margin, low, high, binary)), mean, sd in moments:
        if not (low < mean < high or (binary and mean in (low, high))):
            needed = f"between {low:g} and {high:g}" if high < inf else f"above {low:g}"
            yield ("means",), f"{name} has mean {mean:g}, but a {margin} margin needs one {needed}"
        elif not binary and sd >= (limit := sqrt((mean - low) * (high - mean))):
            needed = f"a {margin} margin with mean {mean:g} needs less than {limit:.3g}"
            yield ("sds",), f"{name} has SD {sd:g}, but {needed}"


def _each_problems(
    simulate: Simulate, values: Each | None, path: tuple[str, ...], needed: Iterable[str] = ()
) -> Iterator[Problem]:
    """Check a setting that has a number for each covariate. A mapping must name those `needed`."""
    names = simulate.covariates
    if isinstance(values, list) and len(values) != len(names):
        covariates = ", ".join(names) or "there are none"
        yield path, f"it has {len(values)} numbers, for {len(names)} covariates ({covariates})"
    if isinstance(values, dict):
        yield from _unknown("covariate", values, names, path)
        if absent := [name for name in needed if name not in values]:
            yield path, f"it lacks {', '.join(absent)}"


def _unknown(
    kind: str, names: Iterable[str], valid: Collection[str], path: tuple[str, ...]
) -> Iterator[Problem]:
    return (
        ((*path, name), unknown(kind, name, list(valid))) for name in names if name not in valid
    )
