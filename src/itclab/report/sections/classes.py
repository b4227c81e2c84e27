"""What class effects assume, and each class's effect."""

from itclab.analysis.results import Results
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.model.classes import class_members
from itclab.mlnmr.model.terms import modifier_columns
from itclab.report.document import Document
from itclab.report.wording import METHODS, intervals, listed, named, scale_of, with_interval

ASSUMED = {
    "common": "The treatments of a class are taken to have one effect. Any difference between them "
    "is set to zero, not estimated, and they share their ranks.",
    "exchangeable": "The effects of a class's treatments are taken to be drawn from one normal "
    "distribution. Each is pulled towards its class's mean, the more so the less its own trials "
    "tell.",
}
SDS = {
    "shared": "One SD within classes serves them all.",
    "separate": "Each class has its own SD.",
}


def add(page: Document, results: Results) -> None:
    """Describe the class model as fitted, and tabulate the classes against the reference's."""
    settings = results.problem.settings
    if not (settings.class_effects and results.fits):
        return
    page.heading("Class effects")
    members = class_members(results.problem.network)
    alone = [own[0] for own in members.values() if len(own) == 1]
    others = [METHODS[method] for method in settings.methods if method not in ("nma", "mlnmr")]
    page.text(
        ASSUMED[settings.class_effects],
        SDS[settings.priors.class_sds] * (settings.class_effects == "exchangeable"),
        f"A treatment alone in its class keeps its own effect: {listed(alone)}." * bool(alone),
        _where(results.fits.get("mlnmr")),
        f"The classes play no part in {listed(others)}." * bool(others),
    )
    page.bullets(f"{name}: {listed(own, 12)}." for name, own in members.items() if own[1:])
    if (table := results.tables.get("class_effects")) is None:
        return
    scale = scale_of(results)
    page.table(
        named(table).assign(shown=intervals(table, scale.ratio)),
        f"Each class against the class {table.comparator_class.iloc[0]}."
        + " The SD within a class is a posterior median, on the link scale."
        * table.class_sd.notna().any().item(),
        "tables/class_effects.csv",
        columns={"method": "Model", "population": "Population", "class": "Class"}
        | {"treatments": "Treatments", "shown": with_interval(results, scale.name)}
        | {"class_sd": "SD within", "note": "Note"},
    )


def _where(fit: Fit | None) -> str:
    """Say at which covariates ML-NMR ties a class's effects, if it does not at all of them."""
    if not fit or not modifier_columns(fit.network, model := fit.design.model).any():
        return ""
    if model.interactions == "class" and not model.free:
        return ""
    at = "covariates of zero" if model.priors.intercept_at == "zero" else "the mean covariates"
    return (
        f"In ML-NMR this holds at {at} of the whole network. Elsewhere a class's treatments also "
        "differ by their own interactions."
    )
