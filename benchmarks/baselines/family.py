"""The plain fit of any model. It borrows the product's design and points, so is as accurate."""

from typing import Any

import numpy as np

from benchmarks.baselines.compile import baseline_program
from benchmarks.timing import least_bulk_ess, timed
from itclab.data.arms import PatientArm
from itclab.data.integration import Integration, Normal, Points, Rule, integration_rule
from itclab.mlnmr.model.design import Design
from itclab.numerics.links import normal_nodes

EFFECTS = ("treatment", "prognostic", "interaction")


def plain_ess_per_second(design: Design, iterations: int, seed: int) -> float:
    """Run one chain of Stan's default sampler, with as many warm-up iterations as draws.

    A short warm-up is wasteful, so it is charged no more gradients than the draws took.
    """
    program, data = baseline_program("family"), _data(design)
    settings = {"iter_warmup": iterations, "iter_sampling": iterations, "save_warmup": True}
    run, cpu = timed(
        lambda: program.sample(data, chains=1, seed=seed, show_progress=False, **settings)
    )
    steps = run.draws(inc_warmup=True)[:, 0, run.column_names.index("n_leapfrog__")]
    cpu *= min(2 * steps[iterations:].sum() / steps.sum(), 1)
    beta = run.stan_variable("beta")
    return least_bulk_ess(beta[None, :, np.isin(design.roles[: beta.shape[1]], EFFECTS)]) / cpu


def _points(design: Design, rule: Rule, mean: np.ndarray, sd: np.ndarray) -> Points:
    network = design.network
    if network.outcome == "continuous":
        return Points(mean[None], np.ones(1))
    if not isinstance(rule, Normal):
        return rule
    if len(mean) == 1:
        nodes, weights = normal_nodes(rule.nodes)
        return Points(mean + np.outer(nodes, sd), weights)
    sobol = integration_rule(
        ["normal"] * len(mean), mean, sd, network.correlation, Integration(rule="sobol")
    )
    assert isinstance(sobol, Points)
    return sobol


def _data(design: Design) -> dict[str, Any]:
    network, n_fixed = design.network, len(design.names) - len(design.scale_of)
    order = sorted(
        range(len(network.arms)), key=lambda i: not isinstance(network.arms[i], PatientArm)
    )
    arms = [network.arms[i] for i in order]
    x, weight, counts, sigma_of = [], [], [], []
    for i, arm in zip(order, arms, strict=True):
        if rule := design.rules[i]:
            points = _points(design, rule, arm.mean, arm.sd)
            x.append(np.tile(design.row(points.x) @ design.arms[i], (len(arm.size), 1)))
            weight.append(np.tile(points.weights, len(arm.size)))
            counts += [len(points.x)] * len(arm.size)
        else:
            x.append(design.row(np.asarray(arm.x)) @ design.arms[i])
            weight.append(np.ones(len(arm.size)))
            sigma = design.residual_sds.get(arm.label)
            sigma_of += [design.scales.index(sigma) + 1 if sigma else 0] * len(arm.size)
    y, size = np.hstack([[arm.response, arm.size] for arm in arms])
    hazards = np.zeros((2, len(y), 0))
    if n_basis := design.shapes.shape[1]:
        rows = [np.array(design.bases[a.study].rows(a.follow_up)) for a in arms if a.follow_up]
        hazards = np.hstack([np.pad(r, ((0, 0), (0, 0), (0, n_basis - r.shape[2]))) for r in rows])
    return {
        "family": network.kind.code,
        "P": len(design.names),
        "n_varying": len(design.scale_of),
        "n_scale": len(design.scales),
        "scale_of": design.scale_of + 1,
        "prior_location": design.prior_location[:n_fixed],
        "prior_sd": design.prior_scale[:n_fixed],
        "scale_prior": [scale.prior for scale in design.scales],
        "N": len(sigma_of),
        "M": len(counts),
        "R": sum(map(len, x)),
        "X": np.vstack(x),
        "weight": np.concatenate(weight),
        "first_point": np.cumsum([len(sigma_of) + 1, *counts]),
        "y": y if network.outcome == "continuous" else np.round(y * size),
        "size": size,
        "sigma_of": sigma_of,
        "J": n_basis,
        "n_arms": len(arms),
        "walk": design.shapes[order, :, n_fixed:],
        "arm": np.repeat(np.arange(len(arms)) + 1, [len(arm.size) for arm in arms]),
        "integrated": hazards[0],
        "basis": hazards[1],
    }
