import os

# As the command does, and before NumPy loads: the two test processes take one core each.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(name, "1")
