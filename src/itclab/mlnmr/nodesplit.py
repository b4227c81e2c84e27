"""Node-splitting: each comparison's direct evidence against its indirect evidence."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from itclab.errors import FitError, InputError
from itclab.methods.loops import Pair, direct_studies, splittable
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.model.inconsistency import ROLE, check_consistent
from itclab.mlnmr.model.splits import equivalent_tests, indirect_rows, mirrored, unexplained
from itclab.mlnmr.posterior.splits import approximate_splits, sampled_split
from itclab.mlnmr.settings import Sampler
from itclab.mlnmr.unrelated import refitted

NUMBERS = ["direct", "direct_se", "indirect", "indirect_se", "difference", "difference_se", "p"]
# Up to so many comparisons and rows of data, every split is sampled.
FEW_SPLITS, FEW_ROWS = 8, 1000
DOUBTFUL, MOST_DOUBTFUL = 0.05, 4
CONFOUNDED = "the data cannot tell a conflict here from the model's other terms"
VAGUE = "the data say little of this difference, so its prior affects it"


def node_splits(
    fit: Fit,
    pairs: Sequence[Pair] | None = None,
    reference: str | None = None,
    refit: Literal["auto", "all", "none"] = "auto",
    sampler: Sampler | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> pd.DataFrame:
    """Compare the direct and the indirect evidence on each comparison that has both.

    In the trials that have both, the treatment's arms gain an inconsistency factor, and the
    comparator's stay linked to any other arms. With multi-arm trials the reverse is another model.
    It is tested too, and has a row of its own if its p is below 0.05 and is the smaller.

    Parameters
    ----------
    fit : Fit
        The consistent model, from `fit_mlnmr`.
    pairs : sequence of (str, str), optional
        Each treatment and its comparator, split only that way round. By default, all that can be.
    reference : str, optional
        The comparator wherever it is one of a pair; by default the best connected treatment.
        Otherwise the comparator is the first in the alphabet.
    refit : {"auto", "all", "none"}
        Which splits are sampled. The rest come from a normal approximation given tau, averaged
        over tau. ``auto`` samples named pairs, and all of a small network's; in a large one, the
        four with the smallest p, if that is below 0.05.
    sampler : Sampler, optional
        For those; by default 2,000 draws.
    progress : callable, optional
        It is told of each refit as it starts.

    Returns
    -------
    DataFrame
        ``treatment`` and ``comparator``; the posterior means ``direct``, ``indirect`` and
        ``difference`` on the link scale, at the direct trials' mean covariates, each with its
        ``_se``; ``p``, twice the posterior chance that the difference has the other sign;
        ``p_adjusted`` for all the splits, and ``p_reversed``; the number of direct ``studies``;
        how it was ``computed`` (sampled or approximated), the sampler's ``min_ess``, and a
        ``note``.

    References
    ----------
    Dias S, Welton NJ, Caldwell DM, Ades AE (2010). Checking consistency in mixed treatment
    comparison meta-analysis. Statistics in Medicine 29, 932–944.

    van Valkenhoef G, Dias S, Ades AE, Welton NJ (2016). Automated generation of node-splitting
    models for assessment of inconsistency in network meta-analysis. Research Synthesis Methods 7,
    80–93.

    Examples
    --------
    >>> arms = {"study": [1, 1, 2, 2, 3, 3], "treatment": list("ABACBC"), "n": 200}
    >>> loop = Network("binary", agd=pd.DataFrame(arms | {"events": [50, 50, 50, 50, 50, 100]}))
    >>> fit = fit_mlnmr(loop, Model(treatment_effects="fixed"), seed=1)
    >>> node_splits(fit, [("C", "B")])[["direct", "difference"]].round(0).values.tolist()
    [[1.0, 1.0]]
    """
    if refit not in ("auto", "all", "none"):
        raise InputError(f"refit must be auto, all or none, not {refit}")
    check_consistent(fit.network, fit.design.model)
    network, named = fit.network, pairs is not None
    network.index(reference := reference or network.anchor)
    if pairs is None:
        pairs = [pair[::-1] if pair[0] == reference else pair for pair in splittable(network)]
        pairs.sort(key=lambda pair: (pair[1] != reference, pair[::-1]))
    if not (shown := list(dict.fromkeys((a, b) for a, b in pairs))):
        raise InputError("no comparison has both direct and independent indirect evidence")
    tested = shown + [pair[::-1] for pair in shown if not (named or mirrored(network, pair))]
    design = Design(fit.design.given, fit.design.model.model_copy(update={"split": tuple(tested)}))
    index = pd.MultiIndex.from_tuples(tested, names=["treatment", "comparator"])
    table = pd.DataFrame(np.nan, index, NUMBERS).assign(computed="", min_ess=np.nan, note="")
    known = unexplained(design).any(axis=0)
    try:
        table[NUMBERS] = approximate_splits(fit, design, indirect_rows(design, tested))
        table["computed"] = "approximated"
    except FitError as error:
        table["note"] = str(error)
    table.loc[~known] = [*[np.nan] * len(NUMBERS), "", np.nan, CONFOUNDED]

    reverse = table.p.reindex([pair[::-1] for pair in tested]).to_numpy()
    listed = table.index.isin(shown) | (table.p < np.fmin(reverse, DOUBTFUL))
    small = len(shown) <= FEW_SPLITS and sum(len(a.size) for a in network.arms) <= FEW_ROWS
    chosen = table.p[listed & known]
    if refit == "auto" and not (named or small):
        chosen = chosen[~(chosen >= DOUBTFUL)].sort_values(kind="stable")[:MOST_DOUBTFUL]
    for pair in chosen.index if refit != "none" else []:
        progress("Splitting {} against {}".format(*pair))
        _sample(table, fit, pair, sampler)

    vague = table.difference_se > design.prior_scale[design.columns(ROLE)] / 4
    table.loc[vague & (table.note == ""), "note"] = VAGUE
    tests = equivalent_tests(design, fit.draws.tau.median() if "tau" in fit.draws else 0.0)
    more = {
        "p_adjusted": 1 - (1 - table.p) ** tests,
        "p_reversed": table.p.reindex([pair[::-1] for pair in tested]).to_numpy(),
        "studies": [len(direct_studies(network, pair)) for pair in tested],
    }
    columns = [*NUMBERS, *more, "computed", "min_ess", "note"]
    return table.assign(**more).loc[listed, columns].reset_index()


def _sample(table: pd.DataFrame, fit: Fit, pair: Pair, sampler: Sampler | None) -> None:
    """Replace a row's approximation by its own fit, unless the sampler fails."""
    try:
        split = refitted(fit, sampler, split=pair)
        if split.diagnostics.status == "failed":
            raise FitError(", ".join(split.diagnostics.problems))
    except FitError as error:
        table.loc[pair, "note"] = f"sampling failed: {error}"
        return
    numbers = sampled_split(split, indirect_rows(split.design, [pair])[0])
    table.loc[pair, :] = [*numbers, "sampled", split.diagnostics.min_ess, ""]
