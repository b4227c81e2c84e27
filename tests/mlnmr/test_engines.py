"""The embedded engine against CmdStan, the reference."""

import numpy as np
import pandas as pd
import pytest

from itclab import resources
from itclab.data.integration import Integration
from itclab.data.network import Network
from itclab.errors import InputError
from itclab.mlnmr.engines.embedded import MANY, Embedded
from itclab.mlnmr.fit import fit_mlnmr
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.model.stan_data import stan_data
from itclab.mlnmr.sampling.approximation import whitening_at
from itclab.mlnmr.sampling.laplace import laplace
from itclab.mlnmr.settings import Hazard, Model, Priors, Sampler
from itclab.mlnmr.stan import CmdStan
from itclab.outcomes import OUTCOMES
from tests.outcomes.ordered_trials import LEVELS, tables
from tests.simulate import MARGINS, cohort, split

CONTRASTS = pd.DataFrame(
    {"study": "S9", "treatment": ["A"], "comparator": "PBO", "estimate": 0.5, "se": 0.3}
)
BASELINE = pd.DataFrame({"study": ["S9"], "age_mean": 62, "age_sd": 7, "male_mean": 0.4})
MODELS = {
    "default": Model(),
    "fixed, shared": Model(treatment_effects="fixed", interactions="class"),
    "exchangeable": Model(interactions="exchangeable", priors=Priors(interaction_df=4)),
    "two parameters": Model(two_parameter=True, integration=Integration(rule="sobol")),
    "a hazard for each arm": Model(baseline=Hazard(shape="piecewise", cuts=(1,), per="arm")),
}
CASES = [
    (name, link, model)
    for name, outcome in OUTCOMES.items()
    for link in outcome.family.links
    for model in MODELS
    if (name == "binary" or not MODELS[model].two_parameter)
    and (outcome.timed or MODELS[model].baseline == Hazard())
]


def network(outcome, margins=MARGINS):
    if outcome == "ordered":
        return Network(outcome, covariates=margins, levels=LEVELS, **tables(n=25))
    rows = cohort(outcome, n=25, censoring="mixed", late=True)
    data = split(outcome, rows, ["S1"]) | {"contrasts": CONTRASTS}
    if margins:
        data["agd_covariates"] = pd.concat([data.get("agd_covariates"), BASELINE])
    return Network(outcome, covariates=margins, **data)


@pytest.mark.parametrize(
    "margins", [MARGINS, {"age": "normal"}, {}], ids=["points", "normal", "none"]
)
@pytest.mark.parametrize(("outcome", "link", "model"), CASES)
def test_both_give_the_same_density_gradient_and_mode(outcome, link, model, margins):
    design = Design(network(outcome, margins), MODELS[model].model_copy(update={"link": link}))
    embedded, reference = Embedded(stan_data(design)), CmdStan(stan_data(design))
    whitening = whitening_at(design, embedded, laplace(design, embedded))
    z = np.random.default_rng(1).standard_normal((4, whitening.size))
    draws, _ = whitening.transform(z)
    np.testing.assert_allclose(embedded.density(draws), reference.density(draws), rtol=1e-11)
    ours, theirs = whitening.of(embedded), whitening.of(reference)
    for found, expected in zip(ours.gradients(z), theirs.gradients(z), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-7)
    heights, _ = theirs.gradients(np.array([ours.mode(), theirs.mode()]))
    assert np.ptp(heights) < 0.01


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_many_draws_at_once_have_the_densities_that_cmdstan_gives(outcome):
    design = Design(network(outcome), Model())
    embedded, reference = Embedded(stan_data(design)), CmdStan(stan_data(design))
    whitening = whitening_at(design, embedded, laplace(design, embedded))
    draws, _ = whitening.transform(np.random.default_rng(1).normal(size=(MANY, whitening.size)))
    np.testing.assert_allclose(embedded.density(draws), reference.density(draws), rtol=1e-10)
    draws[3, 0] = 1e200
    assert np.flatnonzero(np.isneginf(embedded.density(draws))).tolist() == [3]


@pytest.mark.parametrize("method", ["auto", "nuts"])
def test_both_give_the_same_posterior(method):
    data, model = network("count"), MODELS["fixed, shared"]
    ours, theirs = (
        fit_mlnmr(data, model, Sampler(method=method, engine=engine, draws=2000), seed=seed)
        for seed, engine in enumerate(["embedded", "cmdstan"])
    )
    assert (ours.engine, theirs.engine) == ("embedded", "cmdstan")
    error = np.hypot(ours.diagnostics.min_ess**-0.5, theirs.diagnostics.min_ess**-0.5)
    assert ((ours.draws.mean() - theirs.draws.mean()) / ours.draws.std()).abs().max() < 4 * error


def test_the_settings_choose_the_engine_before_the_environment_does(monkeypatch):
    def used(engine):
        return fit_mlnmr(
            network("count", {}), None, Sampler(engine=engine, draws=100), seed=1
        ).engine

    monkeypatch.delenv("ITCLAB_ENGINE", raising=False)
    assert used(None) == "embedded"
    monkeypatch.setenv("ITCLAB_ENGINE", "cmdstan")
    assert (used(None), used("embedded")) == ("cmdstan", "embedded")


def test_a_stan_program_from_another_version_is_refused(tmp_path, monkeypatch):
    (tmp_path / "stan").mkdir()
    text = (resources.stan_folder() / "mlnmr.stan").read_text()
    (tmp_path / "stan/mlnmr.stan").write_text(text.replace(resources.INTERFACE, ""))
    monkeypatch.setattr(resources, "REPOSITORY", tmp_path)
    with pytest.raises(InputError, match="itclab init NEW"):
        resources.stan_folder()
