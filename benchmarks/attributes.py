"""Training with very many attribute columns: `python -m benchmarks.attributes DATA`.

IDB's customers gain 500 columns of random words, with 2 to 40 values each.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import command, ingest, print_heading, print_row

COLUMNS = 500


def widened(customers: pd.DataFrame) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    extra = {}
    for at in range(COLUMNS):
        words = pd.array([f"v{number}" for number in range(2 + at % 39)], "str")
        extra[f"extra_{at}"] = words[rng.integers(len(words), size=len(customers))]
    return customers.join(pd.DataFrame(extra, customers.index))


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, workspace = Path(scratch) / "idb", Path(scratch) / "workspace"
        shutil.copytree(data / "idb", folder, copy_function=shutil.copyfile)
        customers = folder / "customers.parquet"
        widened(pd.read_parquet(customers)).to_parquet(customers)
        ingest(workspace, folder)
        print_heading("Work", "metersift")
        print_row(f"`train` with {COLUMNS} more attribute columns", command(workspace, "train"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
