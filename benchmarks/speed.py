"""Each speed figure beside its baseline: `python -m benchmarks.speed DATA [PART ...]`."""

import sys
import tempfile
from pathlib import Path

from benchmarks.harness import print_heading, print_row
from benchmarks.scale import csv_rows, monthly_rows, national_rows, training_rows
from benchmarks.solvers import solver_rows


def main(data: Path, wanted: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        parts = {
            "solvers": solver_rows(data),
            "train": training_rows(data, scratch),
            "csv": csv_rows(scratch),
            "monthly": monthly_rows(scratch),
            "national": national_rows(scratch),
        }
        print_heading("Work", "metersift", "Baseline", "Result")
        for name in wanted or parts:
            for row in parts[name]:
                print_row(*row)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
