"""The Bayesian fits: whether they can be trusted, how well they fit, and their ranks."""

import pandas as pd

from itclab.analysis.results import Results
from itclab.mlnmr.integration_check import TOLERANCE
from itclab.mlnmr.sampling.diagnostics import MAX_PARETO_K, MAX_RHAT, MIN_ESS
from itclab.plots.ranks import plot_rankogram
from itclab.report.document import Document, Gravity
from itclab.report.wording import listed, named

MOST_RANKOGRAMS = 12
SAMPLER = {
    "method": "Model",
    "sampler": "Sampler",
    "status": "Checks",
    "draws": "Draws",
    "min_ess": "Least ESS",
    "min_tail_ess": "Least tail ESS",
    "max_rhat": "Largest R-hat",
    "pareto_k": "Pareto k",
    "divergences": "Divergences",
    "limit_error": "Error of a limit",
}
FIT = {
    "method": "Model",
    "rows": "Data points",
    "mean_deviance": "Mean deviance",
    "penalty": "Penalty",
    "dic": "DIC",
    "elpd": "LOO elpd",
    "difference": "From the best",
    "difference_se": "Its SE",
    "unreliable": "Unreliable points",
}


def add(page: Document, results: Results) -> None:
    """Add the checks of sampling and integration, the measures of fit, and the ranks."""
    tables = results.tables
    if "sampler" not in tables:
        return
    page.heading("Bayesian models")
    page.heading("Sampling" + " and integration" * ("integration" in tables), 2)
    _sampling(page, named(tables["sampler"]))
    if "integration" in tables:
        _integration(page, tables["integration"].iloc[0])
    _fit(page, results)
    if "ranks" in tables:
        _ranks(page, results)


def _sampling(page: Document, checks: pd.DataFrame) -> None:
    if len(passed := checks.method[checks.status == "passed"]):
        page.text(f"{listed(passed)} passed every check of sampling.")
    for row in checks[checks.status != "passed"].itertuples():
        verdict = f"{row.method}: a check of sampling could not be computed."
        if row.status == "failed":
            verdict = f"{row.method} failed its checks: {row.problems}. Do not rely on its results."
        page.text(verdict)
        page.warn(verdict, Gravity.FAILED_FIT)
    chains = checks.sampler == "nuts"
    page.table(
        checks.assign(
            sampler=checks.sampler.replace("nuts", "NUTS"),
            divergences=checks.divergences.where(chains),
        ),
        f"Importance sampling needs a Pareto k of at most {MAX_PARETO_K}. NUTS needs no "
        f"divergences, R-hat at most {MAX_RHAT} and an effective sample size (ESS) of {MIN_ESS}. "
        "The error of a limit is its Monte Carlo error, in posterior SDs.",
        columns=SAMPLER,
        digits={
            "Least ESS": 0,
            "Least tail ESS": 0,
            "Pareto k": 2,
            "Error of a limit": 2,
            "Divergences": 0,
        },
    )


def _integration(page: Document, check: pd.Series) -> None:
    verdict = (
        f"ML-NMR's integration over the aggregate trials' covariates is {check.verdict}: a much "
        f"finer rule would move no effect by more than {check.bound:.3f} posterior SDs, against a "
        f"tolerance of {TOLERANCE}."
    )
    page.text(verdict, "This does not test the choice of margins or of their correlation.")
    if check.verdict != "accurate":
        page.warn(f"{verdict} Refit with more points.", grave=True)


def _fit(page: Document, results: Results) -> None:
    page.heading("Fit", 2)
    tables = results.tables
    table = tables["dic"].merge(tables["loo"], "left") if "loo" in tables else tables["dic"]
    if len(table) == 1:
        table = table.drop(columns=["difference", "difference_se"], errors="ignore")
    deviance = "residual deviance, and the penalty pD"
    if results.problem.network.kind.timed:
        deviance = "−2 log-likelihood, and the penalty half its variance"
    page.table(
        named(table),
        f"The deviance is {deviance}. A lower DIC is better, and so is a higher leave-one-out "
        "expected log predictive density (LOO elpd), which is unreliable where Pareto k is high.",
        columns=FIT,
        digits=1,
    )
    page.text("Every parameter's posterior summary is in tables/parameters.csv.")


def _leaders(ranks: pd.DataFrame, method: object, population: object) -> str:
    own = ranks[(ranks.method == method) & (ranks.population == population)]
    names = own.element[own.sucra > own.sucra.max() - 1e-9]  # a common class's treatments tie
    if len(names) > 1:
        return f"{listed(names)} share the highest SUCRA, and each is"
    return f"{listed(names)} has the highest SUCRA, and is"


def _ranks(page: Document, results: Results) -> None:
    page.heading("Ranks", 2)
    ranks, chances = named(results.tables["ranks"]), named(results.tables["rank_probabilities"])
    best = ranks[ranks.ranked].groupby(["method", "population"], sort=False).head(1)
    page.bullets(
        f"{row.method}, {row.population}: {_leaders(ranks, row.method, row.population)} best with "
        f"probability {row.prob_best:.2f}."
        for row in best.itertuples()
    )
    page.table(
        ranks,
        f"Ranks, where {results.problem.settings.better} is better. SUCRA is the average share "
        "of the other treatments that one beats. A rank says nothing of a difference's size.",
        "tables/ranks.csv",
        columns={"method": "Model", "population": "Population", "element": "Treatment"}
        | ({"estimand": "Effect"} if (ranks.estimand == "marginal").any() else {})
        | {"sucra": "SUCRA", "prob_best": "P(best)", "mean_rank": "Mean rank", "note": "Note"},
    )
    # Of the first target where there is one, since an adjusted ranking is the one that decides.
    method, population = best.sort_values("method", kind="stable")[["method", "population"]].iloc[0]
    chances = chances[(chances.method == method) & (chances.population == population)]
    if chances.element.nunique() <= MOST_RANKOGRAMS:
        page.figure(plot_rankogram(chances), f"Each rank's probability: {method}, {population}.")
