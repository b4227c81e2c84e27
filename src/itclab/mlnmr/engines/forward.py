"""Densities without their gradients, which take a third to a half of the time.

stanli offers these only through BridgeStan's C interface. That project's own Python package
downloads a toolchain on Windows, so the three functions that are needed are called directly.
"""

from ctypes import CDLL, c_bool, c_char_p, c_uint, c_void_p
from functools import cache

import numpy as np
import orjson
import stanli

from itclab.errors import ToolError


@cache
def _library() -> CDLL:
    library = CDLL(str(stanli._runtime_lib_path()))
    library.bs_model_construct.restype = c_void_p
    library.bs_model_construct.argtypes = c_char_p, c_uint, c_void_p
    library.bs_model_destruct.argtypes = (c_void_p,)
    library.bs_log_density.argtypes = c_void_p, c_bool, c_bool, c_void_p, c_void_p, c_void_p
    return library


def log_densities(mir: str, data: bytes, points: np.ndarray) -> np.ndarray:
    """Return a translated program's log density at each row: minus infinity where it is refused."""
    program = orjson.dumps({"build_id": stanli.build_id(), "mir": mir, "name": "mlnmr"})
    library = _library()
    # The program travels as one more entry of the data's JSON object.
    model = library.bs_model_construct(b'{"__stanli":' + program + b"," + data[1:], 1, None)
    if not model:
        raise ToolError("The Stan program refused its data.")
    points, densities = np.ascontiguousarray(points, float), np.empty(len(points))
    source, result, step = points.ctypes.data, densities.ctypes.data, points[0].nbytes
    try:
        refused = [
            library.bs_log_density(model, True, True, source + i * step, result + i * 8, None)
            for i in range(len(points))
        ]
    finally:
        library.bs_model_destruct(model)
    return np.where(refused, -np.inf, densities)
