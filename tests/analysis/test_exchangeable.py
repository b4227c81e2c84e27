"""Exchangeable interactions, as an analyst asks for them."""

import pandas as pd
import pytest

from itclab.data.network import Network
from itclab.mlnmr.fit import fit_mlnmr
from itclab.mlnmr.settings import Model, Sampler
from tests.analysis.test_run import OUTCOMES, pair, run
from tests.simulate import EFFECT, MARGINS

REFERENCE = {
    "plaque_psoriasis": {
        "outcome": "binary",
        "link": "probit",
        "covariates": {"durnpso": "gamma", "bsa": "beta", "weight": "gamma"}
        | dict.fromkeys(["prevsys", "psa"], "bernoulli"),
    },
    "myeloma": {
        "outcome": "survival",
        "covariates": {"age": "gamma"}
        | dict.fromkeys(["iss_stage3", "response_cr_vgpr", "male"], "bernoulli"),
    },
}


def assert_sound(fit, covariates):
    assert fit.diagnostics.divergences == 0
    assert fit.diagnostics.status == "passed"
    assert {f"interaction_sd[{name}]" for name in covariates} <= set(fit.draws)


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_every_outcome_gives_the_simulated_effect(outcome):
    results = run(outcome, interactions="exchangeable", methods=["mlnmr"])
    assert_sound(results.fits["mlnmr"], MARGINS)
    found = pair(results, "A", "B").loc["mlnmr", "trial", "conditional"].squeeze()
    assert abs(found.estimate - (EFFECT["A"] - EFFECT["B"])) < 3 * found.se


@pytest.mark.parametrize("name", REFERENCE)
def test_the_reference_data_give_no_divergences(name, reference_data):
    settings = REFERENCE[name]
    files = (reference_data / name / f"{table}.csv" for table in ("ipd", "agd", "agd_covariates"))
    tables = {file.stem: pd.read_csv(file) for file in files if file.exists()}
    network = Network(settings["outcome"], covariates=settings["covariates"], **tables)
    model = Model(link=settings.get("link"), interactions="exchangeable", treatment_effects="fixed")
    assert_sound(fit_mlnmr(network, model, Sampler(draws=2000), seed=1), settings["covariates"])
