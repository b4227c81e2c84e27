"""Trials whose contrasts have a covariance that no independent arms could give."""

from copy import copy
from dataclasses import replace

import numpy as np

from itclab.data.arms import ContrastArm
from itclab.data.network import Network


def decorrelated(network: Network) -> tuple[Network, dict[str, np.ndarray]]:
    """Replace each arm of such a trial by what it adds to the arms before it.

    These are independent, and together have the likelihood of the given covariance. Also return,
    by study, the matrix that turns its arms into them.
    """
    mixings, arms = {}, {arm.label: arm for arm in network.arms}
    for given in network.given_contrasts.values():
        if given.study not in network.studies or given.of_independent_arms:
            continue
        if isinstance((own := network.arms_of(given.study))[0], ContrastArm):
            order = [given.treatments.index(arm.label[1]) for arm in own]
            root = np.linalg.cholesky(given.arm_covariance[np.ix_(order, order)])
            mixings[given.study] = mixing = np.linalg.inv(root / root.diagonal())
            responses = mixing @ [arm.response for arm in own]
            for arm, response, sd in zip(own, responses, root.diagonal(), strict=True):
                arms[arm.label] = replace(arm, response=response, size=np.array([sd**-2]))
    if mixings:
        network = copy(network)
        vars(network).pop("_arms_by_study", None)
        network.arms = tuple(arms.values())
    return network, mixings
