"""Inputs that could be misread: each gives the right effect, or is refused with the way forward."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from itclab.analysis.load import load, prepare
from itclab.analysis.run import analyse
from itclab.analysis.terminal import overview
from itclab.data.arms import PatientArm
from itclab.data.network import Network
from itclab.errors import InputError
from itclab.methods.anchored import bucher
from tests.analysis.test_report import text_of

CASES = Path(__file__).parent / "inputs"
TABLES = ("ipd", "agd", "agd_covariates", "contrasts")


def table(case, key="ipd"):
    return pd.read_csv(CASES / case / f"{key}.csv")


def prepared(case, frames=None, **changes):
    settings = yaml.safe_load((CASES / case / "analysis.yaml").read_bytes())
    settings |= {key: CASES / case / settings[key] for key in TABLES if key in settings}
    return prepare(settings | {"resamples": None} | changes, **(frames or {}))


def said(problem):
    return "\n".join(problem.reading.reading)


def effects(problem):
    return bucher(problem.network).set_index(["treatment", "comparator"])[["estimate", "se"]]


def maic(problem):
    rows = analyse(problem).effects.query("measure == 'link' and treatment == 'Drug A'")
    return rows.estimate.item()


def binary(ipd=None, agd=None, **changes):
    """The clean binary network, unless a table is given."""
    frames = {
        "ipd": table("invisible_character") if ipd is None else ipd,
        "agd": table("missing_code", "agd") if agd is None else agd,
    }
    return prepared("invisible_character", frames, **changes)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("cnsr", "columns: {censored: CNSR}"),
        ("status_1_2", "study FIR.*status_2: event"),
        ("no_estimate", "status_2: left_censored"),
        ("days_and_months", "time_unit: {ipd: days"),
        ("mapped_column_absent", "ipd.csv has neither pyrs nor exposure"),
        ("invisible_character", r'"Drug C" and "Drug C\\u200b"'),
        ("one_patient_arm", r'"Placebo" and "Placebo\."'),
        ("missing_code", r"row 2 .*missing_codes: {age: \[999\]} or real_values"),
        ("study_given_twice", "study ELM is given twice.*given_twice: arms"),
        ("collinear", "severe, mild are collinear"),
    ],
)
def test_an_ambiguous_case_is_refused_with_the_way_forward(case, message):
    with pytest.raises(InputError, match=message):
        load(CASES / case / "analysis.yaml")


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("CNSR", {}),
        ("cnsr", {}),
        ("censored", {}),
        ("CNSR", {"censored": "CNSR"}),
        ("c", {"censored": "c"}),
    ],
)
def test_a_censoring_flag_is_not_an_event(name, columns):
    ipd = table("cnsr")
    ipd[name] = ipd.pop("CNSR") * (1 + ipd.index % 3)  # ADaM numbers the reasons
    problem = prepared("cnsr", {"ipd": ipd}, columns=columns)
    assert abs(maic(problem)) == pytest.approx(0.37, abs=0.01)
    assert "above 0 is censored" in said(problem)


@pytest.mark.parametrize("name", ["censored", "Censor", "os_cnsr"])
def test_no_censoring_flag_is_mapped_to_status(name):
    ipd = table("cnsr").rename(columns={"CNSR": name})
    with pytest.raises(InputError, match=f"columns: {{censored: {name}}}"):
        prepared("cnsr", {"ipd": ipd}, columns={"status": name})


def test_a_studys_column_may_be_called_id():
    ipd = table("invisible_character").rename(columns={"study": "ID"})
    assert not binary(ipd, columns={"study": "ID"}).ids


def test_a_network_reads_a_censoring_flag_and_checks_it_against_the_status():
    ipd = table("cnsr")
    for given_ in ipd, ipd.assign(status=1 - ipd.CNSR):
        assert list(Network("survival", ipd=given_, anchored=False).ipd.status) == list(
            1 - ipd.CNSR
        )
    with pytest.raises(InputError, match="status and CNSR disagree"):
        Network("survival", ipd=ipd.assign(status=ipd.CNSR), anchored=False)


@pytest.mark.parametrize(
    ("meaning", "statuses"), [("event", (0, 1)), ("censored", (1, 0)), ("left_censored", (1, 2))]
)
def test_a_status_of_2_means_what_is_declared(meaning, statuses):
    network = prepared("status_1_2", status_2=meaning).network
    assert list(network.ipd.status) == [statuses[s - 1] for s in table("status_1_2").status]
    assert list(network.agd.status) == list(table("status_1_2", "agd").status)


def test_one_study_in_another_coding_is_found():
    ipd = pd.concat([table("status_1_2"), table("status_1_2", "agd")])
    with pytest.raises(InputError, match=r"\(study FIR\): the statuses are only 1 and 2"):
        Network("survival", ipd=ipd)
    with pytest.raises(InputError, match="every status of study FIR is 2"):
        prepared("status_1_2", {"ipd": table("status_1_2").assign(status=2)})


def test_days_are_converted_and_the_report_says_so():
    units = {"ipd": "days", "agd": "months", "report": "months"}
    problem = prepared("days_and_months", time_unit=units)
    assert abs(maic(problem)) == pytest.approx(0.37, abs=0.01)
    page = text_of(analyse(problem))
    for text in page, overview(problem):
        assert "time is in days, multiplied by 0.0328542 to give months" in text
        assert "spelling" not in text
        assert str(CASES) not in text
    assert "Last time (months)" in page
    with pytest.raises(InputError, match=r"time_unit\.agd: this key is required"):
        prepared("days_and_months", time_unit={"ipd": "days", "report": "days"})


def test_weeks_beside_months_are_refused():
    ipd = table("days_and_months").eval("time = time / 7")
    with pytest.raises(InputError, match="time_unit"):
        prepared("days_and_months", {"ipd": ipd})


def test_exposures_are_compared_converted_or_said_to_be_defaulted():
    case = "mapped_column_absent"
    assert "no column exposure, so it is 1" in said(
        prepared(case, {"agd": table(case, "agd").rename(columns={"pyrs": "exposure"})}, columns={})
    )
    days = {"ipd": table(case).eval("pyrs = pyears * 365.25")}
    with pytest.raises(InputError, match="exposures for each event of ipd"):
        prepared(case, days)
    problem = prepared(case, days, time_unit={"ipd": "day", "agd": "years", "report": "years"})
    assert list(problem.network.ipd.exposure) == pytest.approx(list(table(case).pyears))


def test_sheets_are_chosen_openly():
    hidden = load(CASES / "hidden_sheet/analysis.yaml")
    assert hidden.network.agd.events.iloc[0] == 79
    assert "hidden and not read: old" in overview(hidden)
    book = CASES / "hidden_sheet/agd.xlsx"
    assert (
        prepared("hidden_sheet", agd={"file": book, "sheet": "old"}).network.agd.events.iloc[0]
        == 10
    )
    with pytest.raises(InputError, match="did you mean old"):
        prepared("hidden_sheet", agd={"file": book, "sheet": "olde"})


def test_one_workbook_holds_every_table():
    problem = load(CASES / "one_workbook/analysis.yaml")
    pd.testing.assert_frame_equal(
        effects(problem), effects(prepared("status_1_2", status_2="event"))
    )
    assert all(f"sheet {key}," in said(problem) for key in TABLES[:3])


def test_an_optional_column_does_not_choose_between_sheets(tmp_path):
    agd = table("missing_code", "agd")
    with pd.ExcelWriter(path := tmp_path / "arms.xlsx") as book:
        agd.to_excel(book, sheet_name="old")
        agd.drop(columns="class").to_excel(book, sheet_name="new")
    with pytest.raises(InputError, match=r"agd: {file: arms\.xlsx, sheet: old}"):
        prepared("hidden_sheet", agd=path)


def named(first, second):
    return pd.DataFrame({"study": "S", "treatment": [first, second], "events": 5, "n": 20})


@pytest.mark.parametrize(
    "pair",
    [
        ("IL-17", "IL\N{EN DASH}17"),
        ("IL-17", "IL17"),
        ("AB", "A\N{SOFT HYPHEN}B"),
        ("A1", "\N{FULLWIDTH LATIN CAPITAL LETTER A}1"),
        ("A1", "\N{CYRILLIC CAPITAL LETTER A}1"),
        ("5 \N{MICRO SIGN}g", "5 \N{GREEK SMALL LETTER MU}g"),
        ("1.5 mg", "1,5 mg"),
        ("Drug", "Drug™"),
    ],
)
def test_labels_that_look_alike_are_two_only_if_declared(pair):
    with pytest.raises(InputError, match="likely one treatment") as refusal:
        Network("binary", agd=named(*pair))
    advice = yaml.safe_load(str(refusal.value).partition("two, say ")[2])
    problem = prepare({"outcome": "binary", "methods": "bucher"} | advice, agd=named(*pair))
    assert set(problem.network.treatments) == set(pair)


@pytest.mark.parametrize("pair", [("A+B", "AB"), ("1.5 mg", "15 mg"), ("HER2+", "HER2-")])
def test_labels_that_differ_are_two(pair):
    assert len(Network("binary", agd=named(*pair)).treatments) == 2


def test_an_arm_of_one_patient_is_a_warning():
    ipd = table("one_patient_arm").replace("Placebo.", "Plcebo")
    assert "WARNING: ipd: study ASPEN has one patient on Plcebo" in overview(binary(ipd))


def test_a_code_is_missing_or_real_as_declared():
    problem = prepared("missing_code", missing_codes={"age": 999}, missing="drop")
    assert (len(problem.dropped), problem.network.ipd.age.max()) == (15, 80)
    assert set(problem.dropped.file) == {"ipd.csv"}
    real = prepared("missing_code", real_values={"age": [999]}, same_units="age")
    assert real.network.ipd.age.max() == 999
    assert "999 is a real value" in said(real)


@pytest.mark.parametrize("code", [999, -99, 9999, -9, 999.9, 888])
@pytest.mark.parametrize(
    ("outcome", "column"), [("continuous", "outcome"), ("survival", "time"), ("survival", "age")]
)
def test_codes_are_found_in_any_measurement(code, outcome, column):
    ipd = table("cnsr").eval("outcome = time").astype({"age": float})
    ipd.loc[3, column] = code
    with pytest.raises(InputError, match=f"row 3 .*{column} is {code}, which is far"):
        Network(outcome, ipd=ipd, covariates={"age": "normal"}, anchored=False)


def test_a_code_like_number_among_the_others_is_real():
    ipd = table("days_and_months")
    ipd.loc[3, ["time", "age"]] = 999, 99
    assert (
        Network("survival", ipd=ipd, covariates={"age": "normal"}, anchored=False).ipd.age[3] == 99
    )


@pytest.mark.parametrize(("source", "expected"), [("arms", 1.24), ("contrasts", -3)])
def test_a_study_given_twice_has_one_source_for_every_method(source, expected):
    problem = prepared("study_given_twice", given_twice=source, methods=["bucher", "bridge"])
    found = analyse(problem).effects.query("treatment == 'Drug C'").estimate
    assert list(found) == pytest.approx([expected] * 2, abs=0.01)
    assert f"every method uses the {source}" in said(problem)


def test_components_keep_both_sources_only_if_they_agree():
    components = {"components": {"inactive": "Placebo"}}
    with pytest.raises(InputError, match=r"1\.24 from its arms but -3 in contrasts"):
        prepared("study_given_twice", **components)
    contrasts = table("study_given_twice", "contrasts").assign(estimate=1.2)
    assert prepared("study_given_twice", {"contrasts": contrasts}, **components).warnings


def test_collinear_covariates_stop_only_the_methods_that_they_harm():
    assert not prepared("collinear", methods=["bucher", "maic"]).warnings
    ipd = table("collinear")
    ipd["mild"] = ipd.mild.where(ipd.study == "ASPEN", ipd.index % 2)
    (warning,) = prepared("collinear", {"ipd": ipd}, methods="stc").warnings
    assert "collinear in study ASPEN" in warning
    assert "severe, mild" in warning


def test_check_foresees_that_nothing_will_be_estimated():
    text = overview(prepared("no_estimate", status_2="left_censored"))
    assert "WARNING: no method will give an estimate.\n  - bucher: study FIR" in text
    assert "WARNING" not in overview(prepared("no_estimate", status_2="event"))
    bayesian = prepared("no_estimate", status_2="left_censored", methods=["bucher", "nma"])
    assert "WARNING" not in overview(bayesian)
    assert "nma: study FIR has only one arm" in overview(
        prepared("cnsr", columns={}, methods="nma")
    )


def test_ids_follow_their_patients_and_none_is_listed_twice():
    ipd = table("invisible_character")
    ipd["USUBJID"] = ipd.index.map("{:04}".format)
    problem, by_id = binary(ipd), ipd.set_index("USUBJID")
    assert len(problem.ids) == 4
    for arm in (arm for arm in problem.network.arms if isinstance(arm, PatientArm)):
        own = by_id.loc[problem.ids[arm.label]]
        np.testing.assert_array_equal(own[["age", "severe", "outcome"]], np.c_[arm.x, arm.response])
    with pytest.raises(InputError, match=r"listed twice.*0007"):
        binary(pd.concat([ipd, ipd.loc[[7]]]))


@pytest.mark.parametrize(("factor", "shift"), [(100, 0), (0.001, 0), (2.2, 0), (12, 0), (1, -60)])
def test_a_covariate_in_another_unit_is_refused(factor, shift):
    agd = table("missing_code", "agd")
    agd = agd.assign(age_mean=agd.age_mean * factor + shift, age_sd=agd.age_sd * factor)
    with pytest.raises(InputError, match=r"same_units: \[age\]"):
        binary(agd=agd)
    assert "as declared: age" in said(binary(agd=agd, same_units=["age"]))


def test_an_unused_summary_is_a_warning():
    problem = binary(
        agd=table("missing_code", "agd").assign(age_std=9, age_median=60, country="UK")
    )
    assert "WARNING: agd: summaries that are not used: age_std" in overview(problem)
    assert "not used, as no chosen method needs them: age_median" in overview(problem)
    assert "columns that are not used: country" in said(problem)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(20))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (BOMB, "limit is 100,000"),
        ("title: &a [*a]", "limit is 100,000"),
        ("#" * 250_001, "limit is 250,000 bytes"),
        ("title: " + "[" * 2000, "nested too deeply"),
        (f"times: {list(range(1, 102))}", "101 times, and the limit is 100"),
        (f"targets: { {i: {'study': 'S'} for i in range(101)} }", "101 targets"),
    ],
    ids=["aliases", "cycle", "bytes", "depth", "times", "targets"],
)
def test_the_yamls_limits(tmp_path, lines, message):
    (path := tmp_path / "a.yaml").write_text(f"outcome: survival\nmethods: nma\n{lines}", "utf-8")
    with pytest.raises(InputError, match=message):
        load(path)


WRITERS = {
    "utf8.csv": lambda rows, path: rows.to_csv(path, index=False),
    "excel.csv": lambda rows, path: rows.to_csv(path, sep=";", decimal=",", encoding="cp1252"),
    "unicode.txt": lambda rows, path: rows.to_csv(path, sep="\t", encoding="utf-16"),
    "book.xlsx": pd.DataFrame.to_excel,
    "stata.dta": lambda rows, path: rows.rename(columns={"class": "c"}).to_stata(path, version=118),
    "arrow.parquet": pd.DataFrame.to_parquet,
}
CODINGS = {
    "status": (lambda event: event, "status", {}),
    "R": (lambda event: event + 1, "status", {"status_2": "event"}),
    "reversed": (lambda event: 2 - event, "status", {"status_2": "censored"}),
    "ADaM": (lambda event: 1 - event, "CNSR", {}),
}


@given(
    st.sampled_from(list(WRITERS)),
    st.sampled_from(list(CODINGS)),
    st.sampled_from([("months", 1), ("days", 30.4375), ("weeks", 30.4375 / 7), ("years", 1 / 12)]),
    st.booleans(),
    st.integers(0, 1000),
)
def test_format_coding_unit_and_order_change_no_effect_or_are_refused(
    tmp_path_factory, file, coding, unit, declare, seed
):
    rng, (recode, column, declared) = np.random.default_rng(seed), CODINGS[coding]
    clean = table("status_1_2").eval("status = status - 1").replace("Drug A", "Médicament ±")
    expected = prepared("no_estimate", {"ipd": clean}, methods="bucher")
    rows = clean.drop(columns="status").assign(
        time=clean.time * unit[1], **{column: recode(clean.status)}
    )
    rows = rows.sample(frac=1, random_state=rng).sample(frac=1, axis=1, random_state=rng)
    WRITERS[file](rows, path := tmp_path_factory.mktemp("table") / file)
    keys = declared | {"time_unit": {"ipd": unit[0], "agd": "months", "report": "months"}}
    if not declare and (declared or unit[0] != "months"):
        with pytest.raises(InputError, match=r"status_2|time_unit"):
            prepared("no_estimate", ipd=path, methods="bucher")
        return
    problem = prepared("no_estimate", ipd=path, methods="bucher", **(keys if declare else {}))
    pd.testing.assert_frame_equal(effects(problem), effects(expected))
    # A Cox model sees only the order of a trial's times, so the unit needs a check of its own.
    assert sorted(problem.network.ipd.time) == pytest.approx(sorted(clean.time))
