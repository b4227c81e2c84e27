"""The data of one replicate."""

from typing import NamedTuple

import numpy as np


class Trials(NamedTuple):
    """The AC trial's patients, those on A first, and the BC trial's event counts."""

    x: np.ndarray
    y: np.ndarray
    b_events: int
    c_events: int
