import numpy as np
import pandas as pd
import pytest
from scipy import stats

from itclab.data.copula import pooled_correlation
from itclab.data.network import Network
from itclab.errors import InputError
from tests.simulate import MARGINS, patients, tables


def problems(**changes):
    with pytest.raises(InputError) as error:
        Network("binary", **{"covariates": MARGINS} | tables() | changes)
    return str(error.value)


@pytest.mark.parametrize(
    ("table", "column", "value", "message"),
    [
        ("agd", "events", 151, "row 0 (study S3, treatment B): events cannot exceed n"),
        ("agd", "events", 12.5, "events must be a whole number, 0 or more, but is 12.5"),
        ("agd", "male_mean", 54, "between 0 and 1; this looks like a percentage"),
        ("agd", "age_sd", -1, "an SD cannot be negative"),
        ("agd", "treatment", "PBO", "this arm is listed twice"),
        ("agd", "study", "S1", "study S1 is in both ipd and agd"),
        ("agd", "study", "S9", "study S9 has only one arm"),
        ("agd", "class", "other", "treatment B has two classes"),
        ("ipd", "age", None, "row 0 (study S1, treatment PBO): age must be a number, but is miss"),
        ("ipd", "age", "old", "age must be a number, but is old"),
        ("ipd", "age", np.inf, "age must be a number, but is inf"),
        ("ipd", "outcome", 2, "outcome must be 0 or 1"),
        ("ipd", "treatment", None, "treatment must not be empty"),
    ],
)
def test_a_bad_cell_is_named(table, column, value, message):
    bad = tables()[table].astype(object)
    bad.loc[0, column] = value
    assert message in problems(**{table: bad})


def test_all_problems_are_listed_at_once():
    data = tables()
    message = problems(ipd=data["ipd"].assign(outcome=3), agd=data["agd"].drop(columns="male_mean"))
    assert "outcome must be 0 or 1 in 742 more rows" in message
    assert "agd has no column male_mean" in message


def test_an_invalid_correlation_is_refused():
    assert "positive definite" in problems(correlation=[[1, 1.2], [1.2, 1]])


def test_a_studys_population_pools_its_arms():
    population = Network("binary", covariates=MARGINS, **tables()).population("S4")
    rows = patients().query("study == 'S4'")[list(MARGINS)]
    np.testing.assert_allclose(population.means(MARGINS), rows.mean())
    np.testing.assert_allclose(population.sds(MARGINS), rows.std(ddof=0), rtol=0.01)


def test_numeric_labels_are_text():
    agd = pd.DataFrame({"study": 1.0, "treatment": [1, 2], "events": 3, "n": 10})
    network = Network("binary", agd=agd)
    assert (network.studies, network.treatments) == (("1",), ("1", "2"))


def test_latent_correlations_are_recovered_whatever_the_margins():
    latent = np.array([[1, 0.5, 0.3, -0.4], [0, 1, 0.2, 0], [0, 0, 1, 0.5], [0, 0, 0, 1]])
    latent = latent + latent.T - np.eye(4)
    z = np.random.default_rng(1).multivariate_normal(np.zeros(4), latent, 60_000)
    x = np.column_stack([np.exp(z[:, :2]), z[:, 2:] > stats.norm.isf([0.1, 0.25])])
    studies = [x[:20_000], x[20_000:] + np.array([5, 5, 0, 0])]
    estimate = pooled_correlation(studies, np.array([False, False, True, True]))
    np.testing.assert_allclose(estimate, latent, atol=0.025)
