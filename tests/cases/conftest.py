import shutil
from dataclasses import replace
from datetime import date

import pandas as pd
import pytest

from metersift.cases.back_billing import Account, back_billing
from metersift.cases.billed_days import BilledDays
from metersift.cases.case_file import Rule, bills_in
from metersift.consumption.bills import ledger_of
from metersift.pipelines.job import reading
from metersift.pipelines.results.case import gather_case
from metersift.settings import default_settings
from tests.reports.conftest import browser, open_page, printed
from tests.results.conftest import THIEF, Office, street, visits_of

__all__ = ["browser", "open_page", "printed", "street"]

FOUND = date(2024, 10, 1)
NO_ONE = pd.Series(dtype=float)


def case_settings(**settings):
    return default_settings().changed({"case": settings}).case


def billing_of(
    bills, *earlier, found=FOUND, start=None, similar=NO_ONE, kw=None, outcome="fraud", **settings
):
    """At 0.2 a kWh. `earlier` visits are pairs of a day and an outcome."""
    days = BilledDays.of(ledger_of(bills).bills)
    visits = visits_of(*(("a", *each) for each in earlier), ("a", str(found), outcome))
    account = Account(days, visits, similar, lambda days: ["home"] * len(days), kw)
    return back_billing(account, found, case_settings(**settings), 0.2, start, outcome)


def chosen(billing):
    return billing.claims[billing.tried[-1]]


@pytest.fixture(scope="session")
def file_of(street):
    """The street's case, with the bills and the arguments of `billing_of` in place of its own."""
    usual = gather_case(reading(street), THIEF)

    def file(bills, similar=NO_ONE, found=FOUND, kw=None, **settings):
        return replace(
            usual,
            bills=bills_in(bills),
            similar=replace(usual.similar, kwh_a_day=similar) if len(similar) else usual.similar,
            billing=billing_of(bills, similar=similar, found=found, kw=kw, **settings),
            rule=Rule.of(case_settings(currency="EUR", **settings), "fraud"),
        )

    return file


@pytest.fixture
def office(street, tmp_path, capsys):
    """On a copy of the street, whose thief owes 164.70 EUR."""
    copy = shutil.copytree(street, tmp_path / "street", ignore=shutil.ignore_patterns("cases"))
    (copy / "metersift.yaml").write_text("case: {method: mean_before, currency: EUR}")
    return Office(copy, capsys)
