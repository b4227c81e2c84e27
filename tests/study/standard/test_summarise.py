import math

import pytest

from itclab.study.standard.keys import manuscript_problems, quantity_keys
from itclab.study.standard.summarise import summarise

ARMS = {
    "main": {"data": {"size": [150, 300], "value": [0, 0.35]}},
    "other": {"data": {"outcome": ["count"]}, "methods": ["MAIC", "Bucher"]},
}


@pytest.fixture(scope="module")
def study(invented):
    def behave(arm, levels, method):
        return 0.2 * (method == "STC"), 0.2, (method == "MAIC") * (1 if arm == "other" else 0.1)

    return invented(ARMS, behave, criteria={})


def test_keys_are_those_foretold_and_name_only_an_arms_own_factors(study):
    found = summarise(study.rows.sample(frac=1, random_state=0), study).quantities
    assert sorted(found) == sorted(quantity_keys(study))
    own = study.rows.query("size == 150 and value == 0 and method == 'STC'").estimate
    bias = found["bias[arm=main;size=150;value=0;method=STC]"]
    assert bias == pytest.approx((own.mean() - 0.5, own.sem()))
    assert found["truth[arm=other;outcome=count]"].value == 0.5
    assert math.isnan(found["bias[arm=other;outcome=count;method=MAIC]"].value)
    assert found["verdict[arm=other;outcome=count;method=MAIC]"].value == "too few answers"
    totals = [found[name].value for name in ("cells", "failing_cells", "declines")]
    assert totals == [14, 4, 280]


def test_tables_keep_the_order_of_methods_and_group_reasons(study):
    tables = summarise(study.rows[::-1], study).tables
    assert list(tables["verdicts"].method) == ["STC", "Bucher", "MAIC"] * 4 + ["Bucher", "MAIC"]
    assert "factor_value" in tables["performance"]
    assert tables["failures"].to_numpy().tolist() == [["MAIC", "ESS is …, below 5", 280, 0.28, 5]]


def test_rows_of_no_scenario_are_not_dropped_silently(study):
    with pytest.raises(ValueError, match="1200 rows belong to no scenario"):
        summarise(study.rows.replace({"size": {300: 301}}), study)


def test_a_manuscripts_absent_keys_are_found_with_their_lines(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert not list(manuscript_problems(study))
    (tmp_path / "manuscripts").mkdir()
    lines = [
        "```{python}",
        "p = Paper()",
        "p.number('bias', 2, method='MAIC', value=0.0, size=150, arm='main')",
        "[p.percent('coverage', digits=0, arm='main', size=n, **more) for n in sizes]",
        "p.with_se('bias', arm='main', size=200, value=0.35, method='MAIC')",
        "p.frame('covrage')",
        "other.value('anything')",
        "```",
        "<!-- `{python} p.value('old')` -->",
        "Of `{python} p.value('cells')`, `{python} p.se('rmse', arm='other', method=m)`.",
    ]
    (tmp_path / "manuscripts/invented.qmd").write_text("\n".join(lines))
    level, name, factor = manuscript_problems(study)
    assert level.startswith("manuscripts/invented.qmd, line 5: this study has no bias[arm=main;")
    assert level.endswith("the nearest is bias[arm=main;size=300;value=0.35;method=MAIC]")
    assert "line 6: this study has no covrage; the nearest is coverage[" in name
    assert "line 10: " in factor
    assert "the nearest is rmse[arm=other;outcome=count;" in factor
