import os
from pathlib import Path

import pandas as pd
import pytest

from metersift.settings.sources import Source, Upload
from metersift.stages.intake import Intake
from metersift.stages.series import monthly_series_in_parts
from metersift.store.dataset import Dataset
from metersift.store.deliveries import arrived_months
from metersift.store.parts import BUCKETS
from tests.helpers import DATA

EXPECTED = pd.read_csv(DATA / "cases" / "expected.csv", dtype={"customer_id": str})
IDS = [f"{number:05d}" for number in range(1, 61)]


@pytest.fixture
def deliver(tmp_path, settings):
    """Stages tables together, after all those delivered before; gives the staged deliveries."""
    stored = []

    def stage(table, *contents, **source):
        intake = Intake(settings, list(stored), tmp_path, len(stored) + 1)
        for number, content in enumerate(contents):
            path = (
                content if isinstance(content, Path) else tmp_path / f"{len(stored)}-{number}.csv"
            )
            if isinstance(content, pd.DataFrame):
                content.to_csv(path, index=False)
            intake.stage(Upload(path, table, Source(**source)))
        stored.extend(each.delivery for each in intake.close())
        return intake.staged[-1]

    stage.stored = stored
    return stage


def codes(staged):
    return {finding.code for finding in staged.objections}


def series_of(staged):
    return pd.concat(monthly_series_in_parts(Dataset([staged.delivery]), 3))


def month(name, ids=IDS, kwh=300):
    return pd.DataFrame({"customer_id": ids, "month": name, "kwh": kwh})


@pytest.fixture
def history(deliver):
    deliver("customers", pd.DataFrame({"customer_id": IDS, "zone": ["Hills"] * 12 + ["Town"] * 48}))
    deliver("readings", pd.concat([month("2025-01"), month("2025-02")]))
    return deliver


@pytest.mark.parametrize("case", EXPECTED["case"].unique())
def test_billing_cases(deliver, case):
    staged = deliver("readings", DATA / "cases" / f"{case}.csv")
    found = series_of(staged).set_index(["customer_id", "month"])["kwh"].to_dict()
    expected = EXPECTED[EXPECTED["case"] == case].set_index(["customer_id", "month"])["kwh"]
    assert not staged.objections
    assert found == pytest.approx(expected.to_dict(), abs=0.051)


def test_a_single_bill_takes_inclusive_end_dates_from_its_file(deliver):
    rows = pd.read_csv(DATA / "cases" / "inclusive-end-dates.csv")
    series = series_of(deliver("readings", pd.concat([rows, rows[:1].assign(customer_id="B")])))
    assert series.loc[series["customer_id"] == "B", "kwh"].tolist() == [170, 130]


def test_every_row_is_stored_quarantined_or_counted(deliver):
    rows = month("2025-01").astype(str)
    rows.loc[3, "kwh"], rows.loc[5, "customer_id"], rows.loc[7, "kwh"] = "=1+1", "", "n/a"
    staged = deliver("readings", rows)
    delivery, quarantine = staged.delivery, pd.read_csv(staged.quarantine).sort_values("line")
    assert (delivery.rows_stored, delivery.rows_quarantined, delivery.rows_filtered) == (57, 2, 1)
    assert quarantine[["line", "code"]].to_numpy().tolist() == [
        [5, "not_a_number"],
        [7, "missing_id"],
    ]
    assert quarantine["3: kwh"].iloc[0] == "'=1+1"
    assert len(pd.read_parquet(delivery.folder)) == 57
    assert not staged.objections


@pytest.mark.parametrize(
    ("rows", "code"),
    [
        (month("2025-03"), None),
        (month("2025-02", IDS[:3], 10), None),
        (month("2025-03", IDS[::2]), "truncated_export"),
        (month("2025-03", IDS[12:]), "missing_zone"),
        (month("2025-03", kwh=300_000), "unit_shift"),
        (month("2025-03", kwh=0.3), "unit_shift"),
        (month("2025-02", kwh=300_000), "unit_shift"),
        (month("2025-03", kwh=0), "month_of_zeros"),
        (month("2025-03", [f"X{each}" for each in IDS]), "ids_unmatched"),
        (month("2025-03", [each.lstrip("0") for each in IDS]), "ids_lost_zeros"),
        (month("2025-03", [*IDS[1:], "1.23E+11"]), "rounded_id"),
        (month("2025-03", kwh=["many"] * 6 + [300] * 54), "too_many_bad_rows"),
        (month("2025-03", kwh=""), "no_rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_gate_compares_a_delivery_with_those_before(history, rows, code):
    assert codes(history("readings", rows)) - {"missing_zone" * ("ids_" in (code or ""))} == {
        code
    } - {None}


def test_a_refusal_for_bad_rows_names_their_cause(deliver):
    (finding, _) = deliver("readings", month("2025-03", kwh="12 units")).objections
    assert "'kwh' is not a number" in finding.message


def test_a_correction_is_checked_against_history_a_lot_at_a_time(history, tmp_path, settings):
    small = settings.changed({"compute": {"partition_rows": 25}})
    (path := tmp_path / "credits.csv").write_text(month("2025-02", kwh=-300).to_csv(index=False))
    staged = Intake(small, history.stored, tmp_path, 9).stage(Upload(path, "readings"))
    assert [(f.code, f.count) for f in staged.delivery.findings] == [("superseded_bill", 60)]


def test_a_month_may_come_as_a_file_a_zone(history):
    assert not codes(history("readings", month("2025-03", IDS[:12]), month("2025-03", IDS[12:])))


def test_months_delivered_again_do_not_raise_the_bar(history):
    for last in (3, 4):
        rolling = pd.concat(month(f"2025-0{number}") for number in range(1, last + 1))
        assert not codes(history("readings", rolling))
    assert str(arrived_months(history.stored)[-1]) == "2025-04"


def test_a_few_early_reads_are_not_the_next_export(history):
    history("readings", pd.concat([month("2025-03"), month("2025-04", IDS[:5])]))
    assert str(arrived_months(history.stored)[-1]) == "2025-03"


def test_swapped_days_and_months_are_seen_in_the_register_chain(deliver):
    days = pd.date_range("2022-01-05", periods=24, freq="45D")
    chain = pd.DataFrame({"customer_id": "A", "register_start": range(0, 2400, 100)})
    chain["register_end"] = chain["register_start"] + 100
    swapped = chain.assign(
        period_end=[f"{d:%Y-%d-%m}" if d.day <= 12 else f"{d:%Y-%m-%d}" for d in days]
    )
    (finding,) = deliver("readings", swapped).objections
    assert finding.code == "dates_contradict_registers"
    assert "swap_day_and_month" in finding.message
    deliver.stored.clear()
    mended = deliver("readings", swapped, swap_day_and_month=True)
    assert not mended.objections
    assert sorted(pd.read_parquet(mended.delivery.folder)["period_end"]) == list(days.date)


def test_customers_are_the_same_with_and_without_the_carried_copy(deliver):
    for ids, zone in ((IDS, "A"), (IDS[:20], "B"), (IDS[10:30], "C")):
        deliver("customers", pd.DataFrame({"customer_id": ids, "zone": zone}))
    first, _, third = deliver.stored

    def zones(deliveries):
        return Dataset(deliveries).customers(range(BUCKETS))["zone"].value_counts().to_dict()

    assert zones(deliver.stored) == {"A": 30, "B": 10, "C": 20}
    assert zones([first, third]) == {"A": 40, "C": 20}
    (first.folder / "part-0000.parquet").unlink()
    assert zones(deliver.stored) == {"A": 30, "B": 10, "C": 20}


@pytest.mark.skipif(
    "METERSIFT_REAL_DATA" not in os.environ, reason="METERSIFT_REAL_DATA is not set"
)
def test_real_bills_are_all_accounted_for(deliver):
    path = Path(os.environ["METERSIFT_REAL_DATA"]) / "steg" / "readings.parquet"
    staged = deliver("readings", path)
    assert not staged.objections
    assert staged.delivery.rows_stored == len(pd.read_parquet(path, columns=["kwh"]))
