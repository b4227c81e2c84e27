"""Heterogeneity and the bridge's moderators, from a YAML file to the report."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from itclab import analyse, prepare
from itclab.report.compose import compose
from itclab.report.document import Document, Figure, Heading, Paragraph
from itclab.report.sections import trials
from tests.published_networks import VAGUE, analysed, expected

PREDICTION = ["prediction_lower", "prediction_upper"]


def test_every_pooling_method_gives_tau_i2_and_a_prediction(reference_data, tmp_path):
    settings = {"methods": ["bucher", "bridge", "nma"], "priors": VAGUE | {"heterogeneity": 5}}
    settings |= {"outcome": "binary", "reference": "Unvaccinated", "sampler": {"draws": 4000}}
    results = analysed(reference_data, "bcg_vaccine", tmp_path, **settings)
    tables, effects = results.tables, results.effects.set_index(["method", "treatment"])
    assert (effects.prediction_lower < effects.lower).all()
    assert (effects.prediction_upper > effects.upper).all()
    assert tables["other_model_effects"][PREDICTION].isna().all(axis=None)
    draws = results.fits["nma"].draws
    (name,) = draws.filter(regex=r"^treatment\[")
    limits = effects.loc[("nma", name[10:-1]), PREDICTION]
    below = [norm.cdf(limit, draws[name], draws.tau).mean() for limit in limits]
    assert below == pytest.approx([0.025, 0.975], abs=0.005)
    shares = [tables[name].i2.item() for name in ("pooled_heterogeneity", "bridge_statistics")]
    shares += [tables[name].i2.item() for name in ("direct_comparisons", "posterior_heterogeneity")]
    assert shares == pytest.approx([0.926] * 4, abs=0.02)
    headings = {heading.text for heading in compose(results).every(Heading)}
    assert {"The effect in a new trial", "The trials of each comparison"} <= headings


def test_the_bridge_gives_effects_at_each_targets_latitude(reference_data, tmp_path):
    targets = {f"latitude={x}": {"latitude": x} for x in (10, 30, 50)}
    settings = {"methods": ["bridge", "bucher"], "moderators": ["latitude"], "targets": targets}
    results = analysed(reference_data, "bcg_vaccine", tmp_path, outcome="binary", **settings)
    found = results.effects.query("method == 'bridge' and treatment == 'Vaccinated'")
    found = found.set_index("target")
    for answer in expected(reference_data, "bcg_vaccine", "regression")[:3]:
        # The published model is Bayesian, so the two agree only roughly.
        assert found.estimate[answer.at] == pytest.approx(answer.mean, abs=0.25 * answer.sd)
    assert found.note.str.contains("extrapolated").tolist() == [True, False, False]
    assert (
        "no use of moderators"
        in results.tables["remarks"].query("method == 'bucher'").remark.iloc[0]
    )
    assert "Moderators in the bridge" in {h.text for h in compose(results).every(Heading)}


def test_without_a_target_the_bridge_is_at_the_mean(reference_data, tmp_path):
    settings = {"outcome": "binary", "methods": ["bridge"], "moderators": ["latitude"]}
    effects = analysed(reference_data, "bcg_vaccine", tmp_path, **settings).effects
    assert effects.note.str.contains("at the trials' mean latitude, 33.5").all()


def test_a_large_network_gets_few_figures_and_says_what_is_not_drawn():
    rng, studies = np.random.default_rng(1), np.arange(200)
    table = pd.DataFrame({"study": studies, "estimate": rng.normal(size=200), "se": 0.5})
    table = table.assign(treatment=[f"T{max(i - 60, 0) // 2}" for i in studies], comparator="P")
    results = analyse(prepare({"outcome": "binary", "methods": ["bridge"]}, contrasts=table))
    trials.add(page := Document(""), results)
    assert len(page.every(Figure)) == trials.MOST_FIGURES
    assert "Of 200 trials' contrasts" in page.every(Paragraph)[-1].text
    assert len(results.tables["direct_trials"]) == 200


def test_a_contrast_with_a_lone_patient_is_hidden():
    ipd = pd.DataFrame({"study": "S", "treatment": ["A"] + ["B"] * 9, "outcome": np.arange(10.0)})
    tables = analyse(prepare({"outcome": "continuous", "methods": ["bucher"]}, ipd=ipd)).tables
    for name in "direct_trials", "direct_comparisons":
        assert tables[name].estimate.isna().all() and "too few patients" in tables[name].note[0]
