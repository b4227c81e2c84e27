"""Network meta-analysis and ML-NMR: one Stan model, without and with the covariates."""

from typing import Any

from itclab.analysis.bayesian import fit_model, link_effects, run_mlnmr, run_nma
from itclab.analysis.methods.base import TERM_KEYS, Method, Question, row_of
from itclab.analysis.problem import Problem
from itclab.analysis.regression import fit_in, nma_of
from itclab.analysis.results import Progress, Results
from itclab.data.network import Network
from itclab.errors import FitError, refuse
from itclab.mlnmr.model.design import model_problems, trials_used
from itclab.mlnmr.settings import Model


class Bayesian(Method):
    """A method that samples the Stan program."""

    bayesian = True

    def answer(self, problem: Problem, question: Question) -> dict[str, Any]:
        """Fit the chosen model alone, and return one effect and the ``sampler`` that drew it."""
        fit = fit_model(Results(problem), self.name, problem.settings.model)
        if fit.diagnostics.status == "failed":
            raise FitError(f"the sampler failed its checks: {', '.join(fit.diagnostics.problems)}")
        fit = fit_in(fit, problem.targets.get(question.target))
        target = problem.targets[question.target] if self.adjusted else None
        marginal = self.adjusted and question.kind == "marginal"
        effects = link_effects(fit, target, marginal, question.comparator, problem.settings.level)
        return row_of(effects, question) | {"sampler": fit.diagnostics.sampler}


class Nma(Bayesian):
    """Bayesian network meta-analysis, which ignores the covariates."""

    name, adjusted = "nma", False
    terms = TERM_KEYS

    def run(self, results: Results, progress: Progress) -> None:
        """Fit the network, and give one set of effects or, with moderators, one for each target."""
        progress(f"Running {self.name}")
        run_nma(results, progress)

    def can_estimate(self, results: Results) -> bool:
        """Check the model against the data, without sampling."""
        settings, network = results.problem.settings, results.problem.network
        return _can_fit(results, self.name, *nma_of(settings, network, settings.model))


class Mlnmr(Bayesian):
    """Multilevel network meta-regression."""

    name, adjusted = "mlnmr", True
    terms = ("class_effects",)

    def run(self, results: Results, progress: Progress) -> None:
        """Fit the network once, and give its effects in every target."""
        progress(f"Running {self.name}")
        run_mlnmr(results, progress)

    def can_estimate(self, results: Results) -> bool:
        """Check the model against the data, without sampling."""
        return _can_fit(results, self.name, results.problem.network, results.problem.settings.model)


def _can_fit(results: Results, method: str, network: Network, model: Model) -> bool:
    with results.attempting(method, "", "model"):
        refuse(list(model_problems(network, model)))
        trials_used(network, model)
        return True
    return False
