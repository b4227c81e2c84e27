import os
from pathlib import Path

import pytest
from hypothesis import settings

# The tests run side by side, so each keeps to one thread.
os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of outside data sets, which belong to their authors and are not in the project."""
    folder = os.environ.get("ITCLAB_REFERENCE_DATA")
    if not folder:
        pytest.skip("ITCLAB_REFERENCE_DATA does not name the folder of reference data")
    return Path(folder)
