import pandas as pd
import pytest

from itclab.resources import REPOSITORY
from tests.analysis.tutorials import follow


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    return follow("paper.md", tmp_path_factory.mktemp("checkout"))


@pytest.mark.parametrize("name", ["baseline.csv", "contrasts.csv"])
def test_the_paper_is_that_of_the_simulated_trial(followed, name):
    simulated = REPOSITORY / "config/analyses/paper" / name
    assert (followed.top / "results/paper" / name).read_text() == simulated.read_text()


def test_the_report_has_the_sections_that_are_named(followed):
    assert "No problems found." in followed.printed
    assert followed.absent_sections("results/paper/out/report.html") == []


def test_what_the_paper_does_not_give_is_marked(followed):
    tables = followed.top / "results/paper/out/tables"
    sources = pd.read_csv(tables / "balance.csv").set_index(["population", "covariate"]).source
    expected = {"age": "fitted", "severe": "given", "ecog_1": "given", "smoker": "borrowed"}
    assert sources["MAPLE"].to_dict() == sources["maple"].to_dict() == expected
    within = pd.read_csv(tables / "interactions.csv").query("route == 'within trials'")
    assert len(within) == 2 and (within.target_ratio > 10).all()


def test_the_results_are_as_described(followed):
    effects = pd.read_csv(followed.top / "results/paper/out/effects.csv").dropna(subset="estimate")
    pair = effects.query("treatment == 'Drug A' and comparator == 'Drug B' and measure == 'link'")
    naive, adjusted = pair.query("method == 'bucher'").iloc[0], pair.query("target == 'maple'")
    assert naive.upper < 0
    assert list(adjusted.method) == ["maic", "stc", "mlnmr"]
    assert (adjusted.estimate.abs() < abs(naive.estimate)).all()
    assert (adjusted.lower < 0).all() and (adjusted.upper > 0).all()
