import os
from pathlib import Path

from scripts.means.estimators import ESTIMATORS


def generate(design, factors, rng):
    return rng.normal(design.mean, size=factors.size)


def analyse(replicate):
    # Tests count these lines to see what was computed.
    with Path("analysed.txt").open("a") as file:
        print(replicate.number, file=file)
    return [
        {
            "estimate": ESTIMATORS[replicate.analysis.estimator](replicate.data),
            "first": replicate.data[0],
            "sampler_seed": replicate.seed("fit"),
            "blas_threads": os.getenv("OPENBLAS_NUM_THREADS"),
        }
    ]
