"""Whether an analysis's Bayesian fits can be trusted, and what they rest on."""

import pandas as pd

from itclab.analysis.bayesian import add_curves, add_marginal, fit_model
from itclab.analysis.problem import Problem
from itclab.analysis.results import Progress, Results
from itclab.data.arms import AggregateArm
from itclab.errors import InputError
from itclab.information.extrapolation import extrapolation
from itclab.information.interactions import diagnose_interactions
from itclab.methods.pooling.edges import eventless_remark
from itclab.methods.proportional_hazards import check_proportional_hazards
from itclab.mlnmr.bands import fitted_survival, gridded_survival, hazard_fit, observed_survival
from itclab.mlnmr.criteria import compare, data_points, dic, for_deviance, pointwise, residual_dic
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.integration_check import integration_check
from itclab.mlnmr.model.terms import modifier_columns
from itclab.mlnmr.parameters import against, convergence
from itclab.mlnmr.posterior.cuts import with_cuts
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
    "limit_error",
)


def check_fits(results: Results, progress: Progress) -> None:
    """Add each fit's sampler diagnostics, parameters and measures of fit."""
    points, problem = {}, results.problem
    for method, fit in results.fits.items():
        progress(f"Checking the fit of {method}")
        checks = {name: getattr(fit.diagnostics, name) for name in SAMPLER}
        checks |= {"draws": len(fit.coefficients), "problems": "; ".join(fit.diagnostics.problems)}
        results.add("sampler", pd.DataFrame([checks]), method=method)
        results.add("parameters", parameter_table(fit, problem), method=method)
        results.add("dic", _criterion(for_deviance(fit)), method=method)
        fit = fit.thinned()
        if sum(len(arm.size) for arm in fit.network.arms) <= MOST_LOO_ROWS:
            points[method] = pointwise(fit)
        else:
            results.remark(
                method, "", "LOO", f"it is left out beyond {MOST_LOO_ROWS:,} rows of data"
            )
        if fit.design.bases:
            progress(f"Checking the curves of {method}")
            with results.attempting(method, "", "survival curves"):
                bands = fitted_survival(fit, problem.settings.level, rounded=True)
                results.add("fitted_survival", bands, method=method)
                results.add("hazard_fit", hazard_fit(fit), method=method)
        for remark in eventless_remark(problem.network.eventless):
            results.remark(method, "", "warning", remark)
        if any(fit.design.dispersions.values()):
            results.remark(method, "", "method", _dispersion(fit))
    for method, fit in results.other_fits.items():
        results.add("other_model_dic", _criterion(for_deviance(fit, 500)), method=method)
    if points:
        results.add("loo", compare(points).rename(columns={"model": "method"}))


def check_adjustment(results: Results, progress: Progress) -> None:
    """Add how far each target lies outside the data, and what informs each interaction."""
    network, settings = results.problem.network, results.problem.settings
    for name, target in results.problem.targets.items() if network.covariates else []:
        with results.attempting("", name, "extrapolation"):
            results.add("extrapolation", extrapolation(network, target.population), target=name)
    if not (fit := results.fits.get("mlnmr")):
        return
    progress("Checking the integration")
    with results.attempting("mlnmr", "", "integration"):
        check = integration_check(fit)
        summary = {
            "verdict": check.verdict,
            "bound": check.bound,
            "largest_move": check.moves.move.abs().max(),
        }
        results.add("integration", pd.DataFrame([summary]), method="mlnmr")
    if not modifier_columns(network, fit.design.model).any():
        return
    progress("Checking what informs the interactions")
    with results.attempting("mlnmr", "", "interactions"):
        results.add("interactions", diagnose_interactions(network, fit.design.model, fit.engine))
    if settings.interactions != "independent":
        sampler = settings.check_sampler.model_copy(update={"engine": fit.engine})
        with results.attempting("mlnmr", "", "shared modifier check"):
            sharing = check_sharing(
                fit.thinned(), settings.margin, sampler, settings.level, progress
            )
            results.add("sharing", sharing)


def check_hazards(results: Results, progress: Progress) -> None:
    """Test proportional hazards. Where that fails, refit with a baseline for each arm."""
    network, model = results.problem.network, results.problem.settings.model
    progress("Checking proportional hazards")
    with results.attempting("", "", "Kaplan–Meier curves"):
        exact = results.problem.settings.export.patients
        results.add(
            "observed_survival", (observed_survival if exact else gridded_survival)(network)
        )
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
        model = model.model_copy(update={"baseline": by_arm})
        progress(f"Refitting {fitted[0]} with a baseline for each arm")
        fit = results.fits[method] = fit_model(results, method, model)
        for name in results.problem.targets if fitted[0] == "mlnmr" else []:
            add_marginal(results, fit, method, name, "by_arm_effects")
            add_curves(results, method, name)


def _criterion(fit: Fit) -> pd.DataFrame:
    survival, rows = fit.network.kind.timed, data_points(fit)
    criterion = (dic if survival else residual_dic)(fit)._asdict()
    criterion |= {"kind": "pV" if survival else "residual, pD", "rows": rows}
    return pd.DataFrame([criterion | {"model": fit.design.model.treatment_effects}])


def _dispersion(fit: Fit) -> str:
    text = "the patients' counts vary more than Poisson counts, and the intervals allow for that"
    published = any(isinstance(arm, AggregateArm) for arm in fit.network.arms)
    return text + "; published counts are assumed to be as dispersed as theirs" * published


def parameter_table(fit: Fit, problem: Problem) -> pd.DataFrame:
    """Summarise each parameter, against the reference, beside its convergence."""
    draws, level = against(fit, problem.reference), problem.settings.level
    draws = with_cuts(fit, draws)
    table = convergence(fit, draws).set_index("parameter")
    lower, upper = (draws.quantile((1 + side * level) / 2) for side in (-1, 1))
    return table.assign(
        estimate=draws.mean(), se=draws.std(), lower=lower, upper=upper
    ).reset_index()
