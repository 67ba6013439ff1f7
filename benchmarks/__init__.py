"""Measurements behind the docs' figures. Run each as `python -m benchmarks.NAME`."""

import os
import warnings

warnings.filterwarnings("ignore", "Solver terminated early")

# As the command does: one thread a task, for ours and for the baselines alike.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(name, "1")
