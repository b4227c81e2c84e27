"""Arithmetic on plain arrays, most of it with leading batch axes."""

import numpy as np

# Once it has freed a block this large, glibc reuses memory instead of asking the kernel for
# each temporary array, which would take a third of a batched fit's time.
np.empty(30 * 2**20, dtype=np.uint8)
