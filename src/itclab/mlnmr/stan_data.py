"""A design as the data of the Stan program."""

from typing import Any

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import csr_array

from itclab.mlnmr.blocks import FAMILY_CODES, blocks_of
from itclab.mlnmr.design import NORMAL_DF, Design
from itclab.mlnmr.sparse import PseudoEvents
from itclab.numerics.links import normal_nodes

LINK_CODES = {"logit": 1, "probit": 2, "cloglog": 3}

NO_RIDGES: dict[str, Any] = {"n_ridges": 0, "ridge_link": 0} | {
    f"ridge_{name}": [] for name in ("block", "risk", "risk_on_link", "slope_map", "response")
}
NOT_SAMPLING: dict[str, Any] = {"n_free": 0} | {
    name: []
    for name in (
        *("coef_centre", "rotation", "varying_information", "varying_score"),
        *("scale_median", "scale_spread", "skew"),
    )
}
NOT_SAMPLING |= NO_RIDGES
NOT_SCORING = {"n_given": 0, "given": []}


def stan_data(design: Design) -> dict[str, Any]:
    """Return the data of the model, set neither to sample nor to score given draws."""
    n_arms, n_terms, n_coef = design.arms.shape
    n_fixed, scales = n_coef - len(design.scale_of), design.scales
    matrix = csr_array(np.hstack([design.arms, design.log_weights]).reshape(-1, n_coef))
    decorrelator = (design.standardiser * design.prior_scale)[:n_fixed, :n_fixed]
    prior = csr_array(block_diag(decorrelator, np.eye(len(scales))))
    node, node_weight = normal_nodes(design.model.integration.nodes)
    mixture = None if design.model.two_parameter else design.link.mixture
    weights, variances = mixture() if mixture else (np.empty(0), np.empty(0))
    return {
        "link": LINK_CODES.get(design.link.name, 1),
        "two_parameter": int(design.model.two_parameter),
        "n_coef": n_coef,
        "n_varying": len(design.scale_of),
        "n_scale": len(scales),
        "scale_of": design.scale_of + 1,
        "prior_location": np.append(design.prior_location[:n_fixed], np.zeros(len(scales))),
        "prior_scale": np.append(design.prior_scale[:n_fixed], [scale.prior for scale in scales]),
        "prior_df": np.append(design.prior_df[:n_fixed], [s.df or NORMAL_DF for s in scales]),
        "n_prior_entries": prior.nnz,
        "prior_value": prior.data,
        "prior_column": prior.indices + 1,
        "prior_row_start": prior.indptr + 1,
        "n_arms": n_arms,
        "n_covariates": n_terms - 1,
        "n_basis": design.log_weights.shape[1],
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
        **PseudoEvents.of(design).stan_data(),
        **NOT_SAMPLING,
        **NOT_SCORING,
    }


def _observations(design: Design) -> dict[str, Any]:
    index, blocks = [], []
    n_rows = n_x = 0
    for number, (arm, rule) in enumerate(zip(design.network.arms, design.rules, strict=True), 1):
        for block in blocks_of(design, arm, rule):
            rows = n_rows + 1, n_rows + len(block.size)
            x = n_x + 1, n_x + len(block.covariates.x)
            codes = FAMILY_CODES[block.family], block.covariates.integration, block.detail
            index.append([number, *codes, *rows, *x])
            blocks.append(block)
            n_rows, n_x = rows[1], x[1]
    hazards: Any = [], []
    if n_basis := design.log_weights.shape[1]:
        hazards = np.hstack([b.hazards or np.zeros((2, len(b.size), n_basis)) for b in blocks])
    return {
        "n_x": n_x,
        "x": np.vstack([block.covariates.x for block in blocks]),
        "x_weight": np.concatenate([block.covariates.weights for block in blocks]),
        "n_rows": n_rows,
        "row_total": np.concatenate([block.total for block in blocks]),
        "row_size": np.concatenate([block.size for block in blocks]),
        "survived": hazards[0],
        "final": hazards[1],
        "log_constant": float(sum(block.constant for block in blocks)),
        "n_blocks": len(blocks),
        "blocks": index,
        "dispersion": [float(block.dispersion) for block in blocks],
    }
