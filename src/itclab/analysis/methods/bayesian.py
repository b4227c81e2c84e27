"""Network meta-analysis and ML-NMR: one Stan model, without and with the covariates."""

from itclab.analysis.bayesian import run_mlnmr, run_nma
from itclab.analysis.methods.base import Method
from itclab.analysis.results import Progress, Results
from itclab.data.network import Network
from itclab.errors import refuse
from itclab.mlnmr.model.design import model_problems, trials_used
from itclab.mlnmr.settings import Model


class Nma(Method):
    """Bayesian network meta-analysis, which ignores the covariates."""

    name, adjusted, bayesian = "nma", False, True

    def run(self, results: Results, progress: Progress) -> None:
        """Fit the network, and give one set of effects."""
        progress(f"Running {self.name}")
        run_nma(results, progress)

    def can_estimate(self, results: Results) -> bool:
        """Check the model against the data, without sampling."""
        model = results.problem.settings.model.model_copy(update={"interactions": "independent"})
        return _can_fit(results, self.name, results.problem.network.unadjusted(), model)


class Mlnmr(Method):
    """Multilevel network meta-regression."""

    name, adjusted, bayesian = "mlnmr", True, True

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
