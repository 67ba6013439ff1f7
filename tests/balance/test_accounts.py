import numpy as np
import pandas as pd
import pytest

from metersift.balance.tables import whole_loss_kwh
from metersift.common.errors import MetersiftError
from tests.balance.town import SETTINGS, STARTS, WIRES, Balanced, Town, rows_of, visits_to

JUNE = "2024-06"


def june(key, name, kwh, **more):
    days = {"period_start": pd.Timestamp("2024-06-01"), "period_end": pd.Timestamp("2024-06-30")}
    return pd.DataFrame({key: name, "kwh": kwh, **days, **more})


def one_transformer(settings=SETTINGS, **nameplate):
    """14,400 kWh through a transformer in June's 720 hours, which is 20 kW."""
    given = {
        "network": pd.DataFrame(
            [
                {"asset_id": "F", "kind": "feeder"},
                {"asset_id": "T", "kind": "transformer", "parent_id": "F", **nameplate},
            ]
        ),
        "customers": pd.DataFrame({"customer_id": ["a"], "transformer": "T"}),
        "readings": june("customer_id", ["a"], 14_000),
        "supply": june("asset_id", ["F", "T"], [15_000, 14_400]),
    }
    return Balanced(given, settings).months.xs(JUNE, level="month")["technical_kwh"]


def test_the_loss_counts_export_flow_back_and_unmetered_use_at_every_level():
    given = {
        "network": Town().network[:2],
        "customers": pd.DataFrame(
            {"customer_id": ["a", "b", "c"], "transformer": ["T1", None, "gone"], "feeder": "F1"}
        ),
        "readings": june(
            "customer_id",
            ["a", "a", "b", "c"],
            [900, 300, 2000, 500],
            direction=["import", "export", "import", "import"],
        ),
        "supply": june(
            "asset_id",
            ["T1", "T1", "F1"],
            [1000, 50, 3600],
            direction=["import", "export", "import"],
            unmetered_kwh=[100, None, None],
        ),
    }
    months = Balanced(given).months.xs(JUNE, level="month")
    assert months["loss_kwh"].to_dict() == {
        "T1": 1000 - 50 + 300 - 900 - 100,
        "F1": 3600 + 300 - (900 + 2000 + 500) - 100,
    }
    assert months.loc["T1", "unexplained_kwh"] == 250 - WIRES * 1000


def test_iron_and_copper_count_against_the_feeder_unless_the_meter_is_before_them():
    nameplate = {"rated_kva": 50, "no_load_loss_w": 200, "load_loss_w": 1000}
    windings = 0.2 * 720 + 1.0 * 1.3 * (20 / (0.92 * 50)) ** 2 * 720
    wires, feeder = 0.025 * 14_400, 0.025 * 14_400 + 0.02 * 15_000 + windings
    assert one_transformer(**nameplate).to_dict() == pytest.approx({"T": wires, "F": feeder}, 1e-4)
    high = SETTINGS.changed({"balance": {"transformer_meter_side": "high_voltage"}})
    expected = {"T": wires + windings, "F": feeder}
    assert one_transformer(high, **nameplate).to_dict() == pytest.approx(expected, 1e-4)


def test_a_stated_share_replaces_the_estimate():
    assert one_transformer(technical_loss_share=0.05, rated_kva=50)["T"] == 720


def test_an_unmetered_asset_says_so_and_its_loss_shows_in_the_area_above():
    town = Town()
    town.recorded.loc["T2"], town.hooked.loc["T2"] = np.nan, 2000
    found = town.balanced()
    assert set(found.months.loc["T2", "status"]) == {"unmetered"}
    assert found.months.loc["T2", "loss_kwh"].isna().all()
    assert found.areas.index[0] == "F1"
    assert "T2" not in found.areas.index
    assert found.shares.loc["T2-00", "area"] == "F1"


def test_bills_that_straddle_months_show_no_loss():
    town = Town()
    daily = town.use.div(STARTS.days_in_month).T.reindex(pd.date_range("2024-01", "2024-12-31"))
    register = daily.ffill().cumsum().shift(fill_value=0)
    bills = []
    for number, customer in enumerate(register):
        reads = register[customer][STARTS + pd.Timedelta(days=number % 27)][:: 1 + number % 2]
        period = {"period_start": reads.index[:-1], "period_end": reads.index[1:]}
        bills.append(pd.DataFrame({"customer_id": customer, **period, "kwh": np.diff(reads)}))
    found = town.balanced(readings=pd.concat(bills, ignore_index=True))
    assert set(found.areas["finding"]) == {"balanced"}
    months = found.months.loc["T1"]
    assert (months["unexplained_kwh"].abs() < months["uncertainty_kwh"]).all()
    assert months.loc["2024-12", "coverage"] < 0.5 < months.loc[JUNE, "coverage"] == 1
    assert months.loc["2024-12", "uncertainty_kwh"] > 2 * months.loc[JUNE, "uncertainty_kwh"]


@pytest.mark.parametrize("missing", [slice(4, 8), slice(10, 12), slice(3, 12), slice(6), slice(12)])
def test_missing_bills_are_no_loss_beyond_doubt(missing):
    town = Town()
    town.billed.iloc[:4, missing] = np.nan
    found = town.balanced()
    assert (found.areas["beyond_doubt_kwh"] == 0).all()
    assert found.months.loc["T1", "coverage"].iloc[missing].between(0.5, 0.7).all()


def test_a_closed_account_and_a_replaced_meter_are_not_carried_on():
    town = Town()
    town.use.iloc[0, 6:], town.billed.iloc[0, 6:] = 0, np.nan
    town.customers["is_active"] = town.customers.index > 0
    readings = town.tables()["readings"]
    readings["meter_id"] = np.where(readings["period_start"] < "2024-10", "old", "new")
    months = town.balanced(readings=readings).months
    assert (months["estimated_kwh"] == 0).all()
    assert (months["unexplained_kwh"].abs() < 0.01).all()


def test_one_of_two_meters_awaiting_its_read_is_estimated():
    town = Town()
    readings = town.tables()["readings"].eval("kwh = kwh / 2")
    late = readings[readings["period_start"] < "2024-12"]
    both = pd.concat([readings.assign(meter_id="A"), late.assign(meter_id="B")], ignore_index=True)
    december = town.balanced(readings=both).months.loc[("T1", "2024-12")]
    assert december["coverage"] == pytest.approx(0.5, abs=0.03)
    assert abs(december["unexplained_kwh"]) < 0.05 * december["supplied_kwh"]


def test_customers_and_assets_count_where_they_hung_in_each_month():
    town, july = Town(), pd.Timestamp("2024-07-01")
    moved = town.customers[:1].assign(transformer="T2", valid_from=july)
    new_feeder = pd.DataFrame({"asset_id": ["F2"], "kind": "feeder"})
    rewired = town.network[3:].assign(parent_id="F2", valid_from=july)
    billed = town.balanced(
        customers=pd.concat([town.customers, moved], ignore_index=True),
        network=pd.concat([town.network, new_feeder, rewired], ignore_index=True),
    ).months["billed_kwh"]
    own = town.billed.groupby(town.billed.index.str[:2]).sum()
    assert billed["T2", JUNE] == own.loc["T2", "2024-06-01"]
    assert billed["T2", "2024-07"] == own.loc["T2", july] + town.billed.iloc[0][july]
    assert (billed["F2", JUNE], billed["F2", "2024-07"]) == (0, own.loc["T3", july])


def test_a_corrected_supply_row_replaces_its_unmetered_kwh_too():
    town = Town()
    supply = town.tables()["supply"].assign(unmetered_kwh=10.0, delivery=1)
    correction = supply[:1].assign(kwh=5000, unmetered_kwh=70.0, delivery=2)
    first = town.balanced(supply=pd.concat([supply, correction])).months.loc[("T1", "2024-01")]
    assert (first["supplied_kwh"], first["unmetered_kwh"]) == (5000, 70)


def test_months_of_supply_from_before_the_bills_give_no_loss():
    town = Town()
    found = town.balanced(readings=rows_of(town.billed.iloc[:, 6:], "customer_id"))
    assert set(found.months.loc["T1", "status"].iloc[:4]) == {"too_few_bills"}
    assert found.months.loc["T1", "loss_kwh"].iloc[:4].isna().all()
    assert (found.trend["unexplained_share"].abs() < 0.1).all()


def test_a_loop_in_the_network_is_named():
    town = Town()
    town.network.loc[0, "parent_id"] = "T2"
    with pytest.raises(MetersiftError, match="F1 feeds itself"):
        town.balanced()


def seasonal_town():
    """Use grows by a tenth each month, and every bill runs from the 10th to the 10th."""
    town = Town()
    town.use[:] = np.outer(np.linspace(5, 15, 30), 1.1 ** np.arange(12) * STARTS.days_in_month)
    daily = town.use.div(STARTS.days_in_month).T.reindex(pd.date_range("2024-01", "2024-12-31"))
    reads = daily.ffill().cumsum().shift(fill_value=0).loc[STARTS + pd.Timedelta(days=9)]
    bills = rows_of(reads.diff().shift(-1).T, "customer_id").assign(is_estimated=False)
    return town, bills.assign(period_end=bills["period_start"] + pd.DateOffset(months=1))


@pytest.mark.parametrize("kind", ["season", "low estimates", "inactive but billed"])
def test_the_last_month_shows_no_loss_that_its_bills_will_take_back(kind):
    town, bills = seasonal_town()
    if kind == "low estimates":
        is_last = bills["period_end"] > "2024-12"
        bills = bills.assign(is_estimated=is_last, kwh=bills["kwh"].mask(is_last, 1))
    town.customers["is_active"] = kind != "inactive but billed"
    trend = town.balanced(readings=bills).trend
    assert trend["coverage"].iloc[-1] < 0.3
    assert trend["unexplained_share"].tolist() == pytest.approx([0] * 12, abs=1e-4)


def test_a_new_account_is_not_taken_to_have_drawn_before_its_first_bill():
    town = Town(customers=30)
    town.use.iloc[0, :6], town.billed.iloc[0, :6] = 0, np.nan
    assert town.balanced().trend["unexplained_kwh"].tolist() == pytest.approx([0] * 12, abs=0.1)


def test_the_whole_loss_has_a_range_that_starts_at_what_is_beyond_doubt():
    town = Town()
    town.hooked.loc["T1"] = 1000
    found = town.balanced()
    least, likeliest, most = whole_loss_kwh(found.balance)
    assert likeliest == pytest.approx(12_000)
    assert 0 < most - likeliest < found.trend["uncertainty_kwh"].sum()
    assert least == pytest.approx(found.areas.loc["T1", "beyond_doubt_kwh"], abs=0.01)


@pytest.mark.parametrize("sent_as", ["reissue", "later delivery", "cancelled", "credit", "lump"])
def test_back_bills_are_a_line_of_their_own_and_other_corrections_count(sent_as):
    town = Town()
    town.billed.loc["T1-01", :"2024-06"] -= 100
    town.billed.loc["T1-01", "2024-09"] -= 30
    town.billed.loc["T1-02", "2024-03"] -= 50
    first = town.tables()["readings"].assign(delivery=1, is_cancelled=False)
    right = rows_of(town.use, "customer_id").assign(delivery=1, is_cancelled=False)
    is_wrong, posted = first["kwh"] != right["kwh"], pd.Timestamp("2024-11-05")
    again = right[is_wrong].assign(known_on=posted)
    if sent_as == "later delivery":
        again = right[is_wrong].assign(delivery=2)
    elif sent_as == "cancelled":
        first["is_cancelled"] = is_wrong
    elif sent_as == "credit":
        again = pd.concat([first[is_wrong].eval("kwh = -kwh").assign(known_on=posted), again])
    elif sent_as == "lump":
        lump = again[5:6].assign(period_start=STARTS[0], kwh=again["kwh"][:6].sum())
        again = pd.concat([lump, again[6:]]).assign(delivery=2)
    found = town.balanced(
        readings=pd.concat([first, again], ignore_index=True),
        inspections=visits_to(["T1-01"], "2024-07-01", "fraud"),
    )
    months = found.months.loc["T1"]
    assert months["unexplained_kwh"].tolist() == pytest.approx([100] * 6 + [0] * 6, abs=0.1)
    assert found.trend["back_billed_kwh"].sum() == pytest.approx(600, abs=0.1)
    assert found.areas.loc["T1", "back_billed_kwh"] == pytest.approx(600, abs=0.1)


def test_a_correction_from_before_the_fraud_was_found_counts():
    town = Town()
    town.billed.loc["T1-01", "2024-02"] -= 100
    first = town.tables()["readings"]
    again = rows_of(town.use.loc[["T1-01"], "2024-02":"2024-02"], "customer_id")
    readings = pd.concat([first, again.assign(known_on=STARTS[3])], ignore_index=True)
    visits = visits_to(["T1-01"], "2024-07-01", "fraud")
    trend = town.balanced(readings=readings, inspections=visits).trend
    assert trend[["unexplained_kwh", "back_billed_kwh"]].abs().max(axis=None) < 0.1


@pytest.mark.parametrize("known", ["nothing", "feeder", "place", "no record"])
def test_a_customer_under_no_known_asset_is_uncertainty_where_they_could_be_fed(known):
    town = Town()
    town.use.loc["T1-00"] = town.billed.loc["T1-00"] = 1000
    town.hooked.loc["T3"] = 400
    town.file_under(None, "T1-00")
    if known == "feeder":
        town.customers["feeder"] = "F1"
    elif known == "place":
        town.customers.loc[0, ["latitude", "longitude"]] = -31.4, -64.2
    elif known == "no record":
        town.customers = town.customers[1:]
    found = town.balanced()
    assert found.areas.loc["T1", "own_unexplained_kwh"] == pytest.approx(12_000)
    findings = found.areas.loc[["T1", "T2", "T3"], "finding"]
    assert findings.tolist() == ["uncertain", "balanced", "loss"]
    assert whole_loss_kwh(found.balance)[0] < 12 * 400
