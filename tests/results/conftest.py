import shutil

import numpy as np
import pandas as pd
import pytest

from metersift.pipelines.job import reading, writing
from metersift.store.workspace import Workspace
from tests import helpers

DAYS = pd.date_range("2023-01-01", "2025-07-01", freq="MS")
THIEF = "<b>007"


def bills_of(customer_id, kwh_a_day):
    """A bill for each calendar month from January 2023."""
    days = DAYS[: len(kwh_a_day) + 1]
    kwh = np.diff(days).astype("timedelta64[D]").astype(int) * np.array(kwh_a_day, float)
    return pd.DataFrame(
        {"customer_id": customer_id, "period_start": days[:-1], "period_end": days[1:], "kwh": kwh}
    )


def visits_of(*rows):
    visits = pd.DataFrame(rows, columns=["customer_id", "inspected_on", "outcome"])
    return visits.assign(inspected_on=pd.to_datetime(visits["inspected_on"]))


@pytest.fixture(scope="session")
def street(tmp_path_factory):
    """Forty homes at 9 kWh a day, and a thief at 10 who is billed 4 from April 2024.

    The theft is found on 1 October 2024. Its bills are then reissued, and its tariff is changed.
    """
    homes = [f"home {number}" for number in range(40)]
    thief = bills_of(THIEF, [10] * 15 + [4] * 6 + [11] * 9)
    reissued = thief[15:21].assign(kwh=thief["kwh"] * 2.5, known_on=pd.Timestamp("2024-10-20"))
    customers = pd.DataFrame({"customer_id": [*homes, THIEF], "tariff": "home", "zone": "West"})
    prepaid = customers[-1:].assign(tariff="prepaid", known_on=pd.Timestamp("2024-10-20"))
    visits = visits_of((THIEF, "2024-10-01", "fraud"), (homes[0], "2024-10-02", "clean"))
    root = Workspace.open_or_create(tmp_path_factory.mktemp("street")).root
    with writing(root) as job:
        tables = {
            "customers": pd.concat([customers, prepaid]),
            "readings": pd.concat([thief, reissued, *(bills_of(each, [9] * 30) for each in homes)]),
            "inspections": visits,
        }
        helpers.ingest(job, tables)
    return root


class Office:
    """Runs commands and ingests rows in one workspace."""

    def __init__(self, root, capsys):
        self.root, self._capsys = root, capsys

    def __call__(self, *arguments, status=0):
        self._capsys.readouterr()
        ended = helpers.invoke("--workspace", self.root, *arguments)
        output = " ".join("".join(self._capsys.readouterr()).split())
        assert ended == status, output
        return output

    def record(self, move, *options, customer=THIEF, status=0):
        return self("case", customer, "--record", move, *options, status=status)

    def ingest(self, **tables):
        with writing(self.root) as job:
            return helpers.ingest(job, tables)

    def withdraw_the_first_visits(self):
        first = next(each for each in self.job.dataset.deliveries if each.table == "inspections")
        self("withdraw", first.id, "--reason", "The wrong file")

    @property
    def job(self):
        return reading(self.root)


@pytest.fixture
def office(street, tmp_path, capsys):
    """On a copy of the street, whose thief owes 164.70."""
    copy = shutil.copytree(street, tmp_path / "street", ignore=shutil.ignore_patterns("cases"))
    (copy / "metersift.yaml").write_text("case: {method: mean_before, currency: EUR}")
    return Office(copy, capsys)
