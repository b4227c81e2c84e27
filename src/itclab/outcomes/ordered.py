"""How many of some ordered levels each patient reaches, such as PASI 50, 75 and 90."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from scipy.special import gammaln, xlogy

from itclab.data.arms import Arm, ContrastArm, PatientArm
from itclab.data.cells import LABELS, folded
from itclab.data.linking import single_arms
from itclab.data.tables import OPTIONAL_COUNT, SIZE, Layout, Rule
from itclab.errors import InputError, refuse
from itclab.numerics.families import CUMULATIVE
from itclab.outcomes.arm_model import PATIENTS, POINTS, ArmDraws, ArmModel, Block, Covariates
from itclab.outcomes.base import Extras, Outcome, Replicates
from itclab.outcomes.binary import Binary
from itclab.outcomes.drawing import Columns, Process
from itclab.terms import SHAPES, Term

if TYPE_CHECKING:
    from itclab.data.network import Network
    from itclab.mlnmr.settings import Model

GAP = "log_gap"  # the role of the coefficients that set the cuts
# Columns of the tables of arms that are read and written.
TAKEN = (*LABELS, "n", "data", "events", "mean", "se", "exposure", "follow_up")
SMALLEST = 1e-300  # probability, which keeps a logarithm finite


class Ordered(Outcome):
    """The cumulative link model (McCullagh, 1980), with multinomial arms (Dias and others, 2013).

    A patient reaches a level with probability F(predictor − cut). The first cut is 0, and the
    others are common to all trials. A category lies between two levels that an arm reports.
    """

    name, code, family = "ordered", 6, CUMULATIVE
    measures: ClassVar = Binary.measures

    def __init__(self, levels: Sequence[str] = ()) -> None:
        self.levels = tuple(levels)
        possible = partial(np.isin, test_elements=range(len(levels) + 1))
        rule = Rule(possible, f"must be the number of levels reached, from 0 to {len(levels)}")
        self.patient_layout = Layout({"outcome": rule})
        self.arm_layout = Layout(
            {"n": SIZE} | dict.fromkeys(levels, OPTIONAL_COUNT), dict(_relations(list(levels)))
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.levels,)  # a layout's tests cannot be pickled

    def with_levels(self, levels: Sequence[str]) -> Outcome:
        """Return the outcome with these levels, from the lowest."""
        if isinstance(levels, str) or len(levels) < 2:
            raise InputError(
                "an ordered outcome needs two or more levels, from the lowest, such as "
                "[PASI50, PASI75, PASI90]; with one level, the outcome is binary"
            )
        names = Counter(map(folded, levels))
        refuse(
            [f"level {name} is listed twice" for name, count in names.items() if count > 1]
            + [f"a level cannot be called {n}, a column of its own" for n in names if n in TAKEN]
            + ["a level needs a name"] * ("" in names)
        )
        return type(self)(list(map(str, levels)))

    def read_arm(self, row: Mapping[str, float]) -> tuple[float, float]:
        """Return the share who reached the lowest level that is reported, and the patients."""
        return next(row[k] for k in self.levels if not np.isnan(row[k])) / row["n"], row["n"]

    def graded[A: Arm](self, arm: A, row: Mapping[str, float] | None = None) -> A:
        """Return the arm with the number of its patients who reached each level."""
        if row is not None:
            return replace(arm, reached=np.array([[row[level] for level in self.levels]], float))
        reached = 1.0 * (arm.response[:, None] > np.arange(len(self.levels)))
        return replace(arm, response=reached[:, 0], reached=reached)

    def describe(self, arm: Arm) -> dict[str, float]:
        """Return the number who reached at least each level."""
        return dict(zip(self.levels, _reached(arm).sum(axis=0), strict=True))

    def at_limit(self, arm: Arm, limit: float) -> bool:
        """Say whether no patient reached any level that is reported, or all reached every one."""
        return bool((_reached(arm)[:, _reported(arm)] == limit * arm.size[:, None]).all())

    def data_points(self, arm: Arm) -> int:
        """Count each patient, or each level that a published arm reports."""
        whole = arm.reached is not None and not isinstance(arm, PatientArm)
        return len(_reported(arm) if whole else arm.size)

    def arm_problems(self, arms: Sequence[Arm]) -> Iterator[str]:
        """Find levels whose cuts no arm shows. A study's intercept absorbs any one cut."""
        given = np.zeros((len(arms), len(self.levels)), bool)
        for own, arm in zip(given, arms, strict=True):
            own[[] if arm.reached is None else _reported(arm)] = True
        piece = connected_components(given.T @ given)[1]
        reported, names = given.any(axis=0), np.array(self.levels, object)
        if not reported.all():
            yield f"no arm reports {' or '.join(names[~reported])}; leave it out of levels"
        elif piece.any():
            yield (
                f"no arm reports {' or '.join(names[piece > 0])} together with "
                f"{' or '.join(names[piece == 0])}, so the data cannot show the gap between them; "
                "analyse these levels apart"
            )

    def extras(self, network: Network, model: Model, unit: float) -> Extras:
        """Return the logarithm of the gap below each cut but the first."""
        refuse([*_unsupported(network, model), *self.arm_problems(network.arms)])
        gaps = len(self.levels) - 1
        everyone = np.broadcast_to(np.eye(gaps), (len(network.arms), gaps, gaps))
        usual = -np.log(self.link(model.link).log_odds)  # a log odds ratio of 1
        term = Term(GAP, self.levels[1:], model.priors.log_gap, everyone, SHAPES, location=usual)
        return Extras([term])

    def cuts(self, draws: pd.DataFrame) -> dict[str, np.ndarray]:
        """Return draws of each level's cut."""
        gaps = draws[[f"{GAP}[{level}]" for level in self.levels[1:]]].to_numpy().T
        return dict(zip(self.levels, _cuts(gaps), strict=True))

    def publish(self, patients: Columns) -> dict[str, float]:
        """Return the arm's patients, and the number who reached at least each level."""
        y = patients["outcome"]
        return {"n": len(y)} | {level: int((y > k).sum()) for k, level in enumerate(self.levels)}

    def draw(self, eta: np.ndarray, process: Process, rng: np.random.Generator) -> Columns:
        """Return the number of levels that each patient reaches."""
        shares = process.link.inverse(eta[:, None] - process.cuts)
        return {"outcome": 1.0 * (rng.random((len(eta), 1)) < shares).sum(axis=1)}

    def blocks(self, model: ArmModel) -> Iterator[Block]:
        """Yield the patients of each category, or the arm's count in each."""
        counts, covariates = _counts(model.arm), model.covariates
        levels = np.append(0.0, _reported(model.arm) + 1)
        if model.rule:
            yield Block(covariates, levels, counts[0], constant=_log_ways(counts).item())
        elif not len(model.centre):  # then patients of one category are alike
            yield Block(Covariates(POINTS, np.empty((1, 0)), np.ones(1)), levels, counts.sum(0))
        else:
            for level, rows in zip(levels, counts.T > 0, strict=True):
                if n := rows.sum():
                    own = Covariates(PATIENTS, covariates.x[rows], covariates.weights[rows])
                    yield Block(own, np.full(n, level), np.ones(n))

    def fitted(self, model: ArmModel, draws: ArmDraws) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield each category's probability, as rows by draws by categories."""
        each = []
        for cut in _cuts(draws.shapes)[_reported(model.arm)]:
            terms = np.vstack([draws.terms[0] - cut, draws.terms[1:]])
            each.append(model.means(draws._replace(terms=terms)))
        for pieces in zip(*each, strict=True):
            shares = np.stack([share for _, share in pieces], axis=-1)
            yield pieces[0][0], np.maximum(-np.diff(shares, prepend=1, append=0), SMALLEST)

    def deviance(self, model: ArmModel, rows: slice, mean: np.ndarray) -> np.ndarray:
        """Return these rows' multinomial deviance at each set of `fitted` probabilities."""
        counts = _counts(model.arm, rows)
        saturated = xlogy(counts, counts / model.arm.size[rows, None]).sum(axis=1, keepdims=True)
        return 2 * (saturated - np.matvec(np.log(mean), counts))

    def errors(self, model: ArmModel, rows: slice, mean: np.ndarray) -> np.ndarray:
        """Return how many more of the reported levels a patient reached than was fitted."""
        excess = _counts(model.arm, rows) / model.arm.size[rows, None] - mean
        return excess @ np.arange(excess.shape[1])

    def log_likelihoods(self, model: ArmModel, draws: ArmDraws) -> Iterator[np.ndarray]:
        """Yield categorical or multinomial log probabilities."""
        for rows, chances in self.fitted(model, draws):
            counts = _counts(model.arm, rows)
            yield _log_ways(counts)[:, None] + np.matvec(np.log(chances), counts)

    def simulate(
        self, model: ArmModel, draws: ArmDraws, rng: np.random.Generator
    ) -> Iterator[Replicates]:
        """Yield, for each reported level, who reaches it or the arm's share."""
        arm = model.arm
        for rows, chances in self.fitted(model, draws):
            size = arm.size[rows, None]
            counts = rng.multinomial(size.astype(int), chances / chances.sum(-1, keepdims=True))
            shares = 1 - counts.cumsum(axis=-1) / size[..., None]
            for i, k in enumerate(_reported(arm)):
                seen = _reached(arm)[rows, k] / arm.size[rows]
                yield Replicates(self.levels[k], seen, shares[..., i], not model.rule)


def _relations(levels: list[str]) -> Iterator[tuple[str, Callable[[pd.DataFrame], pd.Series]]]:
    """Yield what must hold of a published arm's counts, and the test that finds where it fails."""
    yield (
        f"the arm reports no level: give the number who reached one of {', '.join(levels)}",
        lambda arms: arms[levels].isna().all(axis=1),
    )
    for k, level in enumerate(levels):
        yield f"{level} cannot exceed n", partial(_exceeds, level, ["n"])
        if k:
            rule = "a lower level's count, since each counts all who reached at least that level"
            yield f"{level} cannot exceed {rule}", partial(_exceeds, level, levels[:k])


def _exceeds(level: str, bounds: list[str], arms: pd.DataFrame) -> pd.Series:
    return np.isfinite(arms[level]) & (arms[level] > arms[bounds].min(axis=1))


def _unsupported(network: Network, model: Model) -> Iterator[str]:
    if model.two_parameter:
        yield "two_parameter is for a binary outcome"
    if single_arms(network):
        yield "an ordered outcome cannot have single-arm trials; analyse one level as binary"
    given = sorted({arm.study for arm in network.arms if isinstance(arm, ContrastArm)})
    if given and network.covariates:
        yield (
            f"study {', '.join(given)} gives only contrasts. With covariates, an ordered outcome's "
            "marginal effect differs between levels, so ML-NMR needs the arms' counts"
        )


def _reached(arm: Arm) -> np.ndarray:
    assert arm.reached is not None
    return arm.reached


def _reported(arm: Arm) -> np.ndarray:
    """Return the positions of the levels that an arm reports."""
    return np.flatnonzero(~np.isnan(_reached(arm)[0]))


def _counts(arm: Arm, rows: slice = slice(None)) -> np.ndarray:
    """Return the patients in each category, as rows by categories."""
    return -np.diff(_reached(arm)[rows, _reported(arm)], prepend=arm.size[rows, None], append=0)


def _cuts(log_gaps: np.ndarray) -> np.ndarray:
    """Return the cuts as levels by draws."""
    return np.pad(np.exp(log_gaps).cumsum(axis=0), ((1, 0), (0, 0)))


def _log_ways(counts: np.ndarray) -> np.ndarray:
    return gammaln(counts.sum(axis=1) + 1) - gammaln(counts + 1).sum(axis=1)
