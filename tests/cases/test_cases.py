import subprocess
import sys
from datetime import date

import pandas as pd
import pytest

from metersift.cases.billed_days import BilledDays
from metersift.common.errors import UsageError
from metersift.consumption.bills import ledger_of
from metersift.pipelines.job import reading
from metersift.pipelines.results.case import gather_case, write_case
from tests import helpers
from tests.cases.calculator import SEASONS
from tests.cases.conftest import billing_of, chosen
from tests.results.conftest import THIEF, bills_of

STOLEN = [10] * 15 + [4] * 6 + [11] * 3


def test_each_method_on_the_bills_as_they_stood_at_the_visit(street):
    settings = ["case.prices=[{tariff: HOME, per_kwh: 0.5}]", "case.method=mean_before"]
    case = gather_case(reading(street, settings), THIEF)
    assert (case.billing.start, case.billing.start_reason) == (date(2024, 4, 1), "fall")
    days = 183
    claims = case.billing.claims
    assert {name: claim and claim.unbilled_kwh for name, claim in claims.items()} == {
        "seasonal": pytest.approx(((10 * 366 + 11 * 273) / 639 - 4) * days, abs=0.3),
        "highest_after": (11 - 4) * days,
        "contracted_power": None,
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
    claim = billing_of(bills_of("a", STOLEN), look_back_months=2).claims["highest_before"]
    assert claim.unbilled_kwh == (10 - 4) * 61


def test_without_a_fall_no_earlier_month_is_taken_for_honest():
    billing = billing_of(bills_of("a", [4] * 21 + [11] * 3), method="after_repair")
    assert billing.claims["mean_before"] is billing.claims["highest_before"] is None
    assert billing.claims["after_repair"].unbilled_kwh == (11 - 4) * 366


def test_a_season_that_similar_customers_share_is_no_fall():
    bills = bills_of("a", STOLEN)
    similar = BilledDays.of(ledger_of(bills).bills).by_month()["kwh_a_day"]
    assert billing_of(bills, similar=similar).theft_began is None


def test_a_trickle_before_the_meter_stops_is_part_of_the_loss():
    billing = billing_of(bills_of("a", [20] * 12 + [2, 1] + [0] * 7))
    assert billing.theft_began == date(2024, 1, 1)


def test_days_without_a_bill_are_not_charged():
    billing = billing_of(bills_of("a", STOLEN).drop(index=17), method="mean_before")
    assert billing.days_without_bill == 30
    assert billing.claims["mean_before"].unbilled_kwh == (10 - 4) * (183 - 30)


def test_a_price_holds_from_its_day_and_a_missing_one_is_named():
    prices = [
        {"per_kwh": 0.1},
        {"per_kwh": 9, "tariff": "shop"},
        {"per_kwh": 0.3, "tariff": "home", "valid_from": "2024-09-21"},
    ]
    claim = billing_of(bills_of("a", STOLEN), prices=prices, method="mean_before").claims[
        "mean_before"
    ]
    assert claim.lines[["days", "price"]][-2:].to_numpy().tolist() == [[20, 0.1], [10, 0.3]]
    assert claim.amount == pytest.approx(6 * (173 * 0.1 + 10 * 0.3))
    with pytest.raises(UsageError, match="no price for tariff 'home' on 2024-04-01"):
        billing_of(bills_of("a", STOLEN), prices=prices[1:])


def test_the_default_follows_the_seasons_and_gives_up_a_margin():
    honest = 2 * SEASONS.to_numpy()[:24].round(3)
    billed = honest * ([1] * 15 + [0.25] * 6 + [1] * 3)
    bills = bills_of("a", billed)
    claim = chosen(billing_of(bills, similar=SEASONS))
    assert (claim.reference.scale, claim.margin) == (2, 0.08)
    assert claim.lines["kwh_a_day"].to_numpy() == pytest.approx(0.92 * honest[15:21], abs=0.001)
    low, high = claim.bounds
    assert low.kwh < claim.unbilled_kwh < 3 * bills["kwh"][15:21].sum() < high.kwh


@pytest.mark.parametrize(
    ("use", "similar", "method", "kwh_a_day"),
    [
        (STOLEN, SEASONS[:0], "mean_before", 0.9 * 10),
        ([4] * 21 + [11] * 3, SEASONS[:0], "after_repair", 0.9 * 11),
        ([4] * 21, SEASONS * 0 + 20, "similar_customers", 0.65 * 20),
    ],
)
def test_the_default_falls_to_the_next_method_that_applies(use, similar, method, kwh_a_day):
    billing = billing_of(bills_of("a", use), similar=similar)
    assert (billing.tried[0], billing.tried[-1]) == ("seasonal", method)
    assert chosen(billing).lines["kwh_a_day"].to_numpy() == pytest.approx(kwh_a_day)


def test_a_method_that_is_named_has_no_margin_and_never_gives_way():
    billing = billing_of(bills_of("a", [4] * 21 + [11] * 3), method="mean_before")
    assert (billing.tried, chosen(billing)) == (("mean_before",), None)
    assert billing.claims["after_repair"].margin == 0


def test_an_estimate_counts_as_billed_even_where_it_is_corrected_after_the_visit():
    bills = bills_of("a", [10] * 15 + [4, 4, 6, -1, 4, 1] + [14, 11, 11, 11])
    billing = billing_of(bills.assign(is_estimated=bills.index.isin([17, 20])))
    assert chosen(billing).lines["billed_kwh"].tolist() == [120, 124, 180, -31, 124, 30]
    assert billing.claims["after_repair"].reference.kwh_a_day == 11


def test_neither_an_estimate_nor_its_correction_is_a_reference():
    bills = bills_of("a", [10] * 6 + [30, 50] + [10] * 7 + [4] * 6)
    claim = billing_of(bills.assign(is_estimated=bills.index == 6)).claims["highest_before"]
    assert claim.reference.kwh_a_day == 10


def test_two_meters_add_up_and_one_estimate_takes_the_month_from_the_reference():
    first, second = (bills_of("a", STOLEN).assign(meter_id=each) for each in "12")
    bills = pd.concat(
        [first.assign(is_estimated=first.index == 6), second.assign(is_estimated=False)]
    )
    claim = chosen(billing_of(bills, method="mean_before"))
    assert (claim.reference.kwh_a_day, len(claim.reference.months)) == (20, 10)
    assert claim.unbilled_kwh == (20 - 8) * 183


def test_the_file_follows_the_language_and_keeps_text_as_text(street):
    job = reading(street, ["language=es", "case.currency=EUR", "case.method=mean_before"])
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
