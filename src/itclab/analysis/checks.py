"""Whether an analysis's Bayesian fits can be trusted, and what they rest on."""

import pandas as pd

from itclab.analysis.bayesian import add_marginal, fit_model
from itclab.analysis.results import Results
from itclab.errors import InputError
from itclab.information.extrapolation import extrapolation
from itclab.information.interactions import diagnose_interactions
from itclab.methods.proportional_hazards import check_proportional_hazards
from itclab.mlnmr.bands import fitted_survival, observed_survival
from itclab.mlnmr.criteria import compare, dic, pointwise, residual_dic
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.integration_check import integration_check
from itclab.mlnmr.parameters import convergence
from itclab.mlnmr.sharing import check_sharing

MOST_LOO_ROWS = 20_000  # beyond which LOO would take far longer than the fit
AVERAGE = "so a hazard ratio there is only an average over follow-up"
SAMPLER = (
    "sampler",
    "status",
    "attempts",
    "min_ess",
    "min_tail_ess",
    "max_rhat",
    "pareto_k",
    "divergences",
)


def check_fits(results: Results) -> None:
    """Add each fit's sampler diagnostics, parameters and measures of fit."""
    points = {}
    for method, fit in results.fits.items():
        checks = {name: getattr(fit.diagnostics, name) for name in SAMPLER}
        checks |= {"draws": len(fit.coefficients), "problems": "; ".join(fit.diagnostics.problems)}
        results.add("sampler", pd.DataFrame([checks]), method=method)
        results.add("parameters", _parameters(fit, results.problem.settings.level), method=method)
        survival, rows = (
            fit.network.outcome == "survival",
            sum(len(a.size) for a in fit.network.arms),
        )
        criterion = (dic if survival else residual_dic)(fit)._asdict()
        # A study given as contrasts has one fewer of them than it has arms.
        contrasts = len({arm.study for arm in fit.network.arms if arm.relative})
        criterion |= {"kind": "pV" if survival else "residual, pD", "rows": rows - contrasts}
        results.add("dic", pd.DataFrame([criterion]), method=method)
        if rows <= MOST_LOO_ROWS:
            points[method] = pointwise(fit)
        else:
            results.remark(
                method, "", "LOO", f"it is left out beyond {MOST_LOO_ROWS:,} rows of data"
            )
        if survival:
            with results.attempting(method, "", "survival curves"):
                bands = fitted_survival(fit, results.problem.settings.level)
                results.add("fitted_survival", bands, method=method)
    if points:
        results.add("loo", compare(points).rename(columns={"model": "method"}))


def check_adjustment(results: Results) -> None:
    """Add how far each target lies outside the data, and what informs each interaction."""
    network, settings = results.problem.network, results.problem.settings
    for name, target in results.problem.targets.items() if network.covariates else []:
        with results.attempting("", name, "extrapolation"):
            results.add("extrapolation", extrapolation(network, target.population), target=name)
    if not (fit := results.fits.get("mlnmr")):
        return
    with results.attempting("mlnmr", "", "integration"):
        check = integration_check(fit)
        summary = {
            "verdict": check.verdict,
            "bound": check.bound,
            "largest_move": check.moves.move.abs().max(),
        }
        results.add("integration", pd.DataFrame([summary]), method="mlnmr")
    with results.attempting("mlnmr", "", "interactions"):
        results.add("interactions", diagnose_interactions(network, fit.design.model))
    if settings.interactions != "independent":
        with results.attempting("mlnmr", "", "shared modifier check"):
            results.add(
                "sharing", check_sharing(fit, settings.margin, settings.sampler, settings.level)
            )


def check_hazards(results: Results) -> None:
    """Test proportional hazards. Where that fails, refit with a baseline for each arm."""
    network, model = results.problem.network, results.problem.settings.model
    with results.attempting("", "", "Kaplan–Meier curves"):
        results.add("observed_survival", observed_survival(network))
    with results.attempting("", "", "proportional hazards"):
        results.add("proportional_hazards", tests := check_proportional_hazards(network))
        fitted = [method for method in ("mlnmr", "nma") if method in results.fits]
        if not tests.fails.any():
            return
        failing = ", ".join(tests.study[tests.fails])
        results.remark("", "", "warning", f"hazards are not proportional in {failing}, {AVERAGE}")
        if not fitted or model.baseline.per == "arm":
            return
        if model.baseline.shape == "exponential":
            raise InputError("a baseline for each arm needs a shape that is not exponential")
        method, by_arm = f"{fitted[0]}_by_arm", model.baseline.model_copy(update={"per": "arm"})
        fit_model(results, method, model.model_copy(update={"baseline": by_arm}))
        for name, target in results.problem.targets.items() if fitted[0] == "mlnmr" else []:
            add_marginal(results, method, name, target, "by_arm_effects")


def _parameters(fit: Fit, level: float) -> pd.DataFrame:
    draws, table = fit.draws, convergence(fit).set_index("parameter")
    lower, upper = (draws.quantile((1 + side * level) / 2) for side in (-1, 1))
    return table.assign(
        estimate=draws.mean(), se=draws.std(), lower=lower, upper=upper
    ).reset_index()
