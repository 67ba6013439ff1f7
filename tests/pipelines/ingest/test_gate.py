import os
import re
from pathlib import Path

import pandas as pd
import pytest

from metersift.common.errors import DataRefusedError
from metersift.pipelines.export import monthly_series_in_parts
from metersift.pipelines.ingest.pipeline import dry_run, ingest_files
from metersift.settings.sources import Upload
from metersift.store.dataset import ALL_BUCKETS, Dataset
from metersift.store.deliveries import withdraw
from tests.helpers import DATA
from tests.pipelines.ingest.files import IDS, customers, month

NETWORK = pd.DataFrame(
    {
        "asset_id": ["F1", "F2", "T1", "T2"],
        "kind": ["feeder", "feeder", "transformer", "transformer"],
        "parent_id": [None, None, "F1", "F2"],
    }
)


def refusal(operator, table, *contents, **options):
    with pytest.raises(DataRefusedError) as refused:
        operator.send(table, *contents, **options)
    return str(refused.value)


def override_codes(message):
    return set(re.findall(r"--override (\w+)", message))


def finding(delivery, code):
    (found,) = [each for each in delivery.findings if each.code == code]
    return found


def named(delivery, code):
    return [str(each) for each in finding(delivery, code).examples]


def test_a_single_bill_takes_inclusive_end_dates_from_its_file(newcomer):
    rows = pd.read_csv(DATA / "cases" / "inclusive-end-dates.csv")
    newcomer.send("readings", pd.concat([rows, rows[:1].assign(customer_id="B")]))
    series = pd.concat(monthly_series_in_parts(newcomer.job.dataset, 3))
    assert series.loc[series["customer_id"] == "B", "kwh"].tolist() == [170, 130]


def test_every_row_is_stored_quarantined_or_counted(newcomer):
    rows = month("2025-01").astype(str)
    rows.loc[3, "kwh"], rows.loc[5, "customer_id"], rows.loc[7, "kwh"] = "=1+1", "", "n/a"
    (delivery,) = newcomer.send("readings", rows)
    quarantine = pd.read_csv(newcomer.job.workspace / "quarantine" / f"{delivery.id}.csv")
    assert (delivery.rows_stored, delivery.rows_quarantined, delivery.rows_filtered) == (57, 2, 1)
    assert dict(quarantine[["line", "code"]].to_numpy()) == {5: "not_a_number", 7: "missing_id"}
    assert "'=1+1" in quarantine["3: kwh"].tolist()
    assert len(pd.read_parquet(delivery.folder)) == 57
    assert named(delivery, "not_a_number") == ["line 5: =1+1"]
    assert "=1+1" not in (delivery.folder / "_manifest.json").read_text()


@pytest.mark.parametrize(
    ("rows", "codes"),
    [
        (month("2025-03", IDS[::2]), "truncated_export"),
        (month("2025-03", IDS[12:]), "missing_zone"),
        (month("2025-03", kwh=300_000), "unit_shift"),
        (month("2025-03", kwh=0.3), "unit_shift"),
        (month("2025-02", kwh=300_000), "unit_shift"),
        (month("2025-03", kwh=0), "month_of_zeros"),
        (month("2025-03", [f"X{each}" for each in IDS]), "ids_unmatched missing_zone"),
        (month("2025-03", [each.lstrip("0") for each in IDS]), "ids_lost_zeros missing_zone"),
        (month("2025-03", [*IDS[1:], "1.23E+11"]), "rounded_id"),
        (month("2025-03", kwh=["many"] * 6 + [300] * 54), "too_many_bad_rows"),
        (pd.concat([month("2025-03"), month("2025-03", IDS[::5], 900)]), "energy_lost"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_gate_compares_a_delivery_with_those_before(operator, rows, codes):
    assert override_codes(refusal(operator, "readings", rows)) == set(codes.split())
    assert len(operator.job.dataset.deliveries) == 2


def test_a_file_with_nothing_to_store_cannot_be_overridden(operator):
    message = refusal(operator, "readings", month("2025-03", kwh=""), accepted={"no_rows": "sure"})
    assert "[no_rows]" in message
    assert "--override" not in message


def test_a_correction_is_checked_against_history_a_lot_at_a_time(operator):
    operator.job.settings = operator.job.settings.changed({"compute": {"partition_rows": 25}})
    (credits,) = operator.send("readings", month("2025-02", kwh=-300))
    assert [(f.code, f.count) for f in credits.findings] == [("superseded_bill", 60)]


def test_a_month_may_come_as_a_file_a_zone(operator):
    operator.send("readings", month("2025-03", IDS[:12]), month("2025-03", IDS[12:]))
    assert operator.latest_month == "2025-03"


def test_months_delivered_again_do_not_raise_the_bar(operator):
    for last in (3, 4):
        operator.send("readings", pd.concat(month(f"2025-0{n}") for n in range(1, last + 1)))
    assert operator.latest_month == "2025-04"


def test_a_month_stays_when_its_first_version_is_withdrawn(operator):
    (wrong,) = operator.send("readings", month("2025-03", kwh=1000))
    operator.send("readings", month("2025-03"))
    withdraw(operator.job.workspace, wrong, "")
    assert operator.latest_month == "2025-03"


def test_stray_bills_are_reported_and_make_no_month(operator):
    strays = [month(f"2025-0{number}", IDS[:1]) for number in (5, 6, 7, 8)]
    (delivery,) = operator.send("readings", pd.concat([month("2025-03"), *strays]))
    assert "1 in 2025-08" in finding(delivery, "stray_bills").message
    assert operator.latest_month == "2025-03"
    assert "[truncated_export]" in refusal(operator, "readings", month("2025-04", IDS[::2]))


def test_accepting_a_short_month_accepts_its_like_and_not_its_strays(operator):
    short = pd.concat([month("2025-03", IDS[::6]), month("2025-04", IDS[:1])])
    operator.send("readings", short, accepted={"truncated_export": "The rest were sold"})
    assert operator.latest_month == "2025-03"
    operator.send("readings", month("2025-04", IDS[::6]))
    assert operator.latest_month == "2025-04"


def test_a_renamed_zone_is_accepted_and_still_missed(operator):
    operator.send("customers", customers(hills="Highlands"))
    assert "Zone 'highlands'" in refusal(operator, "readings", month("2025-03", IDS[12:]))
    operator.send("readings", month("2025-03"))
    assert "Zone 'highlands'" in refusal(operator, "readings", month("2025-04", IDS[12:]))


def test_swapped_days_and_months_are_seen_in_the_register_chain(newcomer):
    days = pd.date_range("2022-01-05", periods=24, freq="45D")
    chain = pd.DataFrame({"customer_id": "A", "register_start": range(0, 2400, 100)})
    chain["register_end"] = chain["register_start"] + 100
    swapped = chain.assign(
        period_end=[f"{d:%Y-%d-%m}" if d.day <= 12 else f"{d:%Y-%m-%d}" for d in days]
    )
    assert "swap_day_and_month=true" in refusal(newcomer, "readings", swapped)
    (mended,) = newcomer.send("readings", swapped, swap_day_and_month=True)
    assert sorted(pd.read_parquet(mended.folder)["period_end"]) == list(days.date)


def test_first_reads_alone_are_refused_but_open_the_next_file(newcomer):
    first, second = (
        pd.DataFrame({"customer_id": IDS, "period_end": day, "register_end": register})
        for day, register in (("2025-01-15", 1000), ("2025-02-15", 1300))
    )
    assert override_codes(refusal(newcomer, "readings", first)) == {"no_months"}
    assert len(newcomer.send("readings", first, second)) == 2


def test_customers_are_the_same_with_and_without_the_carried_copy(newcomer):
    for ids, zone in ((IDS, "A"), (IDS[:20], "B"), (IDS[10:30], "C")):
        newcomer.send("customers", pd.DataFrame({"customer_id": ids, "zone": zone}))
    first, second, third = newcomer.job.dataset.deliveries

    def zones(*deliveries):
        return Dataset(deliveries).customers(ALL_BUCKETS)["zone"].value_counts().to_dict()

    assert zones(first, third) == {"A": 40, "C": 20}
    (first.folder / "part-0000.parquet").unlink()
    assert zones(first, second, third) == {"A": 30, "B": 10, "C": 20}


def test_a_column_that_identifies_customers_is_announced(newcomer):
    (delivery,) = newcomer.send("customers", customers().assign(dni=range(70_000, 70_060)))
    assert "'dni'" in finding(delivery, "identifier_column").message


def test_a_repeated_asset_is_refused(newcomer):
    assert "[repeated_asset]" in refusal(newcomer, "network", pd.concat([NETWORK, NETWORK[2:3]]))


def test_a_loop_is_refused_across_deliveries_but_not_across_time(newcomer):
    def fed(asset, parent, since):
        row = {"asset_id": asset, "kind": "feeder", "parent_id": parent, "valid_from": since}
        return pd.DataFrame([row])

    newcomer.send("network", pd.concat([NETWORK, fed("F2", "F1", "2024-01-01")]))
    reversal = fed("F1", "F2", "2025-01-01")
    message = refusal(newcomer, "network", reversal, accepted={"network_loop": "sure"})
    assert re.search(r"From 2025-01-01, the network has a loop: F. feeds F. feeds F.", message)
    assert newcomer.send("network", pd.concat([reversal, fed("F2", None, "2025-01-01")]))


def test_ids_that_are_not_in_the_network_are_named_whichever_comes_first(newcomer):
    placed = pd.DataFrame({"customer_id": ["A", "B", "C"], "transformer": ["T1", "T9", None]})
    newcomer.send("customers", placed)
    (network,) = newcomer.send("network", NETWORK)
    assert named(network, "unknown_transformer") == ["B (transformer T9)"]
    supplied = month("2025-01", ["T1", "F1", "T7"]).rename(columns={"customer_id": "asset_id"})
    (supply,) = newcomer.send("supply", supplied)
    assert named(supply, "unknown_asset") == ["T7"]


def test_supply_and_events_pass_the_same_gate(operator):
    def supplied(name, kwh):
        return month(name, kwh=kwh).rename(columns={"customer_id": "asset_id"})

    operator.send("supply", supplied("2025-01", 9000))
    assert "[unit_shift]" in refusal(operator, "supply", supplied("2025-02", 9))
    events = pd.DataFrame({"customer_id": IDS, "occurred_on": "2025-02-03", "kind": "tip"})
    events.loc[0, "kind"], events.loc[1, "occurred_on"] = None, "2099-01-01"
    (delivery,) = operator.send("events", events)
    assert named(delivery, "missing_kind") == ["line 2: (empty)"]
    assert named(delivery, "date_out_of_range") == ["line 3: 2099-01-01"]


REAL = Path(os.environ.get("METERSIFT_REAL_DATA", "absent"))
needs_real_data = pytest.mark.skipif(not REAL.exists(), reason="METERSIFT_REAL_DATA is not set")


@needs_real_data
def test_real_bills_are_all_accounted_for(tmp_path):
    path = REAL / "steg" / "readings.parquet"
    (staged,) = dry_run(tmp_path, [], Upload(path, "readings"), tmp_path).staged
    assert not staged.objections
    assert staged.delivery.rows_stored == len(pd.read_parquet(path, columns=["kwh"]))


@needs_real_data
def test_a_real_network_needs_no_options(new_job):
    tables = ("network", "customers", "readings", "supply")
    uploads = [Upload(REAL / "aneel" / f"{table}.parquet", table) for table in tables]
    stored = [each.rows_stored for each in ingest_files(new_job, uploads)]
    assert stored == [len(pd.read_parquet(each.path)) for each in uploads]


def csv(*lines):
    return pd.DataFrame([line.split(",") for line in lines[1:]], columns=lines[0].split(","))


@pytest.mark.parametrize(
    ("table", "columns"), [("inspections", "inspected_on,outcome"), ("events", "occurred_on,kind")]
)
def test_a_row_may_name_an_asset_or_a_place_instead_of_a_customer(operator, table, columns):
    operator.send("network", NETWORK)
    subjects = ["00001,T1,Market", ",T1,Market", ",T9,", ",,Total petrol station"]
    rows = csv(
        f"customer_id,asset_id,place,{columns}", *(f"{s},2025-03-03,fraud" for s in subjects)
    )
    (delivery,) = operator.send(table, rows)
    stored = Dataset([delivery]).rows_as_stored(table).sort_values("line")
    assert stored[["customer_id", "asset_id", "place"]].fillna("").to_numpy().tolist() == [
        ["00001", "", ""],
        ["", "T1", ""],
        ["", "T9", ""],
        ["", "", "Total petrol station"],
    ]
    assert stored["bucket"].tolist()[1:] == [0, 0, 0]
    assert [each.code for each in delivery.findings] == ["unknown_asset"]
    assert named(delivery, "unknown_asset") == ["line 4: asset_id T9"]

    (delivery,) = operator.send(table, csv(f"lugar,{columns}", "Market,2025-03-04,fraud"))
    assert "customer_id" in delivery.columns
    assert Dataset([delivery]).rows_as_stored(table)["place"].tolist() == ["Market"]
    assert "missing_id" in refusal(operator, table, csv(f"place,{columns}", ",2025-03-04,fraud"))


def test_a_row_with_no_outcome_is_never_dropped_in_silence(operator):
    header = "customer_id,inspected_on,outcome,recovered_kwh,note,crew,sheet_code"
    lines = ["00001,2025-03-03,,900,,1,x", "00002,,,,dog,1,x", "00003,,,,,1,x", "00004,soon,,,,1,"]
    (delivery,) = operator.send("inspections", csv(header, *lines))
    (stored,) = Dataset([delivery]).rows("inspections").to_dict("records")
    assert pd.isna(stored["outcome"])
    assert stored["recovered_kwh"] == 900
    assert {each.code: each.lines for each in delivery.findings} == {
        "missing_outcome": (2,),
        "unfinished_row": (3, 5),
        "not_visited": (4,),
    }

    (delivery,) = operator.send("inspections", csv(header, lines[1]))
    assert (delivery.rows_stored, delivery.rows_quarantined) == (0, 1)
    assert Dataset([delivery]).inspections(ALL_BUCKETS).empty


@pytest.mark.parametrize(
    ("columns", "cells", "kind_of_finding"),
    [("Finding", "fraud", None), ("Finding,Result", "bypass,fraud", "bypass")],
)
def test_a_finding_is_the_outcome_only_where_there_is_no_other(
    operator, columns, cells, kind_of_finding
):
    (delivery,) = operator.send(
        "inspections", csv(f"id,date,{columns}", f"00001,2025-03-03,{cells}")
    )
    (stored,) = Dataset([delivery]).rows("inspections").to_dict("records")
    assert (stored["outcome"], stored.get("finding")) == ("fraud", kind_of_finding)


def test_equal_payments_and_reversals_are_kept_and_one_of_nothing_is_not(operator):
    lines = ["00001,2025-03-03,$50.00"] * 30 + ["00001,2025-03-09,(50.00)", "00002,2025-03-09,0"]
    (delivery,) = operator.send("payments", csv("Cliente,Fecha de pago,Importe", *lines))
    assert Dataset([delivery]).rows("payments")["amount"].tolist() == [50] * 30 + [-50]
    assert finding(delivery, "missing_amount").lines == (33,)


def supply(t1, t2):
    return csv("asset_id,month,kwh", f"T1,2025-02,{t1}", f"T2,2025-02,{t2}")


@pytest.fixture
def wired(operator):
    """Each transformer feeds 30 customers, who are billed 305 kWh a day together."""
    operator.send("network", NETWORK.assign(rated_kva=[None, None, 500, 500]))
    operator.send("customers", customers().assign(transformer=["T1", "T2"] * 30))
    return operator


def test_a_constant_factor_is_a_misread_column_before_it_is_a_theft(wired):
    for misread, said in [
        (supply(400_000, 10_000), "supplied about 47 times what their customers were billed"),
        (supply(250, 250), "billed about 34 times what was supplied"),
        (csv("asset_id,month,kwh", "F1,2025-02,1080000"), "supplied about 126 times"),
        (supply(10**7, 10**7), "30 times what their rated_kva can carry"),
    ]:
        assert said in refusal(wired, "supply", misread)
    (heavy_theft_and_a_dead_meter,) = wired.send("supply", supply(30_000, 20))
    assert heavy_theft_and_a_dead_meter.findings == []


def test_a_transformer_with_few_known_customers_is_only_named(wired):
    wired.send("customers", customers().assign(transformer=["T2"] + ["T1"] * 59))
    (delivery,) = wired.send("supply", supply(19_000, 9_000))
    assert named(delivery, "supply_off_bills") == ["T2 (32 times)"]


def test_coordinates_are_set_against_the_territory(operator):
    placed = customers().assign(latitude=[-9999, 40.4] + [-31.4] * 58, longitude=-64.2)
    (delivery,) = operator.send("customers", placed)
    assert (delivery.rows_stored, finding(delivery, "bad_coordinates").lines) == (60, (2,))
    assert finding(delivery, "far_coordinates").lines == (3,)
    for latitude, longitude in [(31.4, 64.2), (-64.2, -31.4)]:
        mirrored = NETWORK.assign(latitude=latitude, longitude=longitude)
        assert "with another sign" in refusal(operator, "network", mirrored)
    (new_region,) = operator.send("network", NETWORK.assign(latitude=-24.8, longitude=-65.4))
    assert finding(new_region, "far_coordinates").severity == "warning"


def test_dates_are_set_against_the_bills(operator):
    visits = pd.DataFrame({"customer_id": IDS, "date": "1998-03-03", "outcome": "clean"})
    assert "over a year before the bills" in refusal(operator, "inspections", visits)
    (delivery,) = operator.send(
        "inspections", visits.assign(date=["2025-12-03"] + ["2025-03-12"] * 59)
    )
    assert finding(delivery, "dates_outside_bills").lines == (2,)
