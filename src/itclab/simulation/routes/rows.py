"""The one row that every estimator gives for a replicate."""

import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import ndtri

from itclab.analysis.results import NUMBERS
from itclab.errors import FitError, InputError, OverlapError, ToolError
from itclab.methods.adjustment.gates import NO_WEIGHTS

Row = dict[str, Any]

NO_ESTIMATE = "no finite estimate was given"
NO_UNCERTAINTY = "no finite standard error or limits were given"
STUDY_COLUMNS = ("arm", "method", "replicate", "truth")
A_NUMBER = re.compile(r"(?<![\w.])-?\d+(,\d{3})*(\.\d+)?(e[-+]?\d+)?(?!\w)")
A_PATH = re.compile(r"^(from|through) [^;]*; |^direct comparison; ")
NO_OVERLAP = re.compile(r"no MAIC weights exist")


def failed(reason: str) -> Row:
    """Return the row of a replicate that has no estimate."""
    return dict.fromkeys(NUMBERS, np.nan) | {"failure": reason}


def declined(error: InputError | FitError) -> Row:
    """Return the row of a method's refusal, worded so that like refusals can be counted."""
    reason = "; ".join(str(error).splitlines())
    if isinstance(error, OverlapError) or NO_OVERLAP.search(reason):
        return failed(NO_WEIGHTS)
    return failed(A_NUMBER.sub("#", A_PATH.sub("", reason)) or NO_ESTIMATE)


def completed(given: Mapping[str, Any], whose: str, level: float) -> Row:
    """Check a user's row, and find its limits from its standard error, or the reverse.

    Raises
    ------
    ToolError
        If it is no row. That is a bug in the estimator, and not a result.
    """
    extras = {key: value for key, value in given.items() if key not in (*NUMBERS, "failure")}
    for key, value in extras.items():
        if key in STUDY_COLUMNS:
            raise ToolError(f"{whose} gave a column {key}, which the study has already")
        if value is not None and not np.isscalar(value):
            raise ToolError(f"{whose} gave a {key} that is neither one number nor text")
    if isinstance(reason := given.get("failure"), str):
        if reason:
            return failed(reason) | extras
    elif not (reason is None or (isinstance(reason, float) and np.isnan(reason))):
        raise ToolError(f"{whose} gave a failure of {reason!r}; it should be the reason, as text")
    if "estimate" not in given or not ("se" in given or {"lower", "upper"} <= given.keys()):
        found = ", ".join(map(str, given)) or "nothing"
        raise ToolError(f"{whose} must give estimate, with se or lower and upper; it gave {found}")
    estimate, se, lower, upper = (_number(given.get(key), key, whose) for key in NUMBERS)
    if se < 0 or lower > upper:
        raise ToolError(f"{whose} gave a negative se, or a lower limit above the upper one")
    z = float(ndtri((1 + level) / 2))
    se = (upper - lower) / (2 * z) if np.isnan(se) else se
    if np.isnan(lower) and np.isnan(upper):
        lower, upper = estimate - z * se, estimate + z * se
    numbers = estimate, se, lower, upper
    if not np.isfinite(numbers).all():
        return failed(NO_UNCERTAINTY if np.isfinite(estimate) else NO_ESTIMATE) | extras
    return dict(zip(NUMBERS, numbers, strict=True)) | {"failure": None} | extras


def _number(value: Any, key: str, whose: str) -> float:
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if value is not None and not isinstance(value, Real):
        raise ToolError(f"{whose} gave {value!r} for {key}, which should be one number")
    return np.nan if value is None else float(value)
