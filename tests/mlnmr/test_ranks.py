import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import norm, rankdata

from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import InputError
from itclab.mlnmr.effects import conditional_effects
from itclab.mlnmr.fit import fit_mlnmr
from itclab.mlnmr.fragility import bridge_fragility
from itclab.mlnmr.league import league_table
from itclab.mlnmr.ranks import rank_curve, rank_probabilities, ranks
from itclab.mlnmr.settings import Model
from tests import simulate
from tests.bridged import TARGET, given_fit, network

CENTRE = Population({"x_mean": 0, "z_mean": 0})


@pytest.fixture(scope="module")
def fit():
    means = {"treatment[B]": -2, "treatment[M]": -0.3, "treatment[S]": 0.2}
    return given_fit(network(), means, sd=0.3)


def ranked(result):
    return list(result.summary.element[result.summary.ranked])


@given(arrays(int, (6, 4), elements=st.integers(0, 3)))
def test_ties_share_their_places(losses):
    table = rank_probabilities(losses)
    assert np.allclose([table.sum(axis=0), table.sum(axis=1)], 1)
    assert np.allclose(table @ [1, 2, 3, 4], rankdata(losses, axis=1).mean(axis=0))


def test_the_largest_comparable_set_is_ranked_and_the_others_are_listed(fit):
    result = ranks(fit, TARGET, "lower")
    assert ranked(result) == ["B+M", "B+M+S", "Std+B"]
    assert "ranked with Std+M" in result.summary.set_index("element").note["Std"]
    assert result.summary.sucra.isna().sum() == 2


def test_the_summary_and_the_rankogram_share_one_set_with_its_reference(fit):
    result = ranks(fit, TARGET, "lower", reference="Std")
    assert ranked(result) == list(result.probabilities.element.unique()) == ["Std+M", "Std"]
    best = result.summary.iloc[0]
    assert best.prob_best == pytest.approx(norm.cdf(1), abs=0.02)
    assert (best.sucra, best.median_rank) == pytest.approx((best.prob_best, 1))


def test_the_direction_is_required_and_turns_the_ranking(fit):
    with pytest.raises(TypeError, match="better"):
        ranks(fit, TARGET)
    assert ranked(ranks(fit, TARGET, "higher")) == ranked(ranks(fit, TARGET, "lower"))[::-1]


def test_an_unidentified_component_is_not_ranked(fit):
    assert ranked(ranks(fit, TARGET, "lower", "components")) == ["M", "S"]
    assert ranked(ranks(fit, CENTRE, "lower", "components")) == ["B", "M", "S"]


def test_ecological_contrasts_need_an_opt_in_but_a_class_interaction_does_not():
    rows = simulate.patients(n=1500)
    rows = rows[(rows.study != "S2") | (rows.treatment != "B")]
    individual = rows.study.isin(["S1", "S2"])
    tables = {"ipd": rows[individual], "agd": simulate.aggregate(rows[~individual])}
    aged, old = (
        Network("binary", **tables, covariates={"age": "normal"}),
        Population({"age_mean": 70}),
    )
    own, shared = (
        fit_mlnmr(aged, Model(interactions=i, treatment_effects="fixed"), seed=1)
        for i in ("independent", "class")
    )
    assert ranked(ranks(own, old, "higher")) == ["A", "PBO"]
    assert len(ranked(ranks(own, old, "higher", ecological=True))) == 3
    assert len(ranked(ranks(shared, old, "higher"))) == 3


def test_a_rank_curve_needs_the_other_modifiers(fit):
    with pytest.raises(InputError, match="z_mean"):
        rank_curve(fit, None, "lower", "x", [0, 1])
    with pytest.raises(InputError, match="x_mean"):
        ranks(fit, None, "lower", "components")


def test_a_rank_curve_follows_the_interaction_and_keeps_refused_points():
    fit = given_fit(network(), {"interaction[M:x]": 1.0})
    curve = rank_curve(fit, TARGET, "higher", "x", [-1, 1], "components")
    assert list(curve.sucra[curve.element == "M"]) == [0, 1]
    refused = rank_curve(fit, TARGET, "higher", "x", [-1, 0, 1], "components", among=["B", "M"])
    assert list(refused.groupby("value").ranked.sum()) == [0, 2, 0]
    assert (refused.note[~refused.ranked] != "").all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"among": ["Std", "B+M"]}, "fewer than two"),
        ({"among": ["Std", "Q"]}, "no Q"),
        ({"among": []}, "at least two"),
        ({"reference": "Q"}, "no treatment Q"),
        ({"better": "more"}, "higher or lower"),
        ({"of": "arms"}, "treatments or components"),
    ],
)
def test_bad_requests_are_refused(fit, options, message):
    with pytest.raises(InputError, match=message):
        ranks(fit, TARGET, **{"better": "lower"} | options)


def test_opposite_league_cells_are_reciprocal():
    binary = Network("binary", **simulate.tables()).unadjusted()
    fit = given_fit(binary, {f"treatment[{t}]": 0.5 for t in binary.composition}, sd=0.5)
    league = league_table(conditional_effects(fit), digits=8)
    ratios = league.map(lambda cell: float(cell.split()[0]) if cell else 1)
    assert np.allclose(ratios * ratios.T, 1)
    assert ratios[binary.anchor].max() == pytest.approx(np.exp(0.5), rel=0.03)


def test_a_league_table_is_blank_where_not_estimable(fit):
    effects = conditional_effects(fit, TARGET)
    league = league_table(effects, digits=1)
    assert league.loc["Std+M", "Std"] == "-0.3 (-0.9, 0.3)"
    assert league.loc["Std+B", "Std"] == ""
    with pytest.raises(InputError, match="every ordered pair"):
        league_table(conditional_effects(fit, TARGET, "Std"))
    with pytest.raises(InputError, match="one row a pair"):
        league_table(pd.concat([effects, effects]))


def test_fragility_is_the_distance_to_the_threshold_per_component(fit):
    row = bridge_fragility(fit, CENTRE, "Std", threshold=0.3, drift=0.7).set_index("treatment")
    drift = norm(2.4 / 3, 0.3 * np.sqrt(3) / 3)
    found = row.loc["B+M+S", ["fragility", "lower", "upper", "prob_withstands"]].astype(float)
    assert list(found) == pytest.approx([*drift.ppf([0.5, 0.025, 0.975]), drift.sf(0.7)], abs=0.02)
    assert list(row.index[row.bridged]) == ["B+M", "B+M+S"]


def test_fragility_is_withheld_where_not_estimable(fit):
    table = bridge_fragility(fit, TARGET, "Std")
    assert list(table.treatment[table.fragility.notna()]) == ["Std+M"]
    with pytest.raises(InputError, match="drift"):
        bridge_fragility(fit, TARGET, drift=-1)
