import subprocess
import sys
from datetime import date
from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metersift.cases.back_billing import Account, back_billing
from metersift.cases.billed_days import BilledDays
from metersift.common.errors import UsageError
from metersift.consumption.bills import ledger_of
from metersift.consumption.periods import periods_of
from metersift.pipelines.job import reading
from metersift.pipelines.results.case import gather_case, write_case
from metersift.settings import load_settings
from tests import helpers
from tests.results.conftest import THIEF, bills_of, visits_of

FOUND = date(2024, 10, 1)
STOLEN = [10] * 15 + [4] * 6 + [11] * 3
NO_ONE = pd.Series(dtype=float)


def billing_of(bills, *earlier, found=FOUND, start=None, similar=NO_ONE, **settings):
    days = BilledDays.of(periods_of(ledger_of(bills).bills).rows)
    visits = visits_of(*(("a", *each) for each in earlier), ("a", str(found), "fraud"))
    account = Account(days, visits, similar, lambda days: ["home"] * len(days))
    return back_billing(
        account, found, load_settings().changed({"case": settings}).case, 0.2, start
    )


def test_each_method_on_the_bills_as_they_stood_at_the_visit(street):
    case = gather_case(reading(street, ["case.prices=[{tariff: HOME, per_kwh: 0.5}]"]), THIEF)
    assert (case.billing.start, case.billing.start_reason) == (date(2024, 4, 1), "fall")
    days = 183
    assert {name: claim.unbilled_kwh for name, claim in case.billing.claims.items()} == {
        "mean_before": (10 - 4) * days,
        "highest_before": (10 - 4) * days,
        "after_repair": (11 - 4) * days,
        "similar_customers": (9 - 4) * days,
    }
    assert case.claim.amount == 0.5 * 6 * days
    assert (len(case.bills), len(case.reissued), case.similar.customers) == (30, 6, 40)


def test_the_highest_months_are_taken_from_the_year_before_the_fall():
    use = [14] + [10] * 5 + [13, 13, 13] + [10] * 6 + [2] * 6
    claims = billing_of(bills_of("a", use)).claims
    assert claims["highest_before"].reference.kwh_a_day == 13
    assert claims["mean_before"].reference.kwh_a_day == round(10 + 3 * 92 / 366, 3)
    assert claims["after_repair"] is None


@pytest.mark.parametrize(
    ("earlier", "options", "start", "reason"),
    [
        ([], {"look_back_months": 2}, "2024-08-01", "look_back"),
        ([], {"start": date(2024, 6, 15)}, "2024-06-15", "by_hand"),
        ([], {"start": date(2023, 6, 1)}, "2023-10-01", "look_back"),
        ([("2024-07-09", "clean")], {}, "2024-07-09", "earlier_visit"),
        (
            [("2024-07-09", "overturned")],
            {"start": date(2024, 4, 1)},
            "2024-07-09",
            "earlier_visit",
        ),
        ([("2024-07-09", "no_access")], {}, "2024-04-01", "fall"),
        ([("2024-07-09", "clean")], {"start": date(2024, 4, 1)}, "2024-04-01", "by_hand"),
        ([("2024-07-09", "fraud")], {"start": date(2024, 4, 1)}, "2024-07-09", "earlier_visit"),
    ],
)
def test_the_period_starts_at_the_latest_bound(earlier, options, start, reason):
    billing = billing_of(bills_of("a", STOLEN), *earlier, **options)
    assert (str(billing.start), billing.start_reason) == (start, reason)


def test_the_look_back_limit_shortens_the_period_and_leaves_the_reference():
    claim = billing_of(bills_of("a", STOLEN), look_back_months=2).claims["mean_before"]
    assert claim.unbilled_kwh == (10 - 4) * 61


def test_without_a_fall_no_earlier_month_is_taken_for_honest():
    billing = billing_of(bills_of("a", [4] * 21 + [11] * 3))
    assert billing.claims["mean_before"] is billing.claims["highest_before"] is None
    assert billing.claims["after_repair"].unbilled_kwh == (11 - 4) * 366


def test_a_season_that_similar_customers_share_is_no_fall():
    bills = bills_of("a", STOLEN)
    similar = BilledDays.of(periods_of(ledger_of(bills).bills).rows).by_month()["kwh_a_day"]
    assert billing_of(bills, similar=similar).theft_began is None


def test_days_without_a_bill_are_not_charged():
    billing = billing_of(bills_of("a", STOLEN).drop(index=17))
    assert billing.days_without_bill == 30
    assert billing.claims["mean_before"].unbilled_kwh == (10 - 4) * (183 - 30)


def test_a_price_holds_from_its_day_and_a_missing_one_is_named():
    prices = [
        {"per_kwh": 0.1},
        {"per_kwh": 9, "tariff": "shop"},
        {"per_kwh": 0.3, "tariff": "home", "valid_from": "2024-09-21"},
    ]
    claim = billing_of(bills_of("a", STOLEN), prices=prices).claims["mean_before"]
    assert claim.lines[["days", "price"]][-2:].to_numpy().tolist() == [[20, 0.1], [10, 0.3]]
    assert claim.amount == pytest.approx(6 * (173 * 0.1 + 10 * 0.3))
    with pytest.raises(UsageError, match="no price for tariff 'home' on 2024-04-01"):
        billing_of(bills_of("a", STOLEN), prices=prices[1:])


@given(st.integers(0, 1000), st.integers(1, 28))
def test_a_calculator_gives_every_line_again(seed, day):
    use = np.random.default_rng(seed).uniform(0, 30, 24).round(2)
    billing = billing_of(
        bills_of("a", use),
        found=date(2024, 10, day),
        start=date(2024, 2, day),
        prices=[{"per_kwh": 0.175}],
    )
    lines = billing.claims["mean_before"].lines
    assert lines["days"].sum() == (billing.visited_on - billing.start).days
    for line in lines.drop(columns=["first_day", "last_day", "tariff"]).astype(str).itertuples():
        expected = Decimal(line.days) * Decimal(line.kwh_a_day)
        unbilled = expected.quantize(Decimal("0.1"), ROUND_HALF_UP) - Decimal(line.billed_kwh)
        amount = (unbilled * Decimal(line.price)).quantize(Decimal("0.01"), ROUND_HALF_UP)
        assert (unbilled, amount) == (Decimal(line.unbilled_kwh), Decimal(line.amount))


def test_the_file_follows_the_language_and_keeps_text_as_text(street):
    job = reading(street, ["language=es", "case.currency=EUR"])
    path = write_case(job, gather_case(job, THIEF))
    page = path.read_text()
    assert path.parent == street / "reports" / "cases"
    assert "1\xa0098,0 kWh, por valor de 164,70 EUR" in page
    assert "no cobre dos veces" in page
    assert THIEF not in page
    assert all(delivery.sha256 in page for delivery in job.dataset.deliveries)


def test_a_customer_without_fraud_has_a_file_and_no_bill(street, tmp_path):
    job = reading(street)
    page = write_case(job, gather_case(job, "home 0"), tmp_path / "case.html").read_text()
    assert "nothing to bill" in page
    assert "Month by month" not in page


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["7"], "There is no customer '7'"),
        ([THIEF, "--start", "2024-11"], "claim cannot start on 2024-11-01"),
        ([THIEF, "--visit", "2024-01-01"], "cases: 2024-10-01"),
        ([THIEF, "--method", "guess"], "after_repair"),
        (["home 0", "--start", "2024-01"], "nothing to bill"),
    ],
)
def test_a_wrong_request_is_refused(street, capsys, arguments, complaint):
    assert helpers.invoke("--workspace", street, "case", *arguments) == 2
    assert complaint in capsys.readouterr().err


def test_case_and_results_load_no_server_or_learner():
    imports = (
        "import sys; from metersift.pipelines.results import case, pipeline; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", imports], text=True).split()
    assert not {"prefect", "mlflow", "great_expectations", "sklearn", "matplotlib"} & set(loaded)
