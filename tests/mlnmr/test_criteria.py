import arviz_stats
import numpy as np
import pandas as pd
import pytest
from arviz_base import from_dict
from scipy import special, stats

from itclab.data.network import Network
from itclab.errors import InputError
from itclab.mlnmr.criteria import compare, dic, pointwise, residual_dic, residuals
from itclab.mlnmr.fit import fit_mlnmr
from itclab.mlnmr.posterior.pointwise import log_likelihoods
from itclab.mlnmr.settings import Model, Sampler
from tests.simulate import MARGINS, cohort, split

FIXED = Model(treatment_effects="fixed")


@pytest.fixture(scope="module")
def fits():
    rows = cohort("count", n=25)
    margins = {"full": MARGINS, "age": {"age": "normal"}}
    networks = {name: Network("count", ipd=rows, covariates=m) for name, m in margins.items()}
    return {
        name: fit_mlnmr(network, FIXED, Sampler(draws=2000), seed=1)
        for name, network in networks.items()
    }


def arviz_loo(fit):
    terms = np.vstack(list(log_likelihoods(fit))).T.reshape(*fit.chains.shape[:2], -1)
    data = from_dict({"posterior": {"theta": fit.chains}, "log_likelihood": {"y": terms}})
    return arviz_stats.loo(data, pointwise=True, reff=1.0)


def test_loo_is_arvizs(fits):
    table, expected = pointwise(fits["full"]), arviz_loo(fits["full"])
    np.testing.assert_allclose(table.loo, expected.elpd_i, atol=1e-8)
    np.testing.assert_allclose(table.pareto_k, expected.pareto_k, atol=1e-8)


def test_a_comparison_has_the_se_of_the_pointwise_differences(fits):
    table = compare({name: pointwise(fit) for name, fit in fits.items()})
    best, other = (arviz_loo(fits[name]) for name in table.model)
    gaps = (other.elpd_i - best.elpd_i).to_numpy()
    se = np.sqrt(len(gaps)) * gaps.std(ddof=1)
    row = table.iloc[1]
    assert (row.difference, row.difference_se) == pytest.approx((gaps.sum(), se))
    assert row.prob_worse == pytest.approx(stats.norm.cdf(-gaps.sum() / se))
    assert row.parameters == pytest.approx(other.p)


def test_waic_and_dic_follow_their_definitions(fits):
    fit = fits["full"]
    terms = np.vstack(list(log_likelihoods(fit)))
    lpd = special.logsumexp(terms, axis=1, b=1 / terms.shape[1])
    np.testing.assert_allclose(pointwise(fit).waic, lpd - terms.var(axis=1, ddof=1))
    assert dic(fit).mean_deviance == pytest.approx(-2 * terms.sum(axis=0).mean())
    for criterion in dic(fit), residual_dic(fit):
        assert criterion.penalty == pytest.approx(len(fit.design.names), rel=0.15)
    assert np.sum(residuals(fit) ** 2) == pytest.approx(residual_dic(fit).mean_deviance)


def test_a_study_given_as_a_contrast_counts_as_one_observation():
    labels = {"study": ["S", "T"], "treatment": "B", "comparator": "A"}
    contrasts = pd.DataFrame(labels | {"estimate": [0.1, 0.3], "se": 0.1})
    fit = fit_mlnmr(Network("binary", contrasts=contrasts), FIXED, seed=1)
    # Cochran's Q is 2, and there is one parameter.
    assert residual_dic(fit) == pytest.approx((3, 1, 4), abs=0.4)


def test_models_of_different_data_are_not_compared(fits):
    table = pointwise(fits["full"])
    with pytest.raises(InputError, match="same data"):
        compare({"all": table, "some": table.iloc[1:]})


def test_survival_has_no_residual_deviance():
    network = Network("survival", **split("survival", cohort("survival", n=20)))
    with pytest.raises(InputError, match="survival outcome has no"):
        residual_dic(fit_mlnmr(network, sampler=Sampler(draws=400), seed=1))
