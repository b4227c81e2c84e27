"""What was compared, in whom and by which methods, and what each method could not do."""

import pandas as pd

from itclab.analysis.results import Results
from itclab.report.document import Document
from itclab.report.sections import levels, regression
from itclab.report.wording import METHODS, counted, listed, sentence

ASSUMPTIONS = {
    "bucher": "Compares directly, or through one common comparator. Assumes that the trials' "
    "populations do not differ in anything that modifies an effect.",
    "bridge": "Frequentist network meta-analysis of contrasts, without covariates. Assumes that "
    "the trials do not differ in effect modifiers, and that any components add.",
    "nma": "Bayesian network meta-analysis, without covariates. Assumes that the trials do not "
    "differ in effect modifiers.",
    "maic": "Matching-adjusted indirect comparison. Weights patients to a population's reported "
    "summaries. Assumes that every effect modifier is matched.",
    "stc": "Simulated treatment comparison. Predicts from a regression on the individual data. "
    "Assumes that it is right, and has every effect modifier.",
    "mlnmr": "Multilevel network meta-regression. Fits one patient-level model to all trials. "
    "Assumes that it is right, and has every effect modifier.",
}
# Other remarks name what is left out.
GENERAL = ("warning", "population", "method")


def add(page: Document, results: Results) -> None:
    """Add the methods, the populations and the meaning of the estimands."""
    page.heading("Methods and populations")
    found = results.effects.dropna(subset="estimate")
    rows = []
    for method in results.problem.settings.methods:
        own = found[found.method == method]
        places = listed(own.target.replace("", "the trials as they are")) or "did not apply"
        about = ASSUMPTIONS[method]
        if not results.problem.network.anchored and method in ("maic", "stc", "mlnmr"):
            about = about.replace("effect modifier", "prognostic factor and effect modifier")
        rows.append((METHODS[method], places, listed(own.estimand), about))
    columns = ["Method", "Refers to", "Estimand", "What it does"]
    page.table(pd.DataFrame(rows, columns=columns), "The methods.")
    page.text(
        "A marginal effect compares average outcomes in a whole population.",
        "A conditional effect is that for a patient with the population's mean covariates."
        * found.estimand.eq("conditional").any().item(),
        "An unadjusted estimate refers to no one population, but to the trials that inform it."
        * found.target.eq("").any().item(),
    )
    levels.describe(page, results)
    _model(page, results)
    regression.describe(page, results)
    _populations(page, results, found)
    _remarks(page, results)


def _model(page: Document, results: Results) -> None:
    """Say which covariates modify effects in ML-NMR, and how it reads a published contrast."""
    if not (fit := results.fits.get("mlnmr")):
        return
    if (modifiers := fit.design.model.modifiers) is not None:
        which = f"only {listed(modifiers, 30)}" if modifiers else "none"
        page.text(f"In ML-NMR every covariate is prognostic, and {which} may modify an effect.")
    if studies := listed(fit.design.contrasts):
        lent = "hazard and follow-up" if fit.network.kind.timed else "risk"
        page.text(
            f"ML-NMR models what {studies} published as marginal effects, averaged "
            "over the baseline table.",
            f"Such a ratio depends a little on the trial's baseline {lent}, which it does "
            f"not show. {fit.design.lender} lends that, and the intervals allow for a "
            f"shift with SD {fit.design.model.priors.baseline_shift:g} on the link scale."
            * bool(fit.design.lender),
        )


def _populations(page: Document, results: Results, found: pd.DataFrame) -> None:
    targets, lines = results.problem.targets, []
    for name, target in targets.items():
        values = {**target.population.summaries, **target.moderators}
        values |= {} if target.baseline_risk is None else {"baseline risk": target.baseline_risk}
        given = (f"{key} {x if isinstance(x, str) else f'{x:.4g}'}" for key, x in values.items())
        what = f"the patients of {target.study}" if target.study else ", ".join(given)
        lender = target.baseline not in (None, target.study)
        risk = f", with the baseline risk of {target.baseline}" if lender else ""
        risk += ", with an outside baseline" * bool(target.outside)
        lines.append(f"Target {name}: {what or 'patients like those of the trials'}{risk}.")
    page.bullets(lines)
    if len(other := found[~found.target.isin(["", *targets])]):
        page.warn(
            f"{listed(other.method.map(METHODS))}: some estimates refer to {listed(other.target)}, "
            f"{counted(other.target.nunique(), 'population')} that no target names. A treatment "
            "without individual data can be compared in this way only in its own trial's patients."
        )


def _remarks(page: Document, results: Results) -> None:
    if (remarks := results.tables.get("remarks")) is None:
        return
    for remark, rows in remarks.groupby("remark", sort=False):
        who = listed(
            " in ".join(filter(None, [METHODS.get(method), target]))
            for method, target in zip(rows.method, rows.target, strict=True)
        )
        topics = [topic.replace("_", " ") for topic in rows.topic.unique()]
        missing = [topic.replace(" link", " effect") for topic in topics if topic not in GENERAL]
        what = f"{listed(missing)} left out: " if missing else ""
        page.warn(sentence(f"{who or 'Note'}: {what}{remark}"))
