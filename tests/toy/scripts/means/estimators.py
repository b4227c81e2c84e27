import numpy as np

ESTIMATORS = {"mean": np.mean, "median": np.median}
