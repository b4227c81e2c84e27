"""Run a peer that lives in the environment of install.sh."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent
PEERS = Path(os.environ.get("ITCLAB_PEERS") or HERE.parents[1] / ".tools" / "peers")


def external(script: str, table: pd.DataFrame) -> tuple[np.ndarray, float] | None:
    """Return a script's answer and the CPU seconds that it reports, or None if it is absent."""
    program = PEERS / "bin" / ("Rscript" if script.endswith(".R") else "python")
    if not program.exists():
        return None
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(data := Path(folder, "data.csv"), index=False)
        run = subprocess.run([program, script, data], cwd=HERE, capture_output=True, text=True)
    if run.returncode:
        raise RuntimeError(f"{script} failed:\n{run.stderr}")
    cpu, *answer = map(float, run.stdout.split())
    return np.array(answer), cpu
