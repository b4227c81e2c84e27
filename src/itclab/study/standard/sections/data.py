"""How the trials were simulated, and what the methods aim at."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from itclab.markdown import escape
from itclab.outcomes import OUTCOMES
from itclab.simulation.catalogue import MARGIN_FACTS, OUTCOME_FACTS
from itclab.simulation.settings import Censoring, Simulate
from itclab.study.standard.record import Design, Record, scale_of
from itclab.study.standard.sections.prose import counted, join, listed, setting, span, table

_HELD = {"ipd": "patients", "agd": "arms' summaries", "contrasts": "contrasts"}
_MOST_LISTED = 5
_MOST_TRUTHS = 12
_MOST_CHANGES = 6
# The key of each setting that only some outcomes use, or that is usually left alone.
_OPTIONAL = {
    "residual_sd": "Residual SD",
    "dispersion": "Dispersion of counts",
    "exposure": "Time at risk",
    "predictor_scale": "Scale of the predictor, s",
    "heterogeneity": "SD of effects between trials",
}
# Other outcomes have no such facts, rather than the defaults.
_OF_TIMES = (("Weibull shape", ""), ("Censoring", ""))

type Facts = dict[tuple[str, str], str]


def data(record: Record) -> str:
    """Give the model, the settings and trials of one arm, and each arm's factors and changes."""
    plain = (name for name in record.arms if not record.config["arms"][name].get("simulate"))
    base = next(plain, next(iter(record.arms)))
    designs = _of_arm(record, base)
    where = f" in the {escape(base)} arm" if len(record.arms) > 1 else ""
    model, trials = _across(designs, _model), _across(designs, _trials)
    columns = dict.fromkeys(column for _, column in trials)
    rows = [
        {"Trial": name, **{column: trials.get((name, column), "") for column in columns}}
        for name in dict.fromkeys(name for name, _ in trials)
    ]
    return join(
        _equation(record),
        f"@tbl-model gives the model's settings{where}, @tbl-trials the trials, and @tbl-arms the "
        "factors, of which every combination is a scenario.",
        table(
            [{"Setting": name, "Value": value} for (name, _), value in model.items()],
            f"The model{where}. A factor that sets a value is in brackets, and a setting that is "
            "not shown has its default.",
            "model",
        ),
        table(rows, f"The trials{where}.", "trials"),
        _arms(record, designs),
    )


def _of_arm(record: Record, arm: str) -> list[Design]:
    return [design for design in record.designs if design.arm == arm]


def _equation(record: Record) -> str:
    simulations = [design.simulate for design in record.designs]
    scaled = any(each.predictor_scale != 1 for each in simulations)
    varying = any(
        s.heterogeneity or any(t.heterogeneity for t in s.trials.values()) for s in simulations
    )
    terms = r"\mu + x^\top \beta + \delta_k + x^\top \gamma_k" + " + u" * varying
    outcomes = []
    for each in simulations:
        if OUTCOME_FACTS[each.outcome].timed:
            outcomes.append(
                f"A {each.outcome} time $t$ has the cumulative hazard $e^\\eta t^a$, where $a$ is "
                "the Weibull shape."
            )
            if each.hazard.cured:
                outcomes.append("Where some patients are cured, that hazard levels off.")
        elif each.level_names:
            link = OUTCOMES[each.outcome].link(each.link).name
            outcomes.append(
                f"A level of an {each.outcome} outcome is reached with the probability that "
                f"$\\eta$, less its cut, gives by the {link} link. A marginal effect is that on "
                "the first level."
            )
        else:
            link = OUTCOMES[each.outcome].link(each.link).name
            outcomes.append(
                f"A {each.outcome} outcome's mean follows from $\\eta$ by the {link} link."
            )
    return join(
        "A patient with covariates $x$ on treatment $k$ has the linear predictor",
        f"$$\\eta = s\\,({terms}),$$" if scaled else f"$$\\eta = {terms},$$",
        r"where $\mu$ is the intercept, $\beta$ holds the prognostic effects, $\delta_k$ is the "
        r"treatment's effect at covariates of zero, and $\gamma_k$ holds its modifiers. "
        + "The normal deviate $u$ makes effects differ between trials. " * varying
        + " ".join(dict.fromkeys(outcomes))
        + " Each trial draws its patients' covariates from its own population, through a Gaussian "
        "copula.",
    )


def _each(simulate: Simulate, values: list[Any]) -> str:
    """Print a value for each covariate, naming together those that share one."""
    names: dict[str, list[str]] = {}
    for name, value in zip(simulate.covariates, values, strict=True):
        names.setdefault(setting(value), []).append(name)
    if len(names) < 2:
        return next(iter(names), "")
    return "; ".join(f"{', '.join(own)}: {value}" for value, own in names.items() if value != "0")


def _censoring(censoring: Censoring) -> str:
    parts = [f"exponential, at rate {setting(censoring.rate)}"] if censoring.rate else []
    parts += [f"at time {setting(censoring.end)}"] if censoring.end else []
    return ", and ".join(parts) or "none"


def _model(simulate: Simulate) -> Facts:
    written = simulate.model_dump(mode="json")
    facts = {"Outcome": simulate.outcome + (f" ({simulate.link})" if simulate.link else "")}
    if simulate.covariates:
        margins = list(simulate.covariates.values())
        named = f"{', '.join(simulate.covariates)}: " if len(set(margins)) == 1 else ""
        facts["Covariates"] = named + _each(simulate, margins)
        facts["Correlation"] = setting(simulate.correlation)
        facts["Prognostic effects"] = _each(simulate, simulate.each(simulate.prognostic))
    facts["Intercept"] = setting(simulate.intercept)
    for name, treatment in simulate.treatments.items():
        facts[f"Effect of {name}"] = setting(treatment.effect)
        if any(modifiers := simulate.each(treatment.modifiers)):
            facts[f"Modifiers of {name}"] = _each(simulate, modifiers)
        if treatment.class_:
            facts[f"Class of {name}"] = treatment.class_
    for key, label in _OPTIONAL.items():
        if written[key] != Simulate.model_fields[key].default:
            facts[label] = setting(written[key])
    if simulate.level_names:
        facts["Cuts of the levels"] = setting(simulate.levels)
    if OUTCOME_FACTS[simulate.outcome].timed:
        facts["Weibull shape"] = setting(simulate.hazard.shape)
        facts["Censoring"] = _censoring(simulate.censoring)
        if simulate.hazard.cured:
            facts["Share cured"] = setting(simulate.hazard.cured)
    return {(name, ""): value for name, value in facts.items()}


def _trials(simulate: Simulate) -> Facts:
    facts: Facts = {}
    for name, trial in simulate.trials.items():
        sds = [
            "set by the mean" if MARGIN_FACTS[margin].binary else sd
            for margin, sd in zip(
                simulate.covariates.values(), simulate.each(trial.sds), strict=True
            )
        ]
        own = {
            "Analyst holds": _HELD[trial.data],
            "Patients": setting(trial.n),
            "Allocation": f"{':'.join(trial.allocation)} = "
            + ":".join(map(setting, trial.allocation.values())),
            "Means": _each(simulate, simulate.each(trial.means)),
            "SDs": _each(simulate, sds),
            "Copies": setting(trial.copies) if trial.copies != 1 else "",
            "Added intercept": setting(trial.intercept) if trial.intercept else "",
            "Heterogeneity": "" if trial.heterogeneity is None else setting(trial.heterogeneity),
            "Censoring": _censoring(trial.censoring) if trial.censoring else "",
            "Omits": ", ".join(trial.omits) * bool(simulate.level_names),
            "Reports": "" if trial.reports == ("mean", "sd") else ", ".join(trial.reports),
        }
        facts |= {(name, column): value for column, value in own.items() if value}
    return facts


def _across(designs: list[Design], describe: Callable[[Simulate], Facts]) -> Facts:
    """Give each fact's value in an arm, or its values and the factor that chooses among them."""
    each = [describe(design.simulate) for design in designs]
    facts = {}
    for key in dict.fromkeys(key for own in each for key in own):
        values = [own.get(key, "default") for own in each]
        if key in _OF_TIMES and len(known := {own[key] for own in each if key in own}) == 1:
            values = list(known)
        if len(distinct := list(dict.fromkeys(values))) == 1:
            facts[key] = values[0]
            continue
        setters = [
            factor
            for factor in designs[0].levels
            if len({(d.levels[factor], value) for d, value in zip(designs, values, strict=True)})
            == len({d.levels[factor] for d in designs})
        ]
        joint = " / " if any("," in value for value in distinct) else ", "
        shown = joint.join(distinct) if len(distinct) <= _MOST_LISTED else "varies"
        facts[key] = f"{shown} [{setters[0] if setters else 'several factors'}]"
    return facts


def _changes(base: list[Design], designs: list[Design]) -> Iterator[str]:
    """Say how an arm's settings differ from those in the tables."""
    for describe in (_model, _trials):
        before, after = _across(base, describe), _across(designs, describe)
        for key, value in after.items():
            if before.get(key) != value:
                yield f"{', '.join(filter(None, key))}: {value}"
        for name in dict.fromkeys(name for name, _ in before if name not in {n for n, _ in after}):
            yield f"{name}: {'default' if describe is _model else 'left out'}"


def _arms(record: Record, base: list[Design]) -> str:
    levels = {}
    for arm in record.arms:
        frame = pd.DataFrame([design.levels for design in _of_arm(record, arm)])
        levels[arm] = {name: ", ".join(column.unique()) for name, column in frame.items()}
    first = next(iter(levels.values()))
    if len(levels) == 1:
        rows = [{"Factor": name, "Levels": own} for name, own in first.items()]
        ((arm, size),) = record.arms.items()
        caption = (
            f"The factors: {counted(len(base), 'scenario')} of "
            f"{counted(size['replicates'], 'replicate')}. "
            + escape(record.config["arms"][arm].get("description") or "")
        )
        return table(rows or [{"Factor": "none", "Levels": ""}], caption, "arms")
    # A factor that most arms share is spelt out once, in the caption.
    usual = {
        name: own
        for name, own in first.items()
        if sum(each.get(name) == own for each in levels.values()) > max(len(levels) / 2, 3)
    }
    rows = []
    for arm, size in record.arms.items():
        designs = _of_arm(record, arm)
        changes = list(_changes(base, designs))
        if len(changes) > _MOST_CHANGES:
            changes[_MOST_CHANGES:] = [f"{len(changes) - _MOST_CHANGES} more changes"]
        rows.append(
            {
                "Arm": arm + " (extension)" * size["extension"],
                "Design": record.config["arms"][arm].get("description")
                or "; ".join(changes)
                or "As above",
                "Factors": "; ".join(
                    name if usual.get(name) == own else f"{name}: {own}"
                    for name, own in levels[arm].items()
                ),
                "Scenarios": len(designs),
                "Replicates": size["replicates"],
            }
        )
    shared = "".join(f" Unless listed, {escape(n)} is {escape(own)}." for n, own in usual.items())
    return table(rows, f"The arms. `provenance.json` has every setting.{shared}", "arms")


def estimands(record: Record) -> str:
    """Say what is estimated, and give the true values."""
    truths = [record.reader.value("truth", arm=d.arm, **d.levels) for d in record.designs]
    frame = pd.DataFrame(
        {
            "Scenario": map(record.describe, range(len(truths))),
            "Arm": [design.arm for design in record.designs],
            "Estimand": [_estimand(design) for design in record.designs],
            "Scale": [scale_of(design) for design in record.designs],
            "True value": truths,
        }
    )
    aims, scales = frame.Estimand.unique(), listed(frame.Scale.unique(), "or")
    text = (
        f"The estimand is the {escape(aims[0])}, as a {scales}."
        if len(aims) == 1
        else f"The estimand depends on the scenario, and is a {scales}."
    )
    meanings = {
        "marginal": " A marginal effect compares outcomes averaged over the population.",
        "conditional": " A conditional effect is that for a patient at the population's means.",
    }
    text += "".join(meanings[k] for k in dict.fromkeys(d.estimand.kind for d in record.designs))
    text += " True values are computed from the model, for the population as designed."
    if len(aims) == 1 and " to " not in (value := span(truths)):
        return f"{text} The true value is {value} in every scenario."
    if len(frame) <= _MOST_TRUTHS:
        frame = frame.drop(columns="Arm")
    else:
        by = ["Arm"] * (len(record.arms) <= _MOST_LISTED) + ["Estimand", "Scale"]
        groups = frame.groupby(by, sort=False)["True value"]
        frame = groups.agg(**{"Scenarios": "size", "True values": span}).reset_index()
    frame = frame.drop(columns=["Estimand"] * (len(aims) == 1))
    return join(f"{text} They are in @tbl-truth.", table(frame, "True values.", "truth"))


def _estimand(design: Design) -> str:
    aim = design.estimand
    where = f" in the population of {aim.target}" if aim.target else ""
    return f"{aim.kind} effect of {aim.treatment} against {aim.comparator}{where}"
