"""Each scenario's class of coverage, cause of failure and alarms."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from itclab.information.coverage import chance_within
from scripts.prior_contraction.network import ROLES
from scripts.prior_contraction.settings import Design, Summary

# The paper's two arms. The YAML needs several grids for each.
ARMS = {"identity": "e1", "logit": "e2"}
# The sign that makes a larger value the more reassuring.
RULES = {"contraction": -1, "target_ratio": 1, "eff_rank": 1, "rank_screen": 1}
CAUSES = ("tight_prior", "biased_route", "correctly_specified")


def classify(rows: pd.DataFrame, design: Design, summary: Summary) -> pd.DataFrame:
    """Add what the summaries group by, and the coverage as the original computes it."""
    departure = rows.discordance + rows.synergy
    failing = rows.coverage < summary.failing_below
    nominal = (rows.coverage - design.level).abs() <= summary.nominal_within
    half_width = ndtri((1 + design.level) / 2) * rows.posterior_sd
    return rows.drop(columns=["replicate", "failure"]).assign(
        arm=rows.link.map(ARMS),
        departure=departure,
        verdict=np.select([failing, nominal], ["failing", "nominal"], "neither"),
        cause=np.select(
            [rows.prior_sd <= summary.tight_prior, departure > 0], CAUSES[:2], CAUSES[2]
        ),
        contraction_alarm=rows.contraction >= summary.contraction_alarm,
        target_ratio_alarm=rows.target_ratio < summary.target_ratio_alarm,
        eff_rank_alarm=rows.eff_rank < len(ROLES),
        rank_screen_alarm=rows.rank_screen == 0,
        # With a signed bias, which rounds the smallest coverages to 0 when it is negative.
        coverage_as_written=chance_within(half_width, rows.bias, rows.sampling_sd),
    )
