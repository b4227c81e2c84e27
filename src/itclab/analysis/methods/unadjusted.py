"""Bucher's comparison and the network meta-analysis of contrasts, which use no covariates."""

from math import perm

import pandas as pd

from itclab.analysis.methods.base import Method
from itclab.analysis.methods.recording import both_models, bridge_effects, check_anchor
from itclab.analysis.results import Progress, Results
from itclab.errors import InputError
from itclab.methods.anchored import bucher
from itclab.methods.bridge import fit_bridge

TOO_FAR = "treatments that share neither a trial nor a comparator are not compared"


class Bucher(Method):
    """Bucher's indirect comparison."""

    name, adjusted = "bucher", False

    def run(self, results: Results, progress: Progress) -> None:
        """Compare treatments directly, or through one common comparator."""
        progress(f"Running {self.name}")
        network, settings = results.problem.network, results.problem.settings

        def under(model: str) -> pd.DataFrame:
            return bucher(
                network,
                settings.link,
                settings.level,
                treatment_effects=model,
                anchor=settings.anchor,
            )

        with results.estimating(self.name, "", "marginal") as found:
            found.append(both_models(results, under, self.name, "", "marginal"))
            if found[0].empty:
                raise InputError("no trial compares two treatments")
            check_anchor(results, found[0], self.name, "")
            if len(found[0]) < perm(len(network.treatments), 2):
                results.remark(self.name, "", "comparisons", TOO_FAR)


class ContrastNma(Method):
    """Frequentist network meta-analysis, in which shared components can bridge a gap."""

    name, adjusted = "bridge", False

    def run(self, results: Results, progress: Progress) -> None:
        """Pool every study's contrasts."""
        progress(f"Running {self.name}")
        network, settings = results.problem.network, results.problem.settings
        with results.estimating(self.name, "", "marginal") as found:
            if not network.anchored and any(len(network.arms_of(s)) < 2 for s in network.studies):
                raise InputError("a study with one arm has no contrast to pool")
            bridge = fit_bridge(network, results.treatment_effects, link=settings.link)
            found.append(bridge_effects(results, bridge, self.name, "", "marginal"))
