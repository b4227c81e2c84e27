"""Quantities that describe the trials, the network and the truth."""

from itertools import permutations

import numpy as np

from itclab.data.network import Network
from itclab.methods.connectivity import connectivity
from itclab.study.results import Results
from scripts.survival_bridge.settings import EGFR_ORIGIN, EGFR_UNIT, INACTIVE, MODIFIER, Design
from scripts.survival_bridge.trials import Tables, network_of, true_effect

# The original prints the first rows of its aggregate data.
PRINTED_ROWS = 10


def describe(results: Results, tables: Tables, design: Design) -> None:
    """Add the counts, balance, unadjusted contrasts, structure and true hazard ratios."""
    network = network_of(tables)
    _data(results, tables)
    _structure(results, network, tables)
    for study in network.studies:
        mean = network.population(study).means([MODIFIER])[0]
        results.add("mean_egfr", EGFR_ORIGIN + EGFR_UNIT * mean, study=study)
    for row in tables["contrasts"].itertuples():
        results.add("cox_log_hazard_ratio", row.estimate, study=row.study)
        results.add("cox_log_hazard_ratio_se", row.se, study=row.study)
    for x in design.targets:
        for treatment, comparator in permutations(network.treatments, 2):
            effects = [true_effect(design.truth, name, x) for name in (treatment, comparator)]
            where = {"treatment": treatment, "comparator": comparator, MODIFIER: x}
            results.add("true_hazard_ratio", np.exp(effects[0] - effects[1]), **where)


def _data(results: Results, tables: Tables) -> None:
    ipd, agd = tables["ipd"], tables["agd"]
    counts = {
        "ipd_rows": len(ipd),
        "agd_rows": len(agd),
        "ipd_events": ipd.status.sum(),
        "agd_events": agd.status.sum(),
        "events": ipd.status.sum() + agd.status.sum(),
        "late_entries": sum((table.filter(["entry"]) > 0).to_numpy().sum() for table in (ipd, agd)),
    }
    for of, count in counts.items():
        results.add("count", count, of=of)
    for column in ("time", "status", "entry"):
        for row, value in enumerate(agd[column].head(PRINTED_ROWS), 1):
            results.add(f"agd_{column}", value, row=row)
    summaries = tables["agd_covariates"].set_index(["study", "treatment"]).stack()
    for (study, treatment, column), value in summaries.items():
        results.add(f"agd_{column}", value, study=study, treatment=treatment)


def _structure(results: Results, network: Network, tables: Tables) -> None:
    links = connectivity(network)
    for (treatment, component), has in network.composition.stack().items():
        results.add("component_matrix", has, treatment=treatment, component=component)
    for component in network.composition:
        results.add("bridging", component in links.bridging, component=component)
    reference = INACTIVE if INACTIVE in network.treatments else network.anchor
    sizes = {
        "treatments": len(network.treatments),
        "components": network.composition.shape[1],
        "comparisons": len(tables["contrasts"]),
        "ipd_studies": tables["ipd"].study.nunique(),
        "connected": links.connected,
        "bridgeable": links.bridgeable,
        "subnetworks": len(links.subnetworks),
        **{f"subnetwork_{i}_treatments": len(own) for i, own in enumerate(links.subnetworks, 1)},
        "rank": links.rank,
        "estimable_vs_reference": links.contrasts[reference].drop(reference).sum(),
    }
    for quantity, size in sizes.items():
        results.add("network", size, quantity=quantity)
