"""A comparator as its paper gives it."""

from io import StringIO

import numpy as np
import pandas as pd
import pytest
import yaml

from itclab import InputError, Network, Population, bucher, load, prepare, stc
from itclab.analysis.terminal import overview
from itclab.data.eligibility import included

COVARIATES = {"age": "normal", "stage": "categorical", "smoker": "bernoulli"}
BASELINE = "study,age_mean,age_sd,stage_I,stage_II,stage_III,smoker_mean\nT,62,7,20%,50%,30%,0.4"
RATIO = "study,treatment,comparator,ratio,lower,upper\nT,B,C,0.5,0.25,1"


def table(text):
    return pd.read_csv(StringIO(text))


def patients(n=400):
    rng = np.random.default_rng(4)
    rows = {"study": "S", "treatment": np.repeat(["A", "C"], n // 2), "age": rng.normal(58, 9, n)}
    rows["stage"] = rng.choice(["I", "II", "III"], n, p=[0.3, 0.5, 0.2])
    rows["smoker"] = rng.binomial(1, 0.3, n)
    rows["outcome"] = rng.binomial(
        1, 0.3 + 0.3 * (rows["stage"] == "III") * (rows["treatment"] == "A")
    )
    return pd.DataFrame(rows)


def network(baseline=BASELINE, contrasts=RATIO, ipd=None, covariates=COVARIATES):
    return Network(
        "binary",
        ipd=patients() if ipd is None else ipd,
        contrasts=table(contrasts),
        agd_covariates=table(baseline),
        covariates=covariates,
    )


def moments(trials, study="T"):
    people = trials.population(study)
    return pd.DataFrame(
        {"mean": people.means(trials.covariates), "sd": people.sds(trials.covariates)},
        trials.covariates,
    )


def refusal(function, *arguments, **options):
    with pytest.raises(InputError) as caught:
        function(*arguments, **options)
    return str(caught.value)


def test_a_ratio_and_its_interval_are_an_estimate_and_its_se():
    row = bucher(network()).set_index(["treatment", "comparator"]).loc["B", "C"]
    np.testing.assert_allclose(np.exp([row.estimate, row.lower, row.upper]), [0.5, 0.25, 1])


def test_rows_may_give_their_effects_in_different_forms():
    text = "study,treatment,comparator,estimate,se,ratio,lower,upper\n"
    text += "P,B,C,0.3,0.2,,,\nQ,B,C,,,2,1,4\nR,B,C,0.5,,,-0.48,1.48"
    found = Network("binary", contrasts=table(text)).contrasts
    np.testing.assert_allclose(found.estimate, [0.3, np.log(2), 0.5])
    np.testing.assert_allclose(found.se, [0.2, np.log(2) / 1.96, 0.5], rtol=1e-4)


@pytest.mark.parametrize("shared", ["comparator_se", "n"])
def test_a_trial_given_against_one_arm_has_the_contrasts_of_its_arms(shared):
    arms = pd.DataFrame({"study": "T", "treatment": list("CAB"), "mean": [1, 2, 4], "sd": 3})
    arms["n"] = [50, 100, 80]
    rows = arms[1:].assign(comparator="C", estimate=[1, 3], se=np.sqrt(9 / arms.n + 9 / 50))
    rows = rows.assign(comparator_n=50) if shared == "n" else rows.assign(comparator_se=3 / 50**0.5)
    numbers = ["estimate", "se"]
    np.testing.assert_allclose(
        bucher(Network("continuous", contrasts=rows))[numbers],
        bucher(Network("continuous", agd=arms))[numbers],
    )


def test_an_sd_stands_in_for_an_se_row_by_row():
    arms = table("study,treatment,mean,se,sd,n\nT,A,1,0.3,,25\nT,B,2,,2,25")
    assert bucher(Network("continuous", agd=arms)).se[0] == pytest.approx(0.5)
    message = refusal(Network, "continuous", agd=arms.assign(sd=[np.nan, -2]))
    assert message == "agd, row 1 (study T, treatment B): sd must be a number above 0, but is -2"


@pytest.mark.parametrize(
    "baseline",
    [
        "study,age_mean,age_sd,stage_I,stage_III,smoker_mean\nT,62,7,0.2,0.3,40 %",
        "study,age_mean,age_sd,stage_ii,stage_iii,stage_IV,smoker_mean\nT,62,7,.5,.3,0%,.4",
        "study,treatment,age_mean,age_sd,stage_I,stage_II,smoker_mean\n"
        "T,B,62,7,10%,50%,0.4\nT,C,62,7,30%,50%,NR",
        "study,treatment,n,age_mean,age_sd,stage_I,stage_II,smoker_mean\n"
        "T,B,200,,,,,0.3\nT,C,100,,,,,0.6\nT,,300,62,7,20%,50%,",
    ],
    ids=["one level left out", "other spellings", "by arm", "by arm and in total"],
)
def test_each_way_of_printing_a_baseline_gives_one_population(baseline):
    pd.testing.assert_frame_equal(moments(network(baseline)), moments(network()))
    assert not network(baseline).papers.borrowed
    assert moments(network())["mean"].to_dict() == pytest.approx(
        {"age": 62, "stage_I": 0.2, "stage_III": 0.3, "smoker": 0.4}
    )


def test_integration_points_have_one_level_each_and_the_published_shares():
    trials = network()
    rule = trials.rule(trials.population("T"))
    assert set(rule.x[:, 1:3].sum(axis=1)) == {0, 1}
    np.testing.assert_allclose(rule.mean, [62, 0.2, 0.3, 0.4])


def test_renaming_levels_changes_no_effect():
    names = {"I": "z", "II": "Mid", "III": "a"}
    baseline = BASELINE.replace("stage_I,stage_II,stage_III", "stage_z,stage_Mid,stage_a")
    renamed = network(baseline, ipd=patients().replace({"stage": names}).iloc[::-1])
    np.testing.assert_allclose(stc(renamed, "T").estimate, stc(network(), "T").estimate, 1e-9)


def test_standardising_over_levels_is_the_weighted_mean_of_their_risks():
    trials = network(covariates={"stage": "categorical"})
    risks = patients().groupby(["treatment", "stage"]).outcome.mean().unstack() @ [0.2, 0.5, 0.3]
    logits = np.log(risks / (1 - risks))
    members = pd.DataFrame({"stage": ["I", "II", "III"]})
    targets = (
        Population({"stage_i": 0.2, "stage_III": 0.3}),
        Population.from_rows(members, [2, 5, 3]),
    )
    for target in "T", *targets:
        found = stc(trials, target).set_index(["treatment", "comparator"]).estimate["A", "C"]
        assert found == pytest.approx(logits["A"] - logits["C"], abs=1e-6)


def test_what_a_paper_leaves_out_is_borrowed_and_is_not_called_reported():
    ours = patients()
    trials = network("study,age_median,stage_III,smoker_mean\nT,63,0.4,")
    assert [gap[1:] for gap in trials.papers.borrowed] == [
        ("age", ("sd",)),
        ("stage", ("II", "I")),
        ("smoker", ("mean",)),
    ]
    found, early = moments(trials), ours.stage[ours.stage != "III"]
    assert tuple(found.loc["age"]) == pytest.approx((63, ours.age.std(ddof=0)))
    assert found["mean"].smoker == pytest.approx(ours.smoker.mean())
    assert found["mean"].stage_I == pytest.approx(0.6 * early.eq("I").mean())
    assert trials.population("T").summaries == {"age_median": 63, "stage_III": 0.4}

    moved = moments(trials.of_arms(trials.papers.arms({"smoker": 0.5, "stage": 0.5})))["mean"]
    assert moved.smoker > found["mean"].smoker + 0.1 and moved.stage_III == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            "20%,50%",
            "20%,40%",
            "the shares stage_II (40.0%), stage_I (20.0%), stage_III (30.0%) add up to 90.0%",
        ),
        ("20%,50%", ",80%", "add up to 110.0%"),
        ("20%,50%", "20,50", "stage_I is 20, but a proportion is between 0 and 1; this looks like"),
        ("stage_III", "stage_IV", "stage_IV: none of our patients has stage IV"),
        ("62,7", "62%,7", "age_mean must be a number, or empty if it is not reported, but is 62%"),
        ("age_mean,age_sd", "age_median,age_max", "age_median is 62, above age_max, which is 7"),
        ("age_mean,age_sd", "age_min,age_mean", "age_min is 62, above age_mean, which is 7"),
    ],
)
def test_a_faulty_baseline_is_refused_by_its_cell(old, new, cause):
    message = refusal(network, BASELINE.replace(old, new))
    assert message.startswith("agd_covariates, row 0 (study T): ") and cause in message


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.5,", "1.5,", "ratio is 1.5, which is not inside its interval: lower is 0.25"),
        ("0.25,1", "1,0.25", "ratio is 0.5, which is not inside its interval"),
        ("0.25,1", "0,1", "lower must be a number above 0, but is 0"),
        ("0.25,1", "0.25,", "upper must be a number above 0, but is missing"),
    ],
)
def test_a_faulty_ratio_is_refused_by_its_cell(old, new, cause):
    (message,) = refusal(network, contrasts=RATIO.replace(old, new)).splitlines()
    assert message.startswith(f"contrasts, row 0 (study T, treatment B): {cause}")


def test_rows_and_columns_that_describe_nothing_are_refused():
    assert "study U is in agd_covariates, but not" in refusal(network, BASELINE.replace("T,", "U,"))
    assert "no column smoker_mean" in refusal(network, BASELINE.replace("smoker_mean", "smoking"))
    assert '"II" and "ii"' in refusal(network, ipd=patients().replace({"stage": {"I": "ii"}}))
    assert "has stage IV" in refusal(network().described, Population({"stage_IV": 0.2}))


def test_a_ratio_needs_a_link_that_has_one():
    settings = {"outcome": "continuous", "methods": ["bucher"]}
    assert "identity link is no ratio" in refusal(prepare, settings, contrasts=table(RATIO))


def test_files_give_what_frames_give(tmp_path):
    ours = patients().assign(smoker=lambda rows: rows.smoker.map({1: "Yes", 0: "no"}))
    ours.rename(columns={"stage": "AJCC"}).to_csv(tmp_path / "ipd.csv", index=False)
    baseline = BASELINE.replace("stage", "ajcc").replace(",", ";").replace("0.4", "40,0 %")
    (tmp_path / "baseline.csv").write_text(f"Table 1\n\n{baseline}")
    (tmp_path / "ratio.csv").write_text(RATIO.upper())
    settings = {"outcome": "binary", "ipd": "ipd.csv", "agd_covariates": "baseline.csv"}
    settings |= {"contrasts": "ratio.csv", "covariates": COVARIATES, "columns": {"stage": "AJCC"}}
    clinic = {"age_median": 60, "age_q1": 55, "age_q3": 65, "smoker_mean": "25%"}
    settings |= {"targets": {"clinic": clinic | {"stage_I": "10%", "stage_II": 0.5}}}
    (tmp_path / "a.yaml").write_text(
        yaml.safe_dump(settings | {"methods": ["stc"]}, sort_keys=False)
    )
    problem = load(tmp_path / "a.yaml")
    np.testing.assert_allclose(stc(problem.network, "T").estimate, stc(network(), "T").estimate)
    rule = problem.network.rule(problem.targets["clinic"].population)
    np.testing.assert_allclose(rule.mean, [60, 0.1, 0.4, 0.25])
    assert rule.covariance[0, 0] ** 0.5 == pytest.approx(10 / 1.349, 1e-3)


def test_entry_criteria_are_applied_in_order_and_counted():
    ours = patients()
    kept, counts = included(ours, {"age": {"max": 65}, "stage": ["i", "II"], "smoker": ["No"]})
    pd.testing.assert_frame_equal(kept, ours.query("age <= 65 and stage != 'III' and smoker == 0"))
    lost = counts.groupby("criterion", sort=False).excluded.sum()
    assert lost["age at most 65"] == (ours.age > 65).sum()
    assert lost.sum() == len(ours) - len(kept)


@pytest.mark.parametrize(
    ("include", "cause"),
    [
        ({"aeg": {"max": 65}}, "include.aeg: unknown column; did you mean age?"),
        ({"age": {"max": 5}}, "no patient of study S on A is left with age at most 5"),
        ({"age": {"maximum": 65}}, "include.age.maximum: unknown key; did you mean max?"),
        ({"age": "age < 65"}, "include.age has age < 65, which no patient has"),
        ({"stage": ["I", "IIb"]}, "include.stage has IIb, which no patient has"),
        ({"stage": {"max": 2}}, "include needs a number of stage, but is"),
    ],
)
def test_a_faulty_criterion_is_refused(include, cause):
    assert cause in refusal(included, patients(), include)


def test_an_unknown_target_is_refused_beside_a_table_without_treatments():
    settings = {"outcome": "binary", "covariates": COVARIATES, "methods": ["stc"]}
    settings["targets"] = {"theirs": {"study": "U"}}
    tables = {"ipd": patients(), "contrasts": table(RATIO), "agd_covariates": table(BASELINE)}
    assert "targets.theirs.study is U" in refusal(prepare, settings, **tables)


def test_the_check_counts_those_left_out_and_warns_of_a_level_without_a_share():
    settings = {"outcome": "binary", "covariates": COVARIATES, "methods": ["bucher"]}
    baseline = table(BASELINE.replace("20%,50%,30%", "40%,60%,"))
    tables = {"ipd": patients(), "contrasts": table(RATIO), "agd_covariates": baseline}
    text = overview(prepare(settings | {"include": {"age": {"max": 65}}}, **tables))
    assert "age at most 65" in text
    assert "WARNING: study T is taken to have no patient with stage III" in text
