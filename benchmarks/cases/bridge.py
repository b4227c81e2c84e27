"""The additive component model with random effects, from the table to every contrast."""

from collections.abc import Iterator

import numpy as np

from benchmarks.networks import fresh_contrasts
from benchmarks.peers.external import external
from benchmarks.rows import Row
from itclab.data.components import Components
from itclab.data.network import Network
from itclab.methods.bridge import fit_bridge


def additive(scale: int, rng: np.random.Generator) -> Iterator[Row]:
    """Compare the components' effects, their standard errors and tau."""
    contrasts = fresh_contrasts(20 * scale, rng)

    def work() -> list[float]:
        network = Network("binary", contrasts=contrasts, components=Components(inactive="PBO"))
        bridge = fit_bridge(network)
        bridge.effects()
        components = bridge.component_effects().sort_values("component")
        return [*components.estimate, *components.se, bridge.statistics["tau"]]

    row, ours = Row.of("Bridge", f"{len(contrasts)} studies", work)
    row.beside("R netmeta", external("bridge.R", contrasts), ours, 1e-6)
    yield row
