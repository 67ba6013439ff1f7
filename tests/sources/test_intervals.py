import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from metersift.common.errors import DataRefusedError
from metersift.consumption.bills import ledger_of
from metersift.consumption.monthly import daily_averages, monthly_series
from metersift.consumption.periods import periods_of

QUARTER = pd.Timedelta("15min")
STARTS = pd.date_range("2025-01-30", "2025-02-03", freq=QUARTER, inclusive="left")
KWH = np.where(STARTS.month == 1, 1, 2)
RIGHT = {"2025-01": 192, "2025-02": 384}


def csv(**columns):
    frame = pd.DataFrame({"id": "A", **columns})
    return frame.rename(columns=lambda name: name.replace("_", " ")).to_csv(index=False)


def a_row_a_day(names):
    days = pd.DataFrame(KWH.reshape(-1, 96), columns=names)
    return csv(date=STARTS[::96], **days)


SHAPES = {
    "start": csv(interval_start=STARTS, kwh=KWH),
    "end": csv(interval_end=STARTS + QUARTER, kwh=KWH),
    "both": csv(start=STARTS, end=STARTS + QUARTER, Wh=KWH * 1000),
    "one stamp, from midnight": csv(timestamp=STARTS, kwh=KWH),
    "one stamp, to midnight": csv(timestamp=STARTS + QUARTER, kwh=KWH),
    "newest first": csv(timestamp=STARTS[::-1], kwh=KWH[::-1]),
    "spreadsheet days": csv(timestamp=(45687 + np.arange(384) / 96).round(6), kwh=KWH),
    "twelve hours": csv(datetime=STARTS.strftime("%m/%d/%Y %I:%M %p"), kwh=KWH),
    "date and times": csv(
        date=STARTS.date,
        start_time=STARTS.strftime("%H:%M"),
        end_time=(STARTS + pd.Timedelta("14min")).strftime("%H:%M"),
        usage=KWH,
    ),
    "numbered hours": csv(
        fecha=STARTS[::4].strftime("%d/%m/%Y"), hora=STARTS[::4].hour + 1, consumo=4 * KWH[::4]
    ),
    "a register": csv(timestamp=[*STARTS, STARTS[-1] + QUARTER], reading=np.cumsum([5000, *KWH])),
    "export beside it": csv(timestamp=STARTS, import_kwh=KWH, export_kwh=3),
    "columns by time": a_row_a_day(STARTS[:96].strftime("%H:%M")),
    "columns by number": a_row_a_day([f"kWh {n}" for n in range(1, 97)]),
    "a row a day": csv(date=STARTS[::96], kwh=96 * KWH[::96]),
}


@pytest.mark.parametrize("name", SHAPES)
def test_every_shape_of_intervals_gives_the_same_months(months, name):
    assert months(SHAPES[name]) == RIGHT


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx"])
def test_stamps_keep_their_time_in_typed_files(months, tmp_path, name):
    frame = pd.DataFrame({"id": "A", "timestamp": STARTS, "kwh": KWH})
    (frame.to_parquet if "parquet" in name else frame.to_excel)(tmp_path / name, index=False)
    assert months(None, name=name) == RIGHT


def test_rows_in_any_order_add_up_across_batches_and_parts(
    months, opened, small_batches, monkeypatch
):
    monkeypatch.setattr("metersift.sources.intervals.spool._PART_ROWS", 300)
    quarters = pd.DataFrame({"start": STARTS, "kwh": KWH})
    hours = quarters[::4].assign(kwh=lambda rows: 4 * rows["kwh"])
    rows = pd.concat([quarters.assign(id="A"), quarters.assign(id="B"), hours.assign(id="C")])
    content = rows.sample(frac=1, random_state=0).to_csv(index=False)
    assert months(content) == {month: 3 * kwh for month, kwh in RIGHT.items()}
    assert sum(each.rows_read for each in opened(content)) == len(rows)


@pytest.mark.parametrize(("first", "hours"), [("2025-03-29", 71), ("2025-10-25", 73)])
@pytest.mark.parametrize("stamps", ["local", "local, zone given", "with offsets", "utc"])
def test_no_hour_is_lost_or_doubled_when_clocks_change(opened, first, hours, stamps):
    local = pd.date_range(first, periods=4 * hours, freq=QUARTER, tz="Europe/Madrid")
    written = {"with offsets": local, "utc": local.tz_convert("UTC")}.get(
        stamps, local.tz_localize(None)
    )
    zone = "Europe/Madrid" if stamps in ("utc", "local, zone given") else None
    export = opened(csv(start=written, kwh=0.25), timezone=zone)
    days = pd.concat(rows.typed[rows.verdicts.is_kept] for rows in export)
    assert days["kwh"].tolist() == [24, hours - 48, 24]
    assert not export.findings


def test_utc_stamps_fall_in_local_months_once_the_zone_is_given(months, opened):
    content = csv(start=STARTS.tz_localize("America/Bogota").tz_convert("UTC"), kwh=KWH)
    assert months(content, timezone="America/Bogota") == RIGHT
    list(export := opened(content))
    assert "days_in_utc" in [finding.code for finding in export.findings]


def test_a_small_gap_keeps_its_day_and_a_large_one_loses_it(months, verdicts):
    kept = np.r_[0:10, 20:96, 96:130, 192:384]
    content = csv(start=STARTS[kept], kwh=KWH[kept])
    assert months(content) == {"2025-01": 86, "2025-02": 384}
    assert not verdicts(content), "the rest of the day may still come"


def test_a_repeated_interval_counts_once_and_a_contradicted_one_not_at_all(months, verdicts):
    content = csv(start=[*STARTS, STARTS[0], STARTS[50]], kwh=[*KWH, 1, 7])
    assert months(content) == {"2025-01": 191, "2025-02": 384}
    assert verdicts(content) == {"repeated_interval": [386], "conflicting_interval": [52, 387]}


FEBRUARY = pd.date_range("2025-02-01", "2025-03-01", freq="h", inclusive="left")


@pytest.mark.parametrize("hour", [1, 5, 12, 23])
@pytest.mark.parametrize(("day", "overlap"), [(8, 0), (10, 0), (10, 3)])
def test_a_day_cut_between_two_deliveries_keeps_all_its_energy(months, day, hour, overlap):
    cut = 24 * (day - 1) + hour
    parts = [csv(start=hours, kwh=1) for hours in (FEBRUARY[: cut + overlap], FEBRUARY[cut:])]
    assert months(*parts) == months(*parts[::-1]) == months(*parts, *parts) == {"2025-02": 672}


@settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(cuts=st.lists(st.integers(1, 47), min_size=1, max_size=4, unique=True))
def test_intervals_dealt_to_two_deliveries_add_up_exactly(months, cuts):
    kwh = np.arange(len(STARTS)) % 37
    is_late = np.searchsorted(sorted(cuts), np.arange(len(STARTS)) // 8, "right") % 2 == 1
    parts = (csv(start=STARTS[rows], kwh=kwh[rows]) for rows in (~is_late, is_late))
    assert months(*parts) == {"2025-01": kwh[:192].sum(), "2025-02": kwh[192:].sum()}


def test_a_register_cut_in_the_day_keeps_its_midnight_reads(months):
    reads = pd.DataFrame({"timestamp": STARTS, "reading": np.cumsum([5000, *KWH[:-1]])})
    first, second = csv(**reads[:212]), csv(**reads[212:])
    assert months(first, second)["2025-01"] == 192
    assert months(csv(**reads[:145])) == {"2025-01": 96}


@pytest.mark.parametrize("shape", ["a row an interval", "a row a day"])
def test_a_day_with_gaps_counts_for_the_time_that_was_measured(opened, shape):
    is_measured = (FEBRUARY.hour < 9) | (FEBRUARY.hour >= 15)
    content = csv(start=FEBRUARY[is_measured], kwh=1)
    if shape == "a row a day":
        hours = np.where(is_measured, 1, np.nan).reshape(-1, 24)
        names = FEBRUARY[:24].strftime("%H:%M")
        content = csv(date=FEBRUARY[::24], **pd.DataFrame(hours, columns=names))
    ledger = ledger_of(pd.concat(rows.typed[rows.verdicts.is_kept] for rows in opened(content)))
    month = monthly_series(ledger).iloc[0]
    assert (month["kwh"], month["days_covered"]) == (28 * 18, 21)
    march = np.array(["2025-03"], "datetime64[M]").astype(int)
    assert daily_averages(periods_of(ledger.bills).rows, march, 1).item() == pytest.approx(24)


def test_a_whole_day_corrects_its_parts_and_a_part_does_not_shorten_it(months):
    whole, part = csv(start=FEBRUARY[:48], kwh=2), csv(start=FEBRUARY[3:45], kwh=1)
    assert months(part, whole) == months(whole, part) == {"2025-02": 96}


def test_overlapping_deliveries_count_a_day_once(months):
    parts = (csv(start=STARTS[rows], kwh=KWH[rows]) for rows in (slice(288), slice(96, None)))
    assert months(*parts) == RIGHT


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (
            "100,NEM12,200506081149,UNITEDDP,NEMMCO\n200,NEM1201009,E1E2,1,E1,N1,01009,kWh,30,",
            "NEM12",
        ),
        ('<?xml version="1.0"?>\n<feed xmlns:espi="http://naesb.org/espi">', "Green Button"),
    ],
)
def test_other_interval_formats_are_refused_by_name(opened, content, name):
    with pytest.raises(DataRefusedError, match=name):
        opened(content)
