"""Each speed figure beside its baseline: `python -m benchmarks.speed DATA [PART ...]`."""

import sys
import tempfile
from pathlib import Path

from benchmarks.harness import print_heading, print_row
from benchmarks.scale import history_rows, million_rows, start_up_rows, training_rows
from benchmarks.solvers import solver_rows

PARTS = ("solvers", "train", "start-up", "history", "monthly", "balance", "national")


def main(data: Path, wanted: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        parts = {
            ("solvers",): solver_rows(data),
            ("train",): training_rows(data, scratch),
            ("start-up",): start_up_rows(scratch),
            ("history",): history_rows(scratch),
            ("monthly", "balance", "national"): million_rows(scratch, wanted),
        }
        print_heading("Work", "metersift", "Baseline", "Result")
        for names, rows in parts.items():
            for row in rows if set(names) & set(wanted) else ():
                print_row(*row)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or list(PARTS))
