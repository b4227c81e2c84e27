"""A design as the data of the Stan program."""

from typing import Any

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import csr_array

from itclab.mlnmr.model.design import Design
from itclab.mlnmr.model.marginal import contrast_data
from itclab.mlnmr.model.sparse import PseudoEvents
from itclab.numerics.links import normal_nodes
from itclab.numerics.scale_priors import NORMAL_DF, Limits
from itclab.outcomes.arm_model import ArmModel, Block

CONTRAST = 5  # as in stan/include/codes.stan
NO_RIDGES: dict[str, Any] = {"n_ridges": 0, "ridge_link": 0} | {
    f"ridge_{name}": [] for name in ("block", "risk", "risk_on_link", "slope_map", "response")
}
NOT_WHITENED: dict[str, Any] = {"whitened": 0, **NO_RIDGES} | {
    name: []
    for name in (
        *("coef_centre", "rotation", "skew", "varying_information", "varying_score"),
        *("scale_median", "scale_spread"),
    )
}


def stan_data(design: Design) -> dict[str, Any]:
    """Return the data of the model, whose parameters are the coefficients and scales themselves."""
    n_arms, n_terms, n_coef = design.arms.shape
    n_fixed, scales = n_coef - len(design.scale_of), design.scales
    matrix = csr_array(np.hstack([design.arms, design.shapes]).reshape(-1, n_coef))
    decorrelator = (design.standardiser * design.prior_scale)[:n_fixed, :n_fixed]
    prior = csr_array(block_diag(decorrelator, np.eye(len(scales))))
    node, node_weight = normal_nodes(design.model.integration.nodes)
    mixture = None if design.model.two_parameter else design.link.mixture
    weights, variances = mixture() if mixture else (np.empty(0), np.empty(0))
    observations = _observations(design)
    first_blocks = (
        np.searchsorted([block[0] for block in observations["blocks"]], range(1, n_arms + 1)) + 1
    )
    contrasts = list(design.contrasts.values())
    return {
        "link": design.link.code or 1,
        "two_parameter": int(design.model.two_parameter),
        "n_coef": n_coef,
        "n_varying": len(design.scale_of),
        "n_scale": len(scales),
        "scale_of": design.scale_of + 1,
        "prior_location": np.append(design.prior_location[:n_fixed], [s.location for s in scales]),
        "prior_scale": np.append(design.prior_scale[:n_fixed], [scale.prior for scale in scales]),
        "prior_df": np.append(design.prior_df[:n_fixed], [s.df or NORMAL_DF for s in scales]),
        "scale_power": [scale.power for scale in scales],
        "scale_floor": Limits.of(scales).floor,
        "scale_width": Limits.of(scales).width,
        "n_prior_entries": prior.nnz,
        "prior_value": prior.data,
        "prior_column": prior.indices + 1,
        "prior_row_start": prior.indptr + 1,
        "n_arms": n_arms,
        "n_covariates": n_terms - 1,
        "arm_offset": design.offsets,
        "n_shapes": design.shapes.shape[1],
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
        **observations,
        "contrast_outcome": design.network.kind.code,
        "lender": design.lending_arm + 1,
        **contrast_data(contrasts, first_blocks, design.lent_follow_up, design.shapes.shape[1]),
        **PseudoEvents.of(design).stan_data(),
        **design.products.stan_data(),
        **NOT_WHITENED,
        "prior_power": 1,
        "n_given": 0,
        "given": [],
    }


def _contrast_block(model: ArmModel) -> Block:
    arm = model.arm
    return Block(
        model.covariates, arm.response, arm.size, constant=np.log(arm.size[0] / (2 * np.pi)) / 2
    )


def _observations(design: Design) -> dict[str, Any]:
    index, blocks, dispersions = [], [], []
    n_rows = n_x = 0
    for number, model in enumerate(design.arm_models, 1):
        marginal = model.arm.study in design.contrasts
        for block in [_contrast_block(model)] if marginal else model.outcome.blocks(model):
            rows = n_rows + 1, n_rows + len(block.size)
            x = n_x + 1, n_x + len(block.covariates.x)
            code = CONTRAST if marginal else model.outcome.code
            codes = code, block.covariates.integration, block.detail
            index.append([number, *codes, *rows, *x])
            blocks.append(block)
            dispersions.append(model.dispersion)
            n_rows, n_x = rows[1], x[1]
    hazards = np.zeros((2, n_rows if design.shapes.shape[1] else 0, design.shapes.shape[1]))
    for block, (*_, first, last, _, _) in zip(blocks, index, strict=True):
        if block.hazards is not None:
            hazards[:, first - 1 : last, : block.hazards.shape[2]] = block.hazards
    totals = np.concatenate([block.total for block in blocks])
    return {
        "n_x": n_x,
        "x": np.vstack([block.covariates.x for block in blocks]),
        "x_weight": np.concatenate([block.covariates.weights for block in blocks]),
        "n_rows": n_rows,
        "row_total": totals,
        "row_events": np.clip(totals, 0, 1e9).astype(int),
        "row_size": np.concatenate([block.size for block in blocks]),
        "survived": hazards[0],
        "final": hazards[1],
        "log_constant": float(sum(block.constant for block in blocks)),
        "n_blocks": len(blocks),
        "blocks": index,
        "dispersion": dispersions,
    }
