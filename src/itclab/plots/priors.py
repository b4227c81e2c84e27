"""How far the data have moved each parameter from its prior."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy import stats

from itclab.numerics.scale_priors import density
from itclab.plots.mcmc import histogram, parameter_panels
from itclab.plots.style import PALETTE, key, legend
from itclab.terms import Scale

PRIOR, POSTERIOR = PALETTE[1], PALETTE[5]


def plot_prior_posterior(
    priors: pd.DataFrame, draws: pd.DataFrame, parameters: Sequence[str] | None = None
) -> Figure:
    """Draw each parameter's prior density over the histogram of its draws.

    Parameters
    ----------
    priors : DataFrame
        From `itclab.mlnmr.parameters.prior_table`.
    draws : DataFrame
        From `itclab.mlnmr.parameters.chain_draws`.
    parameters : sequence of str, optional
        By name, as "treatment[B]", or by kind, as "interaction". By default the treatment effects
        and, if there is one, tau.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> from itclab.mlnmr.parameters import chain_draws, prior_table
    >>> figure = plot_prior_posterior(prior_table(fit), chain_draws(fit), ["interaction"])
    >>> len(figure.axes)  # with age and with severity
    2
    """
    figure, axes = parameter_panels(list(priors.parameter), parameters)
    for name, ax in axes.items():
        prior, values = priors.set_index("parameter").loc[name], draws[name].to_numpy()
        histogram(ax, values, POSTERIOR)
        low, high = np.quantile(values, [0.001, 0.999])
        low, high = low - (high - low) / 3, high + (high - low) / 3
        x = np.linspace(max(low, 0) if prior.half else low, high, 200)
        ax.plot(x, _density(prior, x), color=PRIOR, linewidth=1.4)
        ax.set_xlim(x[0], x[-1])
    legend(figure, {"Prior": key(PRIOR, linestyle="-"), "Posterior": Patch(color=POSTERIOR)})
    return figure


def _density(prior: pd.Series, x: np.ndarray) -> np.ndarray:
    if not prior.half:
        return stats.t.pdf(x, prior.df, prior.location, prior.scale)
    df = None if np.isinf(prior.df) else prior.df
    limits = (prior.least, prior.most) if pd.notna(prior.get("most")) else None
    form = {"location": prior.location, "power": prior.get("power", 1), "limits": limits}
    return density(Scale("", "", prior.scale, 1, df, **form), np.maximum(x, 1e-9 * x[-1]))
