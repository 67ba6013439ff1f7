import sqlite3
from contextlib import closing

import pandas as pd

from tests import helpers
from tests.helpers import NEXT_MONTH, manifest_of

SOURCE = """
sources:
  billing:
    table: readings
    url: sqlite:///billing.db
    query: SELECT * FROM bills
    new_by: period_end
"""


def test_the_monthly_job_fetches_the_month_and_the_first_days_of_the_next(
    metersift, workspace, tables
):
    june = helpers.delivered(tables, NEXT_MONTH, first=NEXT_MONTH)["readings"]
    early = june[june["period_end"].dt.day <= 4]
    july = early.assign(period_start=early["period_end"])
    july["period_end"] += pd.DateOffset(months=1)
    assert len(july)
    with closing(sqlite3.connect(workspace / "billing.db")) as database:
        pd.concat([june, july]).to_sql("bills", database, index=False)
    with (workspace / "metersift.yaml").open("a") as settings:
        settings.write(SOURCE)

    assert f"Fetched {len(june) + len(july):,} rows" in metersift(workspace, "run")
    assert manifest_of(workspace, NEXT_MONTH)["revision"] == 1
    assert "Nothing is new" in metersift(workspace, "run")
    assert manifest_of(workspace, NEXT_MONTH)["revision"] == 1
