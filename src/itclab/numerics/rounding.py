"""Round numbers, to stand in for values that belong to one patient."""

import numpy as np

STEPS = (1, 2, 5)


def significant(value: float, digits: int = 2) -> float:
    """Round to so many significant digits."""
    return float(f"{value:.{digits}g}")


def floored(value: float) -> float:
    """Round a positive value down to two significant digits."""
    return float(_multiples(value, 10 ** (np.floor(np.log10(value)) - 1))[-1])


def regular_grid(end: float, intervals: int) -> np.ndarray:
    """Return round times from zero to at most `end`, with at least about so many intervals."""
    return _multiples(end, _step(end / intervals))


def inner_range(low: float, high: float) -> tuple[float, float]:
    """Round a range inwards, by less than a tenth at each end. What lay outside it still does."""
    if not high > low:
        return significant(low), significant(high)
    step = _step((high - low) / 10)
    first, last = np.ceil(low / step - 1e-9), np.floor(high / step + 1e-9)
    return significant(first * step, 12) + 0.0, significant(last * step, 12) + 0.0  # never -0


def _step(most: float) -> float:
    unit = 10 ** np.floor(np.log10(most))
    return float(unit * max(step for step in STEPS if step * unit <= most * (1 + 1e-9)))


def _multiples(end: float, step: float) -> np.ndarray:
    counts = range(int(end / step + 1e-9) + 1)
    return np.minimum([significant(count * step, 12) for count in counts], end)
