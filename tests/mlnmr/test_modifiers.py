"""Only the named covariates interact with treatment."""

import numpy as np
import pytest
import statsmodels.formula.api as smf

from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import InputError
from itclab.information.interactions import diagnose_interactions
from itclab.mlnmr.estimability import Estimability
from itclab.mlnmr.fit import fit_mlnmr
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.parameters import against
from itclab.mlnmr.settings import Model, Sampler
from itclab.mlnmr.sharing import check_sharing
from tests.simulate import MARGINS, cohort, split

ROWS = cohort("continuous", trials={"S1": ("PBO", "A", "B")}, n=300)
ROWS["stage"] = np.resize(["i", "ii", "iii", "i"], len(ROWS))
STAGED = Network("continuous", ipd=ROWS, covariates={"age": "normal", "stage": "categorical"})
FEW = Sampler(draws=2000)


def test_the_fit_is_the_regression_with_those_interactions():
    fit = fit_mlnmr(STAGED, Model(modifiers=("stage",), residual_sd="common"), FEW, seed=1)
    expected, draws = smf.ols("outcome ~ age + treatment * stage", ROWS).fit(), against(fit, "A")
    assert not [name for name in draws if name.endswith(":age]")]
    names = {"prognostic[age]": "age", "interaction[B:stage_iii]": "treatment[T.B]:stage[T.iii]"}
    for ours, theirs in names.items():
        se = expected.bse[theirs]
        assert draws[ours].mean() == pytest.approx(expected.params[theirs], abs=se / 4)
        assert draws[ours].std() == pytest.approx(se, rel=0.1)
    assert not against(fit, "PBO").isna().any(axis=None)


def test_a_categorical_covariate_is_freed_whole():
    fit = fit_mlnmr(STAGED, Model(interactions="class", modifiers=("stage",)), FEW, seed=1)
    table = check_sharing(fit, 0.3, FEW)
    assert table.covariate.tolist() == ["stage_ii", "stage_iii"]
    assert table.delta_dic.nunique() == 1 and (table.sd > 0).all()


@pytest.mark.parametrize("modifiers", [(), ("age",)])
def test_other_interactions_are_assumed_zero(modifiers):
    table = diagnose_interactions(STAGED, Model(modifiers=modifiers))
    zero = ~table.covariate.isin(modifiers)
    assert (table.route == "assumed zero").equals(zero) and table.contraction.isna().equals(zero)


def test_a_published_effect_carries_to_a_target_that_differs_in_no_modifier():
    rows = cohort("continuous", trials={"S1": ("PBO", "A"), "S3": ("PBO", "B")})
    network = Network("continuous", covariates=MARGINS, **split("continuous", rows))
    target = Population({**network.population("S3").summaries, "male_mean": 0.9})
    for modifiers, estimable in {(): True, ("age",): True, ("male",): False, None: False}.items():
        screen = Estimability(network, Model(modifiers=modifiers)).treatments(target)
        assert screen.estimable["B", "A"] == estimable


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"modifiers": ("stage_ii",)}, r"the covariates are \['age', 'stage'\]"),
        ({"modifiers": ("age",), "free": ("stage",)}, "not among the modifiers"),
        ({"prognostic_effects": "shared"}, "for single-arm trials"),
    ],
)
def test_options_that_could_have_no_effect_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        Design(STAGED, Model(**options))
