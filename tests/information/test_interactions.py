import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import logit

from itclab.data.network import Network
from itclab.errors import InputError
from itclab.information.interactions import diagnose_interactions
from itclab.mlnmr.settings import Model, Priors
from tests.simulate import aggregate, patients


def network(unit=1.0):
    """A has individual data, B is in two aggregate trials and C is in one."""
    ipd = patients().query("study == 'S1'")
    agd = pd.DataFrame(
        {
            "study": np.repeat(["T1", "T2", "T3"], 2),
            "treatment": ["PBO", "B", "PBO", "B", "PBO", "C"],
            "class": ["control", "active"] * 3,
            "events": [60, 80, 70, 110, 65, 90],
            "n": 200,
            "age_mean": unit * np.repeat([50, 66, 61], 2),
            "age_sd": unit * 8,
        }
    )
    ipd = ipd.assign(age=unit * ipd.age)
    return Network("binary", ipd=ipd, agd=agd, covariates={"age": "normal"})


def routes(table):
    return table.query("comparator == 'PBO'").set_index("treatment").route.to_dict()


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_each_route_is_named_in_any_unit(unit):
    table = diagnose_interactions(network(unit))
    assert routes(table) == {"A": "within trials", "B": "across trials", "C": "not identified"}
    assert ((table.target_ratio == 0) == (table.route == "not identified")).all()
    pd.testing.assert_frame_equal(table, diagnose_interactions(network()))


def test_a_class_lends_its_interaction():
    table = diagnose_interactions(network(), Model(interactions="class"))
    assert set(routes(table).values()) == {"within trials"}
    shared = table.query("comparator != 'PBO'")
    assert set(shared.route) == {"assumed zero"}
    assert shared.contraction.isna().all()


def test_aggregate_data_identify_nothing_within_trials():
    alone = Network("binary", agd=aggregate(patients()), covariates={"age": "normal"})
    assert set(diagnose_interactions(alone).route) == {"across trials"}


def test_the_target_ratio_matches_a_logistic_regression():
    ipd = patients(n=2000).query("study == 'S1'")
    trial = Network("binary", ipd=ipd, covariates={"age": "normal"})
    table = diagnose_interactions(trial, Model(priors=Priors(autoscale=False)))
    se = logit("outcome ~ treatment * age", ipd).fit(disp=0).bse.iloc[-1]
    assert table.target_ratio.item() == pytest.approx(se**-2, rel=0.01)


def test_a_network_without_covariates_is_refused():
    with pytest.raises(InputError, match="no covariates"):
        diagnose_interactions(Network("binary", ipd=patients()))
