from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError

from itclab.study.published import read_published
from itclab.study.replication import compare
from scripts.prior_contraction.network import TARGET, trials
from scripts.prior_contraction.settings import DataFactors
from scripts.prior_contraction.summarise import summarise

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def results(study, exact):
    return summarise(exact, study.design, study.summary)


def test_every_published_value_is_reproduced(results):
    published = read_published(ROOT / "config/published/prior_contraction.csv")
    table = compare(published, results.quantities)
    assert table.key[table.verdict != "match"].tolist() == []


def test_accurate_coverage_changes_the_rank_correlation(results):
    value = results.quantities["rank_correlation_accurate[arm=e1]"].value
    assert value == pytest.approx(0.3332, abs=5e-5)


def test_identification_agrees_with_the_pseudo_inverse(study, results):
    for row in results.tables["scenarios"].query("arm == 'e2'").to_dict("records"):
        factors = DataFactors(**{name: row[name] for name in row.keys() & DataFactors.model_fields})
        matrix = trials(study.design, factors).information(study.design.nodes)
        residual = matrix @ np.linalg.pinv(matrix, 1.5e-8) @ TARGET - TARGET
        assert row["rank_screen"] == (np.abs(residual).sum() < 1e-6)


def test_curvature_identifies_the_target_only_if_the_sds_differ(results):
    rows = results.tables["scenarios"].query("state == 'curvature'")
    assert (rows.rank_screen == (rows.sd_ratio != 1)).all()


@pytest.mark.parametrize("departure", ["synergy", "discordance"])
def test_a_departure_needs_its_route(departure):
    with pytest.raises(ValidationError, match=f"{departure} needs"):
        DataFactors(link="logit", state="own_ipd", n=100, **{departure: 0.2})
