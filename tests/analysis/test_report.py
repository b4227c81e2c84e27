import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from itclab.analysis.load import load, prepare
from itclab.analysis.run import analyse
from itclab.report.compose import compose, write_report
from itclab.report.document import Document, Figure, Heading, Paragraph, Table
from itclab.report.sections import provenance
from itclab.resources import REPOSITORY
from scripts import examples

EXAMPLES = REPOSITORY / "config" / "analyses"
AWKWARD = ['<b>A</b> "x" -- it\'s...', "$a$ @fig-b _c_ | [d](e)", "1. {{< meta subtitle >}} \\"]


def lines_of(block):
    match block:
        case Heading(text, level):
            return [f"{'#' * level} {text}"]
        case Paragraph(text, lead):
            return [f"{lead} {text}"]
        case Table():
            rows = [block.frame.columns, *block.rows]
            return [block.caption, *(f"| {' | '.join(row)} |" for row in rows)]
        case Figure():
            return [block.caption]
    return block.lines


def text_of(results):
    """The report in plain text: its warnings as a list, an empty line, and then the rest."""
    document = compose(results)
    body = "\n".join(line for block in document.blocks for line in lines_of(block))
    return "".join(f"\n- {warning}" for warning in document.warnings) + f"\n\n{body}"


def warnings_of(text):
    return text.split("\n\n")[0]


def trials(*studies):
    """Aggregate trials, each a mapping of treatments to their events among 100 patients."""
    rows = [(f"S{i}", *arm, 100) for i, arms in enumerate(studies) for arm in arms.items()]
    return pd.DataFrame(rows, columns=["study", "treatment", "events", "n"])


def simple(agd, **settings):
    return analyse(prepare({"outcome": "binary", "methods": ["bucher"]} | settings, agd=agd))


@pytest.fixture(scope="module")
def binary():
    return analyse(load(EXAMPLES / "binary" / "analysis.yaml"))


@pytest.fixture(scope="module")
def binary_text(binary):
    return text_of(binary)


def test_the_examples_are_what_their_script_makes(tmp_path):
    examples.write(tmp_path)
    made = sorted(tmp_path.rglob("*.csv"))
    assert len(made) == 8
    for file in made:
        assert file.read_text() == (EXAMPLES / file.relative_to(tmp_path)).read_text()


def test_every_comparison_is_in_a_row_that_names_its_population_and_estimand(binary, binary_text):
    names = {"mlnmr": "ML-NMR", "bucher": "Bucher"}
    effects = binary.effects.query("measure == 'link' and treatment < comparator")
    assert set(effects.method) == {"bucher", "maic", "stc", "nma", "mlnmr"}
    for row in effects.itertuples():
        method = names.get(row.method, row.method.upper())
        start = f"| {method} | {row.target or 'unadjusted'} | {row.estimand} |"
        lines = [line for line in binary_text.splitlines() if line.startswith(start)]
        assert f"{np.exp(row.estimate):.2f} ({np.exp(row.lower):.2f}, " in "".join(lines)


def test_the_tables_keep_their_numbers_unrounded(binary):
    tables = [table for table in compose(binary).every(Table) if "Setting" not in table.frame]
    cells = [cell for table in tables for cell in table.frame.to_numpy().ravel()]
    assert not [c for c in cells if isinstance(c, str) and re.fullmatch(r"[−<\d(][\d.,%() −]*", c)]
    row = binary.effects.query("method == 'bucher' and comparator == @binary.problem.reference")
    odds = tuple(np.exp(row[["estimate", "lower", "upper"]].iloc[0]))
    assert pytest.approx(odds, rel=1e-12) in [getattr(cell, "values", None) for cell in cells]


def test_the_report_names_the_engine_and_the_priors_that_were_used(binary, binary_text):
    assert "stanli" in binary_text
    assert "CmdStan" not in binary_text
    prior = binary.fits["mlnmr"].design.model.priors.model_dump()["treatment"]
    assert f"treatment: {prior}" in binary_text
    fits = {method: replace(fit, engine="cmdstan") for method, fit in binary.fits.items()}
    provenance.add(document := Document(""), replace(binary, fits=fits))
    assert "CmdStan" in document.blocks[-1].text
    assert "stanli" not in document.blocks[-1].text


def test_results_print_their_effects_and_keep_labels_as_text():
    results = simple(trials({"<b>A": 30, "P": 20}), reference="P", title="<b>T")
    assert f"{np.log(30 / 70 * 80 / 20):.3f}" in repr(results)
    assert "Methods: bucher" in repr(results.problem)
    for shown in results, results.problem:
        assert "&lt;b&gt;A" in shown._repr_html_()
        assert "<b>A" not in shown._repr_html_()
        assert "<b>T" not in shown._repr_html_()


def test_only_the_sections_that_apply_are_there(binary_text):
    bare = text_of(simple(trials({"A": 30, "P": 20})))
    for heading in ["MAIC's weights", "Bayesian models", "Are effect modifiers shared?", "Ranks"]:
        assert f"# {heading}" in binary_text
        assert f"# {heading}" not in bare
    assert "# Survival" not in binary_text
    assert "# Unanchored" not in binary_text
    assert "information, not bias" in binary_text
    assert warnings_of(bare) == ""


def test_a_powerless_check_does_not_reassure(binary_text):
    assert "no alarm, but no reassurance" in warnings_of(binary_text)
    assert "against a margin of 0.3" in warnings_of(binary_text)


def test_a_failed_sampler_is_the_first_warning(binary):
    failed = binary.tables["sampler"].tail(1).assign(status="failed", problems="R-hat is 1.300")
    text = text_of(replace(binary, _parts=binary._parts | {"sampler": [failed]}))
    assert warnings_of(text).startswith("\n- ML-NMR failed its checks: R-hat is 1.300")
    assert "passed every check" not in text


@pytest.mark.parametrize(
    ("events", "better", "finding"),
    [
        (60, "higher", "shows a difference in favour of A"),
        (60, "lower", "shows a difference in favour of P"),
        (10, "lower", "shows a difference in favour of A"),
        (10, None, "shows a difference with A lower"),
        (33, "higher", "no difference is shown"),
    ],
)
def test_the_finding_follows_the_result(events, better, finding):
    assert finding in text_of(simple(trials({"A": events, "P": 30}), better=better, reference="P"))


def test_a_network_in_pieces_is_a_warning():
    text = text_of(simple(trials({"A": 30, "P": 20}, {"B": 30, "C": 20}), methods=["bridge"]))
    assert "in 2 pieces" in warnings_of(text)
    assert "not estimable" in text


def test_an_unanchored_analysis_states_its_assumption_and_counts_dropped_patients():
    tables = examples.binary(np.random.default_rng(0))
    ipd = tables["ipd"].query("treatment == 'Drug A'").astype({"age": float})
    ipd.iloc[:3, ipd.columns.get_loc("age")] = np.nan
    settings = {
        "outcome": "binary",
        "anchored": False,
        "missing": "drop",
        "covariates": {"age": "normal"},
        "targets": {"cedar": {"study": "CEDAR"}},
        "methods": ["bucher", "maic"],
    }
    text = text_of(analyse(prepare(settings, ipd=ipd, agd=tables["agd"].iloc[[1]])))
    for warning in [
        "every prognostic factor",
        "3 patients of ASPEN",
        "Bucher: marginal effect left out",
    ]:
        assert warning in warnings_of(text)
    assert "would reverse the effect" in text


def test_crossing_hazards_bring_a_baseline_for_each_arm():
    rng = np.random.default_rng(0)
    time = np.r_[rng.weibull(0.6, 150), rng.weibull(2.5, 150)]
    ipd = pd.DataFrame({"study": "S", "treatment": np.repeat(["A", "P"], 150)})
    ipd = ipd.assign(time=time.clip(max=2), status=(time < 2) * 1, age=rng.normal(60, 8, 300))
    settings = {
        "outcome": "survival",
        "covariates": {"age": "normal"},
        "targets": {"own": {"study": "S"}},
        "methods": ["mlnmr"],
        "sampler": {"draws": 400},
    }
    text = text_of(analyse(prepare(settings, ipd=ipd)))
    assert "not proportional in S" in warnings_of(text)
    by_arm = text.split("## With a baseline for each arm")[1]
    assert "Difference in restricted mean survival time" in by_arm


@pytest.mark.parametrize(
    ("outcome", "link", "scale"),
    [
        ("binary", None, ("Odds ratio", True)),
        ("binary", "probit", ("Probit difference", False)),
        ("binary", "cloglog", ("Hazard ratio", True)),
        ("continuous", None, ("Mean difference", False)),
        ("count", None, ("Rate ratio", True)),
        ("survival", None, ("Hazard ratio", True)),
    ],
)
def test_each_link_has_its_name_and_a_log_ratio_is_shown_as_a_ratio(outcome, link, scale):
    contrasts = pd.DataFrame(
        [{"study": "S", "treatment": "A", "comparator": "P", "estimate": 0.5, "se": 0.1}]
    )
    settings = {"outcome": outcome, "link": link, "methods": ["bridge"], "reference": "P"}
    text, (name, ratio) = text_of(analyse(prepare(settings, contrasts=contrasts))), scale
    assert f"the {name.lower()} is {'1.65' if ratio else '0.500'}" in text


def test_a_large_network_is_cut_short_and_says_so():
    agd = trials(*({"P": 20, f"T{i % 39}": 20 + i % 17} for i in range(200)))
    text = text_of(simple(agd, methods=["bucher", "bridge"]))
    assert "first 60 of 400 rows; tables/arms.csv has all" in text
    assert "Only 60 of 741 pairs are shown; effects.csv has all" in text
    assert len(text.splitlines()) < 400


def test_the_page_keeps_labels_as_text_and_fetches_nothing(tmp_path, capfd):
    title, (a, b, c) = " ".join(AWKWARD), AWKWARD
    results = simple(trials({a: 30, c: 20}, {b: 40, c: 20}), title=title, reference=c)
    write_report(results, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")

    def contents(tag):
        found = re.findall(rf"<{tag}\b[^>]*>(.*?)</{tag}>", page, re.DOTALL)
        return [html.unescape(re.sub("<[^>]+>", "", each)) for each in found]

    assert contents("h1")[0] == title
    assert contents("title")[0] == title
    assert set(AWKWARD) <= set(contents("td"))
    assert f"Against {c}" in contents("h3")
    assert "<b>A" not in page
    assert "data:image/png;base64" in page
    assert not re.search(r'<(script|link|img|iframe)[^>]* (src|href)="(?!data:)', page)
    assert not re.search(r"(url\(|@import )[\"']?(https?:)?//", page)
    links = re.findall(r'href="#(.*?)"', page)
    assert links == re.findall(r'<h[23] id="(.*?)"', page) != []
    assert capfd.readouterr() == ("", "")


def test_an_alarm_from_dic_blames_the_covariate_and_no_pair(binary):
    sharing = binary.tables["sharing"].query("covariate == 'age'")
    sharing = sharing.assign(finding="alarm", delta_dic=-9.0, lower=-1.0, upper=1.0)
    text = text_of(replace(binary, _parts=binary._parts | {"sharing": [sharing]}))
    assert "raises an alarm. Freeing age lowers DIC" in warnings_of(text)
    assert "excludes zero" not in warnings_of(text)
