import numpy as np
import pandas as pd
import pytest

from metersift.common.errors import DataRefusedError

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
    assert len(verdicts(content)["incomplete_day"]) == 34


def test_a_repeated_interval_counts_once_and_a_contradicted_one_not_at_all(months, verdicts):
    content = csv(start=[*STARTS, STARTS[0], STARTS[50]], kwh=[*KWH, 1, 7])
    assert months(content) == {"2025-01": 191, "2025-02": 384}
    assert verdicts(content) == {"repeated_interval": [386], "conflicting_interval": [52, 387]}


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
