"""Results of NICE's Technical Support Document 2, and of multinma."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from itclab.data.network import Network
from itclab.data.population import Population
from itclab.mlnmr.criteria import compare, pointwise, residual_dic
from itclab.mlnmr.effects import conditional_effects
from itclab.mlnmr.fit import fit_mlnmr
from itclab.mlnmr.settings import Hazard, Model, Priors, Sampler

VAGUE = Priors(
    intercept=100, treatment=100, prognostic=100, interaction=100, heterogeneity=5, autoscale=False
)
MYELOMA = {"age": 61.66, "iss_stage3": 0.230, "response_cr_vgpr": 0.731, "male": 0.602}
both_models = pytest.mark.parametrize("effects", ["fixed", "random"])


def assert_like_nice(network, folder, effects, form=None):
    expected = json.loads((folder / "expected.json").read_text())[effects]
    model = Model(treatment_effects=effects, priors=VAGUE)
    fit = fit_mlnmr(network, model, Sampler(draws=6000), seed=1)
    published = pd.DataFrame(expected["relative_effects"])
    table = conditional_effects(fit, reference=str(published.versus[0]))
    # Two printed decimals, and Monte Carlo error in both samplers.
    slack = 0.005 + 0.1 * published.sd.to_numpy()
    assert (np.abs(table.estimate - published["mean"]) < slack).all()
    assert (np.abs(table.se - published.sd) < 1.5 * slack).all()
    assert (np.abs(table.lower - published["q2.5"]) < 3 * slack).all()
    assert (np.abs(table.upper - published["q97.5"]) < 3 * slack).all()
    if effects == "random":
        assert fit.draws.tau.median() == pytest.approx(expected["tau"]["median"], rel=0.12)
    criteria = expected["fit"][form] if form else expected["fit"]
    assert residual_dic(fit) == pytest.approx(tuple(criteria.values()), abs=0.7)


@both_models
def test_blocker(reference_data, effects):
    folder = reference_data / "blocker"
    assert_like_nice(Network("binary", agd=pd.read_csv(folder / "agd.csv")), folder, effects)


def all_pairs(differences):
    """A study's first row holds its first arm's SE, whose square is the contrasts' covariance."""
    for study, rows in differences.groupby("study"):
        first, *later = rows.itertuples()
        for arm in later:
            yield study, arm.treatment, first.treatment, arm.difference, arm.se
        for a, b in combinations(later, 2):
            se = np.sqrt(a.se**2 + b.se**2 - 2 * first.se**2)
            yield study, a.treatment, b.treatment, a.difference - b.difference, se


@both_models
@pytest.mark.parametrize(("form", "as_arms"), [("arms", 7), ("mixed", 3), ("contrasts", 0)])
def test_parkinsons(reference_data, effects, form, as_arms):
    folder = reference_data / "parkinsons"
    pairs = pd.DataFrame(
        all_pairs(pd.read_csv(folder / "contrasts.csv")),
        columns=["study", "treatment", "comparator", "estimate", "se"],
    )
    arms = pd.read_csv(folder / "arms.csv")
    data = {"agd": arms[arms.study <= as_arms], "contrasts": pairs[pairs.study > as_arms]}
    network = Network("continuous", **{name: rows for name, rows in data.items() if len(rows)})
    assert_like_nice(network, folder, effects, form)


@pytest.fixture(scope="module")
def myeloma(reference_data):
    names = "ipd", "agd", "agd_covariates"
    data = {name: pd.read_csv(reference_data / "myeloma" / f"{name}.csv") for name in names}
    margins = dict.fromkeys(MYELOMA, "bernoulli") | {"age": "gamma"}
    network = Network("survival", covariates=margins, **data)

    def fit(per):
        model = Model(
            interactions="class",
            treatment_effects="fixed",
            baseline=Hazard(functions=11, per=per),
            priors=VAGUE,
        )
        return fit_mlnmr(network, model, Sampler(draws=2000), seed=1)

    return {per: fit(per) for per in ("study", "arm")}


def test_myeloma_coefficients(myeloma):
    fit = myeloma["study"]
    prognostic = [(0.08, 0.01), (0.35, 0.13), (-0.13, 0.10), (0.00, 0.10)]
    interaction = [(-0.02, 0.01), (0.21, 0.18), (0.20, 0.14), (0.13, 0.15)]
    drawn = [fit.draws[f"prognostic[{name}]"] for name in MYELOMA]
    drawn += [fit.interaction("Len", name) for name in MYELOMA]
    for draws, (mean, sd) in zip(drawn, prognostic + interaction, strict=True):
        assert (draws.mean(), draws.std()) == pytest.approx((mean, sd), abs=0.005 + sd / 4)


def test_myeloma_hazard_ratios(myeloma):
    target = Population({f"{name}_mean": mean for name, mean in MYELOMA.items()})
    table = conditional_effects(myeloma["study"], target, "Pbo").set_index("treatment")
    np.testing.assert_allclose(table.estimate[["Len", "Thal"]], [-0.66, -0.20], atol=0.04)
    np.testing.assert_allclose(table.se[["Len", "Thal"]], [0.05, 0.11], atol=0.015)
    assert conditional_effects(myeloma["arm"], target).estimate.isna().all()


def test_myeloma_predicts_worse_with_a_baseline_for_each_arm(myeloma):
    table = compare({per: pointwise(fit) for per, fit in myeloma.items()}).set_index("model")
    assert table.elpd["study"] == pytest.approx(-6129.3, abs=3.5)
    assert table.difference["arm"] == pytest.approx(-6.7, abs=3.5)
    assert table.difference_se["arm"] == pytest.approx(3.5, abs=1)
