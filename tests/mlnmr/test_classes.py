"""Class effects, against the closed form of a normal model and against simpler models."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from itclab import (
    InputError,
    Model,
    Network,
    Priors,
    Sampler,
    analyse,
    class_effects,
    conditional_effects,
    fit_mlnmr,
    load,
    prepare,
    ranks,
)
from itclab.mlnmr.estimability import BY_CLASS, SAME_CLASS
from itclab.report.compose import compose
from itclab.report.document import Bullets, Table

# No trial links A3 and C to the rest, and none links D and E.
CLASSES = {"P": "control", "Q": "control", "A1": "a", "A2": "a", "A3": "a", "B": "b", "C": "c"}
CLASSES |= {"D": "d", "E": "e"}
TRIALS = [
    ("A1", "P", -0.9, 0.2),
    ("A1", "P", -0.5, 0.2),
    ("A2", "P", -0.1, 0.25),
    ("A2", "Q", 0.1, 0.2),
    ("Q", "P", -0.3, 0.15),
    ("B", "P", -1.2, 0.3),
    ("B", "A1", -0.2, 0.2),
    ("C", "A3", 0.4, 0.2),
    ("E", "D", 0.3, 0.2),
]
CONTRASTS = pd.DataFrame(TRIALS, columns=["treatment", "comparator", "estimate", "se"]).assign(
    study=[f"s{i}" for i in range(len(TRIALS))],
    comparator_class=lambda rows: rows.comparator.map(CLASSES),
    **{"class": lambda rows: rows.treatment.map(CLASSES)},
)
PRIORS = Priors(autoscale=False, treatment=20, heterogeneity=0.3, class_sd=0.4)
EXAMPLE = Path(__file__).parents[2] / "config" / "analyses" / "binary" / "analysis.yaml"


def fitted(kind, rows=CONTRASTS, method="auto", draws=8000):
    model = Model(class_effects=kind, priors=PRIORS)
    sampler = Sampler(draws=draws, method=method)
    return fit_mlnmr(Network("continuous", contrasts=rows), model, sampler, seed=1)


def exact(kind, contrast):
    """Return the mean and SD of a contrast of treatments and then classes, by a grid of the SDs."""
    names, classes = list(CLASSES), pd.get_dummies(pd.Series(CLASSES)).to_numpy(float)
    means = np.vstack([classes, np.eye(classes.shape[1])])
    varies = np.append(classes @ classes.sum(axis=0) > 1, np.zeros(classes.shape[1]))
    each = np.eye(len(means))
    x = np.array([each[names.index(t)] - each[names.index(c)] for t, c, _, _ in TRIALS])
    grid, y, found = np.arange(0.02, 1.8, 0.04), CONTRASTS.estimate.to_numpy(), []
    for sd in grid if kind == "exchangeable" else [0]:
        prior = 20**2 / 2 * means @ means.T + np.diag(varies * sd**2)
        for tau in grid:
            total = x @ prior @ x.T + np.diag(CONTRASTS.se**2 + tau**2)
            gain = np.linalg.solve(total, shared := x @ prior @ contrast)
            log_mass = -np.linalg.slogdet(total)[1] - y @ np.linalg.solve(total, y)
            log_mass -= (tau / 0.3) ** 2 + (sd / 0.4) ** 2
            variance = contrast @ prior @ contrast - gain @ shared
            found.append((np.exp(log_mass / 2), gain @ y, variance + (gain @ y) ** 2))
    mass, *moments = np.transpose(found)
    first, second = np.array(moments) @ mass / mass.sum()
    return first, np.sqrt(second - first**2)


def assert_exact(row, kind, one, other):
    members = pd.Index([*CLASSES, *sorted(set(CLASSES.values()))])
    mean, sd = exact(kind, (members == one) * 1.0 - (members == other))
    assert (row.estimate, row.se) == pytest.approx((mean, sd), abs=0.07 * sd)


@pytest.mark.parametrize(
    ("kind", "method"), [("common", "auto"), ("exchangeable", "auto"), ("exchangeable", "nuts")]
)
def test_the_posterior_is_that_of_direct_integration(kind, method):
    fit = fitted(kind, method=method)
    assert (fit.diagnostics.sampler == "nuts") == (method == "nuts")
    effects = conditional_effects(fit, reference="P").set_index("treatment")
    for treatment in "A1", "A3", "B", "C":
        assert_exact(effects.loc[treatment], kind, treatment, "P")
    assert effects.index[effects.note == BY_CLASS].tolist() == ["A3", "C"]
    assert effects.index[effects.estimate.isna()].tolist() == ["D", "E"]
    table = class_effects(fit, reference="Q").set_index("class")
    assert_exact(table.loc["a"], kind, "a", "control")
    assert table.index[table.estimate.isna()].tolist() == ["d", "e"]
    assert table.class_sd.count() == (kind == "exchangeable")


def test_labels_order_and_the_anchor_do_not_matter():
    rng = np.random.default_rng(3)
    for _ in range(3):
        labels = [*CLASSES, *sorted(set(CLASSES.values())), *CONTRASTS.study]
        new = {old: f"x{i}" for old, i in zip(labels, rng.permutation(len(labels)), strict=True)}
        rows = CONTRASTS.sample(frac=1, random_state=rng).replace(new)
        network = Network("continuous", contrasts=rows)
        network.anchor = new[rng.choice(["P", "A2", "B"])]
        model = Model(class_effects="exchangeable", priors=PRIORS)
        fit = fit_mlnmr(network, model, Sampler(draws=8000), seed=1)
        effects = conditional_effects(fit, reference=new["Q"]).set_index("treatment")
        assert_exact(effects.loc[new["C"]], "exchangeable", "C", "Q")


def test_a_common_class_ties_its_treatments():
    fit = fitted("common", draws=1000)
    row = conditional_effects(fit, reference="A1").set_index("treatment").loc["A2"]
    assert (row.estimate, row.se, row.lower, row.upper, row.note) == (0, 0, 0, 0, SAME_CLASS)
    summary = ranks(fit, None, "lower").summary.set_index("element")
    assert summary.mean_rank[["A1", "A2", "A3"]].nunique() == 1
    assert summary.prob_best.sum() == pytest.approx(1)


@pytest.mark.parametrize("kind", ["common", "exchangeable"])
def test_in_mlnmr_a_class_is_one_treatment_if_it_cannot_vary(kind):
    problem = load(EXAMPLE)
    network, clinic, sampler = problem.network, problem.targets["clinic"].population, Sampler()
    tables = {key: pd.read_csv(EXAMPLE.with_name(f"{key}.csv")) for key in ("ipd", "agd")}
    tables = {key: rows.assign(treatment=rows["class"]) for key, rows in tables.items()}
    merged = Network("binary", covariates=problem.settings.covariates, **tables)
    model = Model(interactions="class", treatment_effects="fixed", priors=Priors(class_sd=0.001))
    fit = fit_mlnmr(network, model.model_copy(update={"class_effects": kind}), sampler, seed=1)
    assert fit.diagnostics.sampler == "importance"
    ours = class_effects(fit, clinic, "Placebo")
    plain = fit_mlnmr(merged, model, sampler, seed=2)
    theirs = conditional_effects(plain, clinic, network.classes["Placebo"])
    columns = ["estimate", "se"]
    assert ours[columns].to_numpy() == pytest.approx(theirs[columns].to_numpy(), abs=0.01)


@pytest.mark.parametrize("kind", ["common", "exchangeable"])
def test_the_report_measures_classes_from_the_references(kind):
    settings = {"outcome": "continuous", "methods": ["nma"], "class_effects": kind}
    settings |= {"reference": "A2", "better": "higher", "sampler": {"draws": 1000}}
    results = analyse(prepare(settings | {"inconsistency": []}, contrasts=CONTRASTS))
    table = results.tables["class_effects"].set_index("class")
    parameters = results.tables["parameters"].set_index("parameter").estimate
    assert parameters["class[control]"] == pytest.approx(table.estimate["control"])
    page = compose(results)
    assert any("against the class a." in each.caption for each in page.every(Table))
    lines = [line for each in page.every(Bullets) for line in each.lines]
    assert any("share the highest SUCRA" in line for line in lines) == (kind == "common")
    assert any("Only class effects can compare" in warning for warning in page.warnings)


@pytest.mark.parametrize(
    ("changes", "rows", "cause"),
    [
        ({}, CONTRASTS.drop(columns=["class", "comparator_class"]), "need a class column"),
        ({}, CONTRASTS.assign(comparator_class="x", **{"class": "x"}), "two classes or more"),
        ({}, CONTRASTS.tail(2), "each is alone"),
        ({"methods": ["bridge"]}, CONTRASTS, "class_effects: this key is for nma and mlnmr"),
        ({"components": {"inactive": "P"}}, CONTRASTS, "cannot be used with components"),
        ({"priors": {"class_sd": 1}}, CONTRASTS, "class_sd: this key is for class_effects: exch"),
    ],
)
def test_refusals(changes, rows, cause):
    settings = {"outcome": "continuous", "methods": ["nma"], "class_effects": "common"}
    with pytest.raises(InputError, match=cause):
        prepare(settings | changes, contrasts=rows)
