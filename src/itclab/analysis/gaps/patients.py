"""The patients who are analysed, once ``missing`` and ``include`` have had their say."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from itclab.analysis import inputs
from itclab.analysis.settings import Analysis
from itclab.data.baseline.levels import with_levels
from itclab.data.covariates.base import Covariate
from itclab.data.eligibility import EXCLUDED, included
from itclab.data.margins import MARGINS
from itclab.errors import InputError
from itclab.methods.imputation.patients import gap_counts, gaps_in, impute


@dataclass(frozen=True)
class Patients:
    """A table of patients and the counts of those `excluded`: once, or for each imputation.

    `kinds` are the covariates, and `dropped` and `imputed` are as in a `Problem`.
    """

    kinds: Mapping[str, str | Covariate]
    tables: list[pd.DataFrame] = field(default_factory=list)
    excluded: list[pd.DataFrame] = field(default_factory=lambda: [pd.DataFrame(columns=EXCLUDED)])
    dropped: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=inputs.DROPPED))
    imputed: pd.DataFrame = field(default_factory=pd.DataFrame)


def chosen_patients(
    settings: Analysis, ipd: pd.DataFrame | None, setting_faults: list[str], data_faults: list[str]
) -> Patients:
    """Deal with the gaps and the entry criteria. It raises only if imputation is refused."""
    if ipd is None or not {"study", "treatment"} <= set(ipd):
        return Patients(settings.covariates)
    gaps, dropped = inputs.incomplete_patients(settings, ipd), pd.DataFrame(columns=inputs.DROPPED)
    if len(gaps) and settings.missing == "impute":
        return _imputed(settings, ipd)
    if len(gaps) and settings.missing == "drop":
        ipd, dropped = inputs.drop_patients(ipd, gaps, data_faults)
    elif len(gaps):
        setting_faults.append(
            f"missing: patients lack a covariate in {len(gaps):,} of the rows; fill them in, "
            "impute them with missing: impute, or leave them out with missing: drop"
        )
    excluded = pd.DataFrame(columns=EXCLUDED)
    try:
        ipd, excluded = included(ipd, settings.include) if settings.include else (ipd, excluded)
    except InputError as error:
        data_faults += error.problems
    return Patients(settings.covariates, [ipd], [excluded], dropped)


def _imputed(settings: Analysis, ipd: pd.DataFrame) -> Patients:
    # A criterion on an incomplete column waits, or only eligible values could be imputed.
    gaps = gaps_in(ipd, settings.include).any()
    late = {name: rule for name, rule in settings.include.items() if gaps.get(name)}
    early = {name: rule for name, rule in settings.include.items() if name not in late}
    ipd, before = included(ipd, early)
    tables, covariates = [ipd], settings.covariates
    if gaps_in(ipd, covariates).any(axis=None):
        count, seed = settings.imputations, settings.seed
        tables = impute(
            ipd,
            settings.outcome,
            covariates,
            count,
            seed=seed,
            declared=settings,
            levels=settings.levels,
        )
    counts = gap_counts(ipd, covariates)
    if not late:
        return Patients(covariates, tables, [before] * len(tables), imputed=counts)
    kept, after = zip(*(included(table, late) for table in tables), strict=True)
    excluded = [pd.concat([before, own], ignore_index=True) if early else own for own in after]
    # A rare level may be left in some imputations only.
    margins = {name: MARGINS[margin] for name, margin in covariates.items()}
    everyone = pd.concat([table.filter(list(covariates)) for table in kept])
    kinds = with_levels(margins, everyone, [], settings.distinct_labels, [])
    return Patients(kinds, list(kept), excluded, imputed=counts)
