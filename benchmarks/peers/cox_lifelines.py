"""Print the CPU seconds, the coefficients and the standard errors of lifelines' Cox regression."""

import sys
from time import process_time

import pandas as pd
from lifelines import CoxPHFitter

data = pd.read_csv(sys.argv[1])
CoxPHFitter().fit(data.head(200), "time", "status")  # the first call is slower
start = process_time()
fit = CoxPHFitter().fit(data, "time", "status")
print(process_time() - start, *fit.params_, *fit.standard_errors_)
