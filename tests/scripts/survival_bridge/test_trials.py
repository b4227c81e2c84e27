import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy.stats import kstest

from itclab.data.arms import PatientArm
from scripts.survival_bridge.oracle import oracle, shortcut
from scripts.survival_bridge.replicate import generate
from scripts.survival_bridge.settings import DataFactors, Design, Trial
from scripts.survival_bridge.trials import draw_trial, network_of, paper_tables


def tables(design, data, seed):
    chosen = design.model_copy(update={"data": data})
    return generate(chosen, DataFactors(), np.random.default_rng(seed))


def test_the_seed_changes_only_a_simulated_network(design):
    assert design.data == "paper"
    assert tables(design, "paper", 1)["ipd"].equals(tables(design, "paper", 2)["ipd"])
    first, again, other = (tables(design, "simulated", seed)["ipd"] for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_a_simulated_network_has_the_arms_of_the_paper(design, seed):
    def arms(network):
        return [
            (arm.study, arm.treatment, arm.n, not isinstance(arm, PatientArm))
            for arm in network.arms
        ]

    drawn = tables(design, "simulated", seed)
    assert arms(network_of(drawn)) == arms(network_of(paper_tables()))
    assert "egfr_c" not in drawn["agd"]
    assert set(drawn["agd"].query("entry > 0").study) == {"HF-6"}


def test_the_hazard_accrued_since_entry_is_standard_exponential(design):
    truth = design.truth.model_copy(update={"follow_up": 1e9, "dropout_rate": 1e-12})
    trial = Trial(arms=("Std", "B+M+S"), patients=20_000, mean=0.5, intercept=0.3, late_share=0.5)
    rows = draw_trial(truth, trial, np.random.default_rng(1))
    eta = 0.3 - 0.35 * rows.egfr_c + (rows.treatment != "Std") * (-0.91 + 0.10 * rows.egfr_c)
    accrued = 0.022 * np.exp(eta) * (rows.time**1.2 - rows.entry**1.2)
    assert rows.status.all()
    assert kstest(accrued, "expon").pvalue > 0.001


def test_the_papers_event_count_is_typical_of_the_generator(design):
    def events(drawn):
        return pd.concat([drawn["ipd"].status, drawn["agd"].status]).sum()

    counts = [events(tables(design, "simulated", seed)) for seed in range(30)]
    assert abs(events(paper_tables()) - np.mean(counts)) < 3 * np.std(counts)


def test_the_oracle_recovers_the_conditional_effect_and_attenuates_the_marginal(design):
    found = oracle(design, np.random.default_rng(1)).set_index("estimand")
    assert found.estimate.conditional == pytest.approx(-0.26 + 0.08, abs=4 * found.se.conditional)
    assert found.estimate.conditional < found.estimate.marginal < 0


def test_the_shortcut_is_exact_only_for_equal_hazards():
    assert shortcut([0.3, 0.3], 7)["inflation"] == pytest.approx(1)
    # Followed for ever, it gives the mean hazard times the mean lifetime.
    assert shortcut([1, 4], 1e3)["approximation"] == pytest.approx(2.5 * 0.625)


def test_a_treatment_that_no_trial_has_is_refused(config):
    with pytest.raises(ValidationError, match="no trial has an arm of B"):
        Design(**config["design"] | {"comparator": "B"})
