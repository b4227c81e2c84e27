import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy.special import expit, softmax
from scipy.stats import binom

from itclab.errors import InputError
from itclab.mlnmr.model.design import Design
from itclab.study.replicate import Replicate
from scripts.prior_contraction.agreement import FACTORS, judge
from scripts.prior_contraction.network import TARGET, prior_sds, trials
from scripts.prior_contraction.sampling import sample_posterior, simulate_network, specify
from scripts.prior_contraction.settings import AnalysisFactors, DataFactors
from scripts.prior_contraction.summarise import summarise

OWN = {"state": "own_ipd", "spread": 0.6}


def simulated(study, prior_sd=1, n=3000, **levels):
    factors = DataFactors(link="logit", n=n, simulated=True, **levels)
    layout = trials(study.design, factors)
    network = simulate_network(layout, np.random.default_rng(1))
    return layout, Replicate(network, study.design, factors, AnalysisFactors(prior_sd=prior_sd), 1)


def test_the_scenarios_follow_the_protocols_rule(study, exact):
    small = exact.query("link == 'logit' and n == 3000")
    wide, tight = small.query("prior_sd == 1"), small.query("prior_sd == 0.1")
    rule = pd.concat(
        [
            wide.query("discordance + synergy == 0 and (state == 'ecological' or spread < 2)"),
            wide.query("discordance + synergy > 0 and (spread == 2 or sd_ratio == 3)"),
            tight.loc[[(tight.coverage - 0.5).abs().idxmin()]],
        ]
    )
    chosen = pd.DataFrame(each.levels for each in study.scenarios.values()).query("simulated")
    assert len(chosen) == 12
    assert sorted(chosen[FACTORS].values.tolist()) == sorted(rule[FACTORS].values.tolist())


def test_the_fitted_priors_are_those_of_the_approximation(study):
    _, replicate = simulated(study, **OWN)
    design = Design(replicate.data, specify(study.design, 0.1))
    assert design.prior_scale == pytest.approx(prior_sds(study.design, 0.1))
    assert not design.prior_location.any()
    assert not design.centre.any()


def test_a_large_network_recovers_the_interaction_with_its_synergy(study):
    _, replicate = simulated(study, n=60_000, state="additivity", spread=2, synergy=0.2)
    assert sample_posterior(replicate)["estimate"] == pytest.approx(0.6, abs=0.1)


def marginal_posterior(layout, network, sds, grid):
    """The target's posterior on a grid, with Laplace's method for the other coefficients."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    weights /= weights.sum()
    patients, outcomes, points, counts = [], [], [], []
    for arm in layout.arms:
        name = "+".join(map(str, arm.components)) or "placebo"
        table = network.agd if arm.aggregate else network.ipd
        rows = table[(table.study == f"S{arm.study + 1}") & (table.treatment == name)]
        if arm.aggregate:
            points.append(arm.rows(arm.mean + arm.sd * nodes))
            counts.append((rows.events.item(), rows.n.item()))
        else:
            patients.append(arm.rows(rows.x.to_numpy()))
            outcomes.append(rows.outcome)
    x, y, points = np.vstack(patients), np.concatenate(outcomes), np.array(points)
    events, n = np.transpose(counts)
    theta, free, log = layout.coefficients.copy(), TARGET == 0, []
    for value in grid:
        theta[~free] = value
        for _ in range(12):  # Fisher scoring
            p, risks = expit(x @ theta), expit(points @ theta)
            q, h = risks @ weights, np.vecmat(risks * (1 - risks) * weights, points)
            score = (y - p) @ x + (events - n * q) / (q * (1 - q)) @ h - theta / sds**2
            full = x.T * (p * (1 - p)) @ x + h.T * (n / (q * (1 - q))) @ h + np.diag(sds**-2.0)
            step = np.linalg.solve(precision := full[free][:, free], score[free])
            theta[free] += step / max(1, abs(step).max())
        fit = binom.logpmf(y, 1, p).sum() + binom.logpmf(events, n, q).sum()
        log.append(fit - np.sum((theta / sds) ** 2) / 2 - np.linalg.slogdet(precision)[1] / 2)
    return softmax(log)


def test_a_curvature_posterior_agrees_with_one_computed_without_stan(study):
    layout, replicate = simulated(study, state="curvature", sd_ratio=3)
    grid = np.linspace(-4.5, 4.5, 61)
    mass = marginal_posterior(layout, replicate.data, prior_sds(study.design, 1), grid)
    mean = grid @ mass
    row, sd = sample_posterior(replicate), np.sqrt((grid - mean) ** 2 @ mass)
    assert row["estimate"] == pytest.approx(mean, abs=0.2 * sd)
    assert row["se"] == pytest.approx(sd, rel=0.15)


def test_an_absent_component_keeps_its_prior(study):
    _, replicate = simulated(study, prior_sd=0.1, state="absent", spread=0.6)
    row = sample_posterior(replicate)
    assert "3" not in replicate.data.composition
    assert [row["lower"], row["upper"]] == pytest.approx([-0.196, 0.196], abs=0.03)


@pytest.mark.parametrize(
    ("lower", "upper", "verdict"),
    [
        (-0.9, 0.9, "holds"),
        (0.5, 1.5, "unresolved"),
        (-2, 2, "unresolved"),
        (np.nan, np.nan, "unresolved"),
        (1.1, 2, "departs"),
        (-2, -1.1, "departs"),
    ],
)
def test_a_verdict_needs_the_whole_interval(lower, upper, verdict):
    assert judge(lower, upper, 0, 1) == verdict


def with_fits(study, exact, fits, **levels):
    factors = DataFactors(link="logit", n=3000, simulated=True, **OWN | levels)
    fits = pd.DataFrame(fits).assign(**factors.model_dump(), prior_sd=1.0)
    rows = pd.concat([exact, fits.assign(replicate=range(len(fits)))], ignore_index=True)
    return summarise(rows, study.design, study.summary)


def test_flagged_fits_are_kept_and_failed_ones_counted(study, exact):
    good = {"estimate": 0.4, "se": 0.1, "lower": 0.2, "upper": 0.6, "status": "passed"}
    flagged = {"estimate": 0.8, "se": 0.1, "lower": 0.6, "upper": 1.0, "status": "failed"}
    results = with_fits(study, exact, [good] * 30 + [flagged] * 10 + [{"failure": "no mode"}])
    table = results.tables["agreement"]
    assert table.simulated.tolist() == pytest.approx([0.75, 0.1, 0.1])
    assert set(table.overall) == {"departs"}
    assert results.quantities["classes_changed"].value == 1
    for kind, count in {"all": 41, "flagged": 10, "failed": 1}.items():
        assert results.quantities[f"sampled_fits[kind={kind}]"].value == count


def test_a_scenario_whose_fits_all_fail_is_unresolved(study, exact):
    results = with_fits(study, exact, [{"failure": "no mode"}] * 2)
    assert set(results.tables["agreement"].verdict) == {"unresolved"}


def test_a_simulated_scenario_needs_an_exact_one(study, exact):
    with pytest.raises(InputError, match="is in no exact arm"):
        with_fits(study, exact, [{"failure": "no mode"}], spread=1)


def test_only_the_logit_link_is_simulated():
    with pytest.raises(ValidationError, match="simulated needs the logit"):
        DataFactors(link="identity", state="own_ipd", n=100, simulated=True)
