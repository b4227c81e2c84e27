"""Fresh networks from the modifier check's four designs, and the product's fit to them."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
import yaml

from itclab.data.network import Network
from itclab.mlnmr.fit import Fit, fit_mlnmr
from itclab.mlnmr.settings import Sampler
from itclab.resources import REPOSITORY
from scripts.modifier_check.networks import COVARIATES, simulate_network
from scripts.modifier_check.replicate import specify
from scripts.modifier_check.settings import AnalysisFactors, DataFactors, Design

STUDY = yaml.safe_load((REPOSITORY / "config" / "modifier_check.yaml").read_text())
DESIGN = Design(**STUDY["design"])


def fresh_networks(
    each: int, rng: np.random.Generator, scale: int = 1
) -> Iterator[tuple[DataFactors, pd.DataFrame, pd.DataFrame]]:
    """Yield so many networks of each size and spread, with drift and heterogeneity at random."""
    sizes = ("individual_arm_size", "aggregate_arm_size")
    design = DESIGN.model_copy(update={size: scale * getattr(DESIGN, size) for size in sizes})
    levels = STUDY["arms"]["registered"]["data"]
    for studies, spread, _ in product(levels["studies"], levels["spread"], range(each)):
        drawn = {name: rng.choice(levels[name]) for name in ("drift", "heterogeneity")}
        factors = DataFactors(studies=studies, spread=spread, **drawn)
        yield factors, *simulate_network(design, factors, rng)


def product_fit(ipd: pd.DataFrame, agd: pd.DataFrame, model: str, seed: int) -> Fit:
    """Go from the tables to the draws exactly as the study does."""
    network = Network("binary", ipd=ipd, agd=agd, covariates=dict.fromkeys(COVARIATES, "normal"))
    settings = specify(model, DESIGN, AnalysisFactors(prior_sd=2.5))
    return fit_mlnmr(network, settings, Sampler(draws=DESIGN.draws, engine="cmdstan"), seed=seed)


def effects(fit: Fit) -> np.ndarray:
    """Return chains by draws by the treatment and regression coefficients."""
    return fit.chains[..., fit.design.roles != "intercept"]
