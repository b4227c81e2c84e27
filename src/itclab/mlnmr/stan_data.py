"""A design as the data of the Stan program."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from itclab.data.integration import Normal, Points
from itclab.mlnmr.design import Design
from itclab.numerics.links import normal_nodes

# As in stan/include/codes.stan.
PATIENTS, POINTS, NORMAL = 1, 2, 3
LINK_CODES = {"logit": 1, "probit": 2, "cloglog": 3}
NORMAL_DF = 1e12  # a t distribution that rounding cannot tell from a normal
NODES, MOST_NODES = 24, 200

NOT_SAMPLING: dict[str, Any] = {"n_free": 0} | {
    name: []
    for name in (
        *("coef_centre", "rotation", "varying_information", "varying_score"),
        *("log_scale_centre", "log_scale_spread"),
    )
}
NOT_SCORING = {"n_given": 0, "given": [], "by_block": 0}


def stan_data(design: Design) -> dict[str, Any]:
    """Return the data of the model, set neither to sample nor to score given draws."""
    n_arms, n_terms, n_coef = design.arms.shape
    matrix = csr_array(design.arms.reshape(-1, n_coef))
    node, node_weight = normal_nodes(min(design.model.integration.points or NODES, MOST_NODES))
    mixture = None if design.model.two_parameter else design.link.mixture
    weights, variances = mixture() if mixture else (np.empty(0), np.empty(0))
    return {
        "link": LINK_CODES[design.link.name],
        "two_parameter": int(design.model.two_parameter),
        "n_coef": n_coef,
        "n_varying": 0,
        "n_scale": 0,
        "scale_of": [],
        "prior_location": design.prior_location,
        "prior_scale": design.prior_scale,
        "prior_df": np.full(n_coef, NORMAL_DF),
        "n_arms": n_arms,
        "n_covariates": n_terms - 1,
        "n_entries": matrix.nnz,
        "design_value": matrix.data,
        "design_column": matrix.indices + 1,
        "design_row_start": matrix.indptr + 1,
        "n_nodes": len(node),
        "node": node,
        "node_weight": node_weight,
        "n_mixture": len(weights),
        "mixture_weight": weights,
        "mixture_variance": variances,
        **_observations(design),
        **NOT_SAMPLING,
        **NOT_SCORING,
    }


def _observations(design: Design) -> dict[str, Any]:
    arms = design.network.arms
    blocks, x, x_weight = [], [], []
    n_rows = n_x = 0
    for number, (arm, rule) in enumerate(zip(arms, design.rules, strict=True), 1):
        match rule:
            case Points():
                kind, values, weights = POINTS, rule.x - design.centre, rule.weights
            case Normal():
                values = np.vstack([rule.mean - design.centre, rule.root.T])
                kind, weights = NORMAL, np.zeros(len(values))
            case None:
                kind, values, weights = PATIENTS, arm.x - design.centre, np.zeros(len(arm.size))
        x.append(values)
        x_weight.append(weights)
        blocks.append(
            [number, kind, n_rows + 1, n_rows + len(arm.size), n_x + 1, n_x + len(values)]
        )
        n_rows, n_x = blocks[-1][3], blocks[-1][5]
    return {
        "n_x": n_x,
        "x": np.vstack(x),
        "x_weight": np.concatenate(x_weight),
        "n_rows": n_rows,
        "events": np.concatenate([arm.response * arm.size for arm in arms]).round().astype(int),
        "row_size": np.concatenate([arm.size for arm in arms]),
        "n_blocks": len(blocks),
        "blocks": blocks,
    }
