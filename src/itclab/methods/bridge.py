"""Additive component network meta-analysis of contrasts (Rücker, Petropoulou and Schwarzer, 2020).

Without components it is an ordinary frequentist network meta-analysis.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import chdtrc, ndtr

from itclab.data.network import Network
from itclab.errors import InputError
from itclab.methods.connectivity import comparisons, connectivity
from itclab.methods.edges import Edges, study_edges
from itclab.methods.effect import Effect
from itclab.numerics.families import link_of
from itclab.numerics.gls import BlockFit
from itclab.numerics.spaces import TOLERANCE

NOT_IDENTIFIED = "not identified by within-trial comparisons"
SAME_COMPONENTS = "zero by assumption: the active components are the same"
NO_INFLUENCE = "this study has individual data, but no influence on the contrast"
SATURATED = "no degrees of freedom are left, so Q tests nothing and tau cannot be estimated"


class Bridge:
    """A fitted additive model. Make one with `fit_bridge`, `component_stc` or `component_maic`.

    Attributes
    ----------
    tau : float
        The SD of a contrast between studies.
    edges : DataFrame
        The contrasts that were pooled: ``study``, ``treatment``, ``comparator``, ``estimate``,
        ``se``, ``ipd``, ``source`` (given, derived or adjusted) and ``note``.
    connectivity : Connectivity
    warnings : list of str
        The corrections made and the gates waived.
    """

    def __init__(
        self,
        network: Network,
        edges: Mapping[str, Edges],
        tau: float | None,
        warnings: Sequence[str] = (),
    ) -> None:
        self.network, self.connectivity = network, connectivity(network)
        if self.connectivity.rank == 0:
            raise InputError(
                "no contrast is estimable: no study's arms differ in active components"
            )
        self.edges = _edge_table(network, edges)
        self._y = self.edges.estimate.to_numpy()
        self._covariances = [edges[study].covariance for study in network.studies]
        x = comparisons(network) @ network.composition.to_numpy()
        self._fit = self._common = BlockFit.of(x, self._y, self._covariances)
        shapes = [(1 + np.eye(len(v))) / 2 for v in self._covariances]
        self.tau = self._common.excess_variance(shapes) ** 0.5 if tau is None else float(tau)
        if self.tau > 0:
            total = [v + self.tau**2 * p for v, p in zip(self._covariances, shapes, strict=True)]
            self._fit = BlockFit.of(x, self._y, total)
        self.warnings = [
            *warnings,
            *(f"study {study}: {own.note}" for study, own in edges.items() if own.note),
            *([SATURATED] if self._common.df == 0 else []),
        ]

    def effects(self, reference: str | None = None, level: float = 0.95) -> pd.DataFrame:
        """Return each ``treatment`` against the reference, or every ordered pair.

        Returns
        -------
        DataFrame
            Link-scale ``estimate``, ``se``, ``lower``, ``upper``, ``z`` and ``p_value``, and
            ``unadjusted_share``, the share of influence from unadjusted edges. All are empty
            unless ``estimable``, with the reason in ``note``.
        """
        names = np.array(self.network.treatments, dtype=object)
        wanted = ~np.eye(len(names), dtype=bool)
        if reference is not None:
            wanted &= np.arange(len(names)) == self.network.index(reference)
        i, j = np.nonzero(wanted)
        estimable = self.connectivity.contrasts.to_numpy()[i, j]
        table = self._differences(self.network.composition.to_numpy(), i, j, estimable, level)
        return pd.DataFrame({"treatment": names[i], "comparator": names[j]}).join(table)

    def component_effects(self, level: float = 0.95) -> pd.DataFrame:
        """Return the effect of adding each ``component``, with the columns of `effects`."""
        if not self.network.components:
            raise InputError("component effects need a network with components")
        estimable = self.connectivity.components
        each, nothing = np.arange(len(estimable)), np.full(len(estimable), -1)
        rows = np.eye(len(each) + 1, len(each))
        table = self._differences(rows, each, nothing, estimable.to_numpy(), level)
        return pd.DataFrame({"component": estimable.index}).join(table)

    def influence(self, treatment: str, comparator: str) -> pd.DataFrame:
        """Return `edges` with the ``influence`` of each on one contrast, at the fitted tau.

        Influences times estimates (``contribution``) sum to the contrast. ``idle_ipd`` marks a
        study with individual data that has no influence, so that adjusting it changes nothing.
        """
        i, j = self.network.index(treatment), self.network.index(comparator)
        if not self.connectivity.contrasts.to_numpy()[i, j]:
            raise InputError(f"{treatment} against {comparator} is {NOT_IDENTIFIED}")
        composition = self.network.composition.to_numpy()
        influence = (composition[i] - composition[j]) @ self._fit.hat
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
        network, (q, df) = self.network, (self._common.q, self._common.df)
        q_standard = df_standard = np.nan
        if self.connectivity.connected:
            standard = BlockFit.of(comparisons(network), self._y, self._covariances)
            q_standard, df_standard = standard.q, standard.df
        sizes = {
            "studies": len(network.studies),
            "contrasts": sum(len(v) * (len(v) + 1) // 2 for v in self._covariances),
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
        i2 = 1 - df / max(q, df) if df else np.nan
        return pd.Series(sizes | tests | {"tau": self.tau, "i2": i2}, dtype=float)

    def _differences(
        self, rows: np.ndarray, i: np.ndarray, j: np.ndarray, estimable: np.ndarray, level: float
    ) -> pd.DataFrame:
        """Summarise rows i minus rows j, each a set of components."""
        influences, roots = rows @ self._fit.hat, rows @ self._fit.root
        levels, same = influences @ self._y, (rows[i] == rows[j]).all(axis=1)
        effect = Effect(*np.where(same, 0, [levels[i] - levels[j], cdist(roots, roots)[i, j]]))
        adjusted, unadjusted = (flow[i, j] for flow in self._flows(influences))
        tested = estimable & ~same
        z = effect.estimate / np.where(tested, effect.se, np.nan)
        share = unadjusted / np.where(tested, adjusted + unadjusted, np.nan)
        lower, upper = effect.interval(level)
        table = pd.DataFrame(effect._asdict()).assign(
            lower=lower, upper=upper, z=z, p_value=2 * ndtr(-np.abs(z)), unadjusted_share=share
        )
        table.loc[~estimable] = np.nan
        notes = np.select([~estimable, same], [NOT_IDENTIFIED, SAME_COMPONENTS], "").astype(object)
        if (self.edges.source == "adjusted").any():
            mixed = share > TOLERANCE
            notes[mixed] = [_share_in_words(value) for value in share[mixed]]
        return table.assign(estimable=estimable, note=notes)

    def _flows(self, influences: np.ndarray) -> list[np.ndarray]:
        """Total the absolute influence on each pair of rows of adjusted, then of other, studies.

        It is totalled over arms, so that a multi-arm trial's does not depend on which comes first.
        """
        sizes = np.array([len(v) for v in self._covariances])
        firsts = sizes.cumsum() - sizes
        by_arm = np.hstack([influences, np.add.reduceat(influences, firsts, axis=1)])
        adjusted = (self.edges.source == "adjusted").to_numpy()
        adjusted = np.append(adjusted, adjusted[firsts])
        parts = by_arm[:, adjusted], by_arm[:, ~adjusted]
        return [cdist(part, part, "cityblock") for part in parts]


def fit_bridge(
    network: Network,
    treatment_effects: str = "random",
    tau: float | None = None,
    link: str | None = None,
) -> Bridge:
    """Pool a network's unadjusted contrasts, assuming that components add.

    Parameters
    ----------
    treatment_effects : {"random", "fixed"}
    tau : float, optional
        For random effects. By default it is the generalised DerSimonian-Laird estimate.
    link : str, optional
        For contrasts derived from arms; given ones must be on the same scale.

    Examples
    --------
    >>> network = Network("binary", contrasts=contrasts, components=Components(inactive="Placebo"))
    >>> fit_bridge(network).effects("Placebo")
    """
    tau = preset_tau(treatment_effects, tau)
    return Bridge(network, study_edges(network, link_of(network.outcome, link).name, {}), tau)


def preset_tau(treatment_effects: str, tau: float | None) -> float | None:
    """Return the tau that these settings fix, or None if it is to be estimated."""
    if treatment_effects not in ("fixed", "random"):
        raise InputError(f"treatment_effects must be fixed or random, not {treatment_effects}")
    if tau is not None and not 0 <= tau < np.inf:
        raise InputError(f"tau must be a number of at least 0, not {tau}")
    if treatment_effects == "fixed" and tau:
        raise InputError(f"fixed treatment effects have no tau, but it is set to {tau}")
    return 0.0 if treatment_effects == "fixed" else tau


def _edge_table(network: Network, edges: Mapping[str, Edges]) -> pd.DataFrame:
    rows = []
    for study in network.studies:
        (first, *later), own = network.arms_of(study), edges[study]
        about = first.x is not None, own.source, own.note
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
