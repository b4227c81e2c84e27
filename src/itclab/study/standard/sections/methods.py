"""The methods and the performance measures."""

from typing import Any

from itclab.markdown import escape
from itclab.study.standard.record import Record
from itclab.study.standard.sections.prose import counted, join, listed, setting

DESCRIPTIONS = {
    "bucher": "the indirect comparison of @bucher1997, which does not adjust for covariates",
    "maic": "matching-adjusted indirect comparison [@signorovitch2010], which weights the "
    "patients with individual data to resemble the target",
    "stc": "simulated treatment comparison, a regression on the individual data",
    "mlnmr": "multilevel network meta-regression [@phillippo2020], a Bayesian model of patients "
    "that is integrated over the covariates of each aggregate arm",
    "nma": "Bayesian network meta-analysis, which does not adjust for covariates",
    "bridge": "frequentist network meta-analysis of the trials' contrasts [@rucker2020]",
}
_STC = {
    "marginal": "Its predictions are averaged over the target's covariates, which is "
    "G-computation and gives a marginal effect [@remiroazocar2022].",
    "conditional": "It is read at the target's covariate means, which gives a conditional effect "
    "[@phillippo2016].",
}
_MOMENTS = {"mean": "mean", "sd": "SD"}


def methods(record: Record) -> str:
    """Describe each method from its settings."""
    items = []
    for name in record.methods:
        arms = list(dict.fromkeys(d.arm for d in record.designs if name in d.methods))
        sentences = _describe(record.config["methods"][name], record.reader.provenance["scale"])
        if len(arms) < len(record.arms):
            where = listed(map(escape, arms)) if len(arms) < 4 else counted(len(arms), "arm")
            sentences.append(f"It is run only in {where}.")
        items.append(f"- **{escape(name)}** is {' '.join(sentences)}")
    return join(
        "The methods of a scenario analyse the same simulated trials. Each sees only what an "
        "analyst would hold, and any setting that is not named here has its default.",
        "\n".join(items),
    )


def _describe(settings: dict[str, Any], scale: str) -> list[str]:
    options = {key: value for key, value in settings.items() if value is not None}
    method, function, command = (options.pop(k, None) for k in ("method", "function", "command"))
    for key in ("replicates_per_job", "inputs", "programs"):  # the workflow's, not the method's
        options.pop(key, None)
    if method:
        sentences = [f"{DESCRIPTIONS.get(method, f'the method {escape(method)}')}."]
    elif function:
        sentences = [f"the study's own function, {escape(function)}."]
    else:
        sentences = [f"the study's own command, “{escape(' '.join(map(str, command)))}”."]
    if method == "stc" and isinstance(stc := options.get("stc", {}), dict):
        if sentence := _STC.get(stc.get("estimand", "")):
            del options["stc"]
        sentences.append(sentence or (_STC["marginal"] if not stc else ""))
    if method and isinstance(options.get("match"), dict):
        sentences.append(f"It matches {escape(_matched(options.pop('match')))}.")
    if method and isinstance(options.get("modifiers"), list) and options["modifiers"]:
        sentences.append(f"It lets {escape(listed(options.pop('modifiers')))} modify the effect.")
    cap = options.pop("replicates", None)
    if (cap := cap.get(scale) if isinstance(cap, dict) else cap) is not None:
        sentences.append(f"It is run on at most {counted(cap, 'replicate')} of a scenario.")
    if options:
        given = "; ".join(f"{key}: {setting(value)}" for key, value in options.items())
        sentences.append(f"It is set to {escape(given)}.")
    return sentences


def _matched(match: dict[str, Any]) -> str:
    covariates: dict[str, list[str]] = {}
    for name, moments in match.items():
        each = moments if isinstance(moments, list) else [moments]
        covariates.setdefault(listed([_MOMENTS.get(m, m) for m in each] or ["nothing"]), []).append(
            name
        )
    return "; ".join(f"the {moments} of {listed(names)}" for moments, names in covariates.items())


def measures(record: Record) -> str:
    """Define the measures."""
    levels = listed(dict.fromkeys(f"{100 * record.nominal(m):g}%" for m in record.methods), "or")
    return join(
        "We follow @morris2019. A *cell* is one method in one scenario. *Bias* is the mean "
        "estimate less the true value, the *empirical SE* is the SD of the estimates, the "
        "*standardised bias* is their ratio, and *RMSE* is the root mean squared error. "
        f"*Coverage* is how often the {levels} interval holds the true value; *bias-eliminated "
        "coverage* is how often it holds the mean estimate, and so shows whether bias or a wrong "
        "width is to blame. The *error of the SE* is the percentage by which the root mean square "
        "of a method's own SEs exceeds its empirical SE. *Relative precision* is the percentage "
        "gain in precision over the scenario's first method, on the replicates that both "
        "answered. *Power* is how often the interval excludes no effect; where the true value is "
        "zero, it is the type I error.",
        "A method *declines* a replicate when it gives no finite estimate and interval. Declines "
        "are counted, and the other measures describe only the answers. Each measure's Monte "
        "Carlo standard error (MCSE) is in `tables/performance.csv`.",
    )
