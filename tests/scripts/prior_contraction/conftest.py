from pathlib import Path

import pandas as pd
import pytest

from itclab.study.config import Run
from itclab.study.plan import read_study
from itclab.study.simulate import simulate
from scripts.prior_contraction import replicate


@pytest.fixture(scope="module")
def study():
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(Path(__file__).parents[3])
        return read_study("prior_contraction", Run(scale="quick", seed=1))


@pytest.fixture(scope="module")
def exact(study):
    return pd.DataFrame(
        scenario.levels | row
        for scenario in study.scenarios.values()
        if not scenario.factors.simulated
        for row in simulate(replicate, study.name, 1, study.design, scenario, [1])
    )
