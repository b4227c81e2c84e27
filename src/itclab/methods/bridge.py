"""Additive component network meta-analysis of contrasts (Rücker, Petropoulou and Schwarzer, 2020).

Without components it is an ordinary frequentist network meta-analysis.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property
from math import comb
from typing import Self

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import chdtrc

from itclab.data.arms import PatientArm
from itclab.data.network import Network
from itclab.errors import InputError
from itclab.methods.connectivity import comparisons, connectivity
from itclab.methods.effect import Effect
from itclab.methods.pooling.edges import Edges, eventless_remark, remarks_on, study_edges
from itclab.methods.pooling.heterogeneity import PREDICTION, Heterogeneity, i_squared
from itclab.methods.pooling.linearisation import blocks_of, linearised
from itclab.methods.pooling.moderation import Moderation
from itclab.numerics.spaces import TOLERANCE, differences_in_span

NOT_IDENTIFIED = "not identified by within-trial comparisons"
SAME_COMPONENTS = "zero by assumption: the active components are the same"
NOT_THERE = "the trials' moderators vary too little to identify this effect at these values"
NO_SLOPE = "the trials' moderators vary too little to identify this slope"
SAME_SLOPE = "zero by assumption: the two treatments share their slopes"
NO_INFLUENCE = "this study has individual data, but no influence on the contrast"
LINEARISED = "few events, so this is its likelihood's working estimate at the pooled fit"
SATURATED = "no degrees of freedom are left, so Q tests nothing and tau cannot be estimated"


class Bridge:
    """A fitted additive model. Make one with `fit_bridge`, `component_stc` or `component_maic`.

    Attributes
    ----------
    tau : float
        The SD of a contrast between studies.
    edges : DataFrame
        The contrasts that were pooled: ``study``, ``treatment``, ``comparator``, ``estimate``,
        ``se``, ``ipd``, ``source`` (given, derived or adjusted) and ``note``. A sparse trial that
        others bear on has its working estimate, which says how far it pulls the pooled fit.
    connectivity : Connectivity
    warnings : list of str
        The corrections made and the gates waived.
    """

    def __init__(
        self,
        network: Network,
        link: str,
        edges: Sequence[Edges],
        tau: float | None,
        warnings: Sequence[str] = (),
        left_out: Sequence[str] = (),
        moderation: Moderation | None = None,
    ) -> None:
        trials = [own.arms for own in edges]
        self.network, self.connectivity = network, connectivity(network, trials)
        self._comparisons = comparisons(network, trials)
        if self.connectivity.rank == 0:
            raise InputError(
                "no contrast is estimable: no study's arms differ in active components"
            )
        self._left_out = [*left_out, *eventless_remark(network.eventless)]
        self._link, self._own, self._waived = link, edges, warnings
        self._moderation = moderation
        self._values: Mapping[str, float | str] = {}
        self._pool(tau)

    def __repr__(self) -> str:
        """Show the model, each treatment against the network's anchor, and any warnings."""
        anchor, statistics = self.network.anchor, self.statistics
        effects = self.effects(anchor)[["treatment", "estimate", "se", "lower", "upper"]]
        lines = [
            f"Network meta-analysis of the contrasts of {statistics.studies:.0f} studies",
            f"tau {self.tau:.3g}; Q {statistics.q_additive:.3g} on {statistics.df_additive:.0f} df",
            f"Against {anchor}, on the {self._link} scale, with 95% intervals:",
            effects.to_string(index=False, float_format="{:.3g}".format, na_rep="-"),
            *(f"Warning: {warning}" for warning in self.warnings),
        ]
        return "\n".join(lines)

    def refitted(self, treatment_effects: str) -> Self:
        """Return the same trials pooled with fixed or random effects, without adjusting again."""
        other = copy(self)
        vars(other).pop("statistics", None)
        other._pool(preset_tau(self.network, treatment_effects, None))
        return other

    def at(self, values: Mapping[str, float | str]) -> Self:
        """Return the fit, with its effects at these values of the moderators.

        A moderator that is left out stays at its mean over the trials.
        """
        if self._moderation is None:
            raise InputError("this fit has no moderators")
        self._moderation.point(values)
        other = copy(self)
        other._values = values
        return other

    def _design(self, effects: np.ndarray) -> np.ndarray:
        """Return the edges' design, from a row for each treatment, with any moderators' columns."""
        x = self._comparisons @ effects
        if self._moderation is None:
            return x
        studies = [own.study for own in self._own for _ in own.estimates]
        return np.hstack([x, self._moderation.design(self._comparisons, studies)])

    def _treatments(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each treatment's row of the design, and whether each pair is estimable."""
        rows = self.network.composition.to_numpy()
        if self._moderation is None:
            return rows, self.connectivity.contrasts.to_numpy()
        slopes = np.kron(self._moderation.point(self._values), self._moderation.members)
        rows = np.hstack([rows, slopes])
        return rows, differences_in_span(self._x, rows)

    def _pool(self, tau: float | None) -> None:
        self._x = x = self._design(self.network.composition.to_numpy())
        self._pooled = edges = linearised(x, self._own, tau)
        self._blocks, self.edges = blocks_of(x, edges), _edge_table(self._own, edges)
        if tau is None:
            self._heterogeneity = Heterogeneity.estimated(x, edges, self._link)
        else:
            self._heterogeneity = Heterogeneity.known(float(tau))
        self.tau, self._y = self._heterogeneity.tau, self.edges.estimate.to_numpy()
        self._fit = self._blocks.fit(self.tau)
        saturated = [SATURATED] if self._blocks.df == 0 else []
        self.warnings = [*self._waived, *self._left_out, *remarks_on(edges), *saturated]

    def effects(
        self, reference: str | None = None, level: float = 0.95, interval: str = "averaged"
    ) -> pd.DataFrame:
        """Return each ``treatment`` against the reference, or every ordered pair.

        Parameters
        ----------
        reference : str, optional
        level : float
        interval : {"averaged", "normal"}
            Whether the interval and p-value average over an estimated tau's uncertainty, or take
            it as known, as netmeta's do. With few trials, normal intervals are too narrow.

        Returns
        -------
        DataFrame
            Link-scale ``estimate``, ``se``, ``lower``, ``upper``, ``z`` and ``p_value``, and
            ``unadjusted_share``, the share of influence from unadjusted edges. All are empty
            unless ``estimable``, with the reason in ``note``. The standard error and ``z`` take
            tau as known. With a tau, ``prediction_lower`` and ``prediction_upper`` bound the true
            effect in a new trial. With moderators, effects are at their means: see `at`.
        """
        names = np.array(self.network.treatments, dtype=object)
        wanted = ~np.eye(len(names), dtype=bool)
        if reference is not None:
            wanted &= np.arange(len(names)) == self.network.index(reference)
        i, j = np.nonzero(wanted)
        rows, estimable = self._treatments()
        table = self._differences(rows, i, j, estimable[i, j], level, interval)
        if self._moderation:
            table.loc[(self.connectivity.contrasts.to_numpy() & ~estimable)[i, j], "note"] = (
                NOT_THERE
            )
        return pd.DataFrame({"treatment": names[i], "comparator": names[j]}).join(table)

    def slopes(
        self, reference: str | None = None, level: float = 0.95, interval: str = "averaged"
    ) -> pd.DataFrame:
        """Return how each ``moderator`` changes each treatment's effect against the reference.

        A slope is per unit of a number, or for one category against the commonest. The options and
        columns are those of `effects`. The reference is by default the network's anchor.
        """
        if (moderation := self._moderation) is None:
            raise InputError("this fit has no moderators")
        network, reference = self.network, reference or self.network.anchor
        names, tables = np.array(network.treatments, dtype=object), []
        i = np.flatnonzero(names != reference)
        j = np.full_like(i, network.index(reference))
        for label, step in zip(moderation.labels, np.diag(1 / moderation.units), strict=True):
            rows = np.hstack([0 * network.composition, np.kron(step > 0, moderation.members)])
            estimable = differences_in_span(self._x, rows)[i, j]
            table = self._differences(rows * step.max(), i, j, estimable, level, interval)
            note = table.note.replace(SAME_COMPONENTS, SAME_SLOPE).where(estimable, NO_SLOPE)
            whose = {"moderator": label, "treatment": names[i], "comparator": reference}
            tables.append(pd.DataFrame(whose).join(table.assign(note=note)))
        unused = ["unadjusted_share", *PREDICTION]
        return pd.concat(tables, ignore_index=True).drop(columns=unused, errors="ignore")

    def component_effects(self, level: float = 0.95, interval: str = "averaged") -> pd.DataFrame:
        """Return the effect of each ``component``, with the options and columns of `effects`."""
        if not self.network.components:
            raise InputError("component effects need a network with components")
        estimable = self.connectivity.components
        each, nothing = np.arange(len(estimable)), np.full(len(estimable), -1)
        rows = np.eye(len(each) + 1, len(each))
        known = estimable.to_numpy()
        if self._moderation:
            rows = np.kron([1, *self._moderation.point(self._values)], rows)
            known = differences_in_span(self._x, rows)[each, nothing]
        table = self._differences(rows, each, nothing, known, level, interval)
        return pd.DataFrame({"component": estimable.index}).join(table)

    def influence(self, treatment: str, comparator: str) -> pd.DataFrame:
        """Return `edges` with the ``influence`` of each on one contrast, at the fitted tau.

        Influences times estimates (``contribution``) sum to the contrast. ``idle_ipd`` marks a
        study with individual data that has no influence, so that adjusting it changes nothing.
        """
        i, j = self.network.index(treatment), self.network.index(comparator)
        rows, estimable = self._treatments()
        if not estimable[i, j]:
            raise InputError(f"{treatment} against {comparator} is {NOT_IDENTIFIED}")
        influence = (rows[i] - rows[j]) @ self._fit.hat
        largest = pd.Series(np.abs(influence)).groupby(self.edges.study).transform("max")
        idle = self.edges.ipd & (largest < TOLERANCE * largest.max())
        return self.edges.assign(
            influence=influence,
            contribution=influence * self._y,
            idle_ipd=idle,
            note=self.edges.note.mask(
                idle, (self.edges.note + f"; {NO_INFLUENCE}").str.lstrip("; ")
            ),
        )

    @cached_property
    def statistics(self) -> pd.Series:
        """The network's size, ``tau``, ``i2``, and ``q_``, ``df_`` and ``p_`` of three tests.

        ``additive`` tests this model, and ``standard`` one with a free effect for each treatment.
        Their ``difference`` tests additivity. The last two are empty unless the network is
        connected: nothing tests that a component acts alike on both sides of a gap.
        """
        network, (q, df) = self.network, (self._blocks.q, self._blocks.df)
        q_standard = df_standard = np.nan
        if self.connectivity.connected:
            standard = blocks_of(self._design(np.eye(len(network.treatments))), self._pooled)
            q_standard, df_standard = standard.q, standard.df
        sizes = {
            "studies": len(self._pooled),
            "contrasts": sum(comb(len(own.arms), 2) for own in self._pooled),
            "treatments": len(network.treatments),
            "components": network.composition.shape[1],
            "rank": self.connectivity.rank,
            "subnetworks": len(network.subnetworks),
        }
        tests = (
            _q_test("additive", q, df)
            | _q_test("standard", q_standard, df_standard)
            | _q_test("difference", q - q_standard, df - df_standard)
        )
        return pd.Series(sizes | tests | {"tau": self.tau, "i2": i_squared(q, df)}, dtype=float)

    def _differences(
        self,
        rows: np.ndarray,
        i: np.ndarray,
        j: np.ndarray,
        estimable: np.ndarray,
        level: float,
        interval: str,
    ) -> pd.DataFrame:
        """Summarise rows i minus rows j, each a set of components."""
        if interval not in ("averaged", "normal"):
            raise InputError(f"interval must be averaged or normal, not {interval}")
        spread = self._heterogeneity if interval == "averaged" else Heterogeneity.known(self.tau)
        influences, roots = rows @ self._fit.hat, rows @ self._fit.root
        levels, same = influences @ self._y, (rows[i] == rows[j]).all(axis=1)
        effect = Effect(*np.where(same, 0, [levels[i] - levels[j], cdist(roots, roots)[i, j]]))
        between_roots = rows @ self._fit.between_root
        between = np.where(same, 0, cdist(between_roots, between_roots, "sqeuclidean")[i, j])
        is_adjusted = np.array([own.source == "adjusted" for own in self._pooled])
        adjusted, unadjusted = (
            self._flow(influences, x)[i, j] for x in (is_adjusted, ~is_adjusted)
        )
        tested = estimable & ~same
        total = np.where(tested, adjusted + unadjusted, np.nan)
        lower, upper = spread.interval(effect, between, level)
        table = pd.DataFrame(effect._asdict()).assign(
            lower=lower,
            upper=upper,
            **spread.prediction(effect, between, level),
            z=effect.estimate / np.where(tested, effect.se, np.nan),
            p_value=spread.p_value(effect, between),
            unadjusted_share=(share := unadjusted / total),
        )
        table.loc[~estimable] = np.nan
        reason = "; ".join([NOT_IDENTIFIED, *self._left_out])
        notes = np.select([~estimable, same], [reason, SAME_COMPONENTS], "").astype(object)
        if is_adjusted.any():
            mixed = share > TOLERANCE
            notes[mixed] = [_share_in_words(value) for value in share[mixed]]
        for remark in dict.fromkeys(remark for own in self._pooled for remark in own.remarks):
            concerned = np.array([remark in own.remarks for own in self._pooled])
            rests = self._flow(influences, concerned)[i, j] / total > TOLERANCE
            notes[rests] = [f"{note}; {remark}".removeprefix("; ") for note in notes[rests]]
        return table.assign(estimable=estimable, note=notes)

    def _flow(self, influences: np.ndarray, studies: np.ndarray) -> np.ndarray:
        """Total the absolute influence of the marked studies on each pair of rows.

        It is totalled over arms, so that a multi-arm trial's does not depend on which comes first.
        """
        sizes = np.array([len(own.estimates) for own in self._pooled])
        firsts = np.add.reduceat(influences, sizes.cumsum() - sizes, axis=1)
        by_arm = np.hstack([influences[:, np.repeat(studies, sizes)], firsts[:, studies]])
        return cdist(by_arm, by_arm, "cityblock")


def fit_bridge(
    network: Network,
    treatment_effects: str | None = None,
    tau: float | None = None,
    link: str | None = None,
    interactions: str = "independent",
) -> Bridge:
    """Pool a network's unadjusted contrasts, assuming that components add.

    If the network has moderators, this is a network meta-regression on them.

    Parameters
    ----------
    network : Network
        The trials.
    treatment_effects : {"random", "fixed"}, optional
        By default, random if some comparison is informed twice, or if `tau` is given.
    tau : float, optional
        For random effects; the intervals are then normal. By default it is the generalised
        DerSimonian-Laird estimate, and the intervals allow for its uncertainty.
    link : str, optional
        For contrasts derived from arms; given ones must be on the same scale.
    interactions : {"independent", "class"}
        Whether each treatment has its own slopes on the moderators, or a class shares them.

    Returns
    -------
    Bridge
        Its `Bridge.effects` compares the treatments, and `Bridge.statistics` tests the model.

    References
    ----------
    Rücker G, Petropoulou M, Schwarzer G (2020). Network meta-analysis of multicomponent
    interventions. Biom J 62, 808-821.

    Examples
    --------
    >>> fit_bridge(network, "fixed")
    Network meta-analysis of the contrasts of 4 studies
    tau 0; Q 1.63 on 1 df
    Against Placebo, on the logit scale, with 95% intervals:
    treatment  estimate    se  lower  upper
       Drug A      1.52 0.192   1.14   1.89
       Drug B     0.911  0.21    0.5   1.32
       Drug C     0.985 0.143  0.705   1.26
    """
    tau, link = preset_tau(network, treatment_effects, tau), network.kind.link(link).name
    network = network.informative()
    moderation = Moderation(network, interactions) if len(network.moderators.columns) else None
    return Bridge(network, link, study_edges(network, link, {}), tau, moderation=moderation)


def preset_tau(network: Network, treatment_effects: str | None, tau: float | None) -> float | None:
    """Return the tau that these settings fix, or None if it is to be estimated."""
    model = network.treatment_effects(treatment_effects)
    if tau is not None and not 0 <= tau < np.inf:
        raise InputError(f"tau must be a number of at least 0, not {tau}")
    if treatment_effects == "fixed" and tau:
        raise InputError(f"fixed treatment effects have no tau, but it is set to {tau}")
    return 0.0 if tau is None and model == "fixed" else tau


def _edge_table(unpooled: Sequence[Edges], pooled: Sequence[Edges]) -> pd.DataFrame:
    rows = []
    for before, own in zip(unpooled, pooled, strict=True):
        study, (first, *later) = own.study, own.arms
        remarks = own.remarks if own is before else (LINEARISED, *own.remarks)
        about = isinstance(first, PatientArm), own.source, "; ".join(remarks)
        rows += [
            (study, arm.treatment, first.treatment, estimate, variance**0.5, *about)
            for arm, estimate, variance in zip(
                later, own.estimates, own.covariance.diagonal(), strict=True
            )
        ]
    columns = ["study", "treatment", "comparator", "estimate", "se", "ipd", "source", "note"]
    return pd.DataFrame(rows, columns=columns)


def _q_test(name: str, q: float, df: float) -> dict[str, float]:
    # Rounding can leave a Q just off zero.
    q = 0.0 if df == 0 else np.maximum(q, 0)
    return {f"q_{name}": q, f"df_{name}": df, f"p_{name}": chdtrc(df, q) if df > 0 else np.nan}


def _share_in_words(share: float) -> str:
    amount = "under 1%" if share < 0.01 else f"{share:.0%}"
    return f"{amount} of its influence is from unadjusted edges"
