"""Each declared table and its newer columns."""

import numpy as np
import pytest

from metersift.common.errors import DataRefusedError


def test_supply_is_read_as_bills_are(read):
    content = "Transformador;Mes;Energía (MWh);Export MWh;Alumbrado\nT1;ene-25;1,5;0,25;0,1"
    rows = read(content, "supply")
    assert [(row["asset_id"], row["direction"], row["kwh"]) for row in rows] == [
        ("T1", "import", 1500),
        ("T1", "export", 250),
    ]
    assert np.nansum([row["unmetered_kwh"] for row in rows]) == 100


def test_network_and_events_read_in_their_own_words(read):
    (asset,) = read("Código,Tipo,Padre,kVA\nT1,Trafo,F1,75", "network")
    (event,) = read("Cliente,Fecha,Tipo\nA,2025-01-20,Sello roto", "events")
    assert (asset["kind"], asset["parent_id"], asset["rated_kva"]) == ("transformer", "F1", 75)
    assert (event["occurred_on"], event["kind"]) == ("2025-01-20", "Sello roto")


@pytest.mark.parametrize(
    ("columns", "cells", "period_end", "known_on"),
    [
        ("month,", "2025-01,", "2025-02-01", "2025-02-12"),
        ("read date,", "2025-02-03,", "2025-02-03", "2025-02-12"),
        ("", "", "2025-02-12", None),
    ],
)
def test_an_invoices_date_is_when_a_bill_was_known_unless_it_is_its_only_date(
    read, columns, cells, period_end, known_on
):
    (row,) = read(f"id,{columns}invoice date,kwh\nA,{cells}2025-02-12,9")
    assert (row["period_end"], row.get("known_on")) == (period_end, known_on)


def test_an_invoices_date_is_read_in_the_order_that_follows_its_period(read):
    (row,) = read("id,month,invoice date,kwh\nA,2025-01,09/02/2025,9")
    assert row["known_on"] == "2025-02-09"


def test_an_unknown_outcome_is_named_and_shown(opened):
    (rows,) = opened("id,date,result\nA,2025-01-20,ok\nB,2025-01-20,Dog", "inspections")
    (verdict,) = rows.verdicts.kinds
    assert "'Dog'" in verdict.finding.reason
    assert rows.values(verdict, [1]) == ["Dog"]


@pytest.mark.parametrize("units", [",,kVA,", ",,(amps),°", "-,,kW,m2", ",,$,", ",,-,-"])
def test_a_units_row_among_customers_is_not_a_bad_row(verdicts, units):
    content = f"id,zone,load,latitude\n{units}\nA,N,5,40.1"
    assert verdicts(content, table="customers") == {"units_row": [2]}


def test_dates_in_both_orders_are_refused(read):
    days = ("15/01/2025", "15/02/2025", "01/16/2025", "02/16/2025", "03/04/2025")
    with pytest.raises(DataRefusedError, match="both orders"):
        read("id,read date,kwh\n" + "".join(f"A,{day},1\n" for day in days))


@pytest.mark.parametrize(
    ("stamp", "zone", "day"),
    [
        ("2025-01-31 23:59:59", None, "2025-02-01"),
        ("2025-01-31T13:00:00Z", None, "2025-02-01"),
        ("2025-01-31T16:20:00Z", None, "2025-01-31"),
        ("2025-02-01T01:00:00Z", "America/Lima", "2025-01-31"),
    ],
)
def test_a_bill_that_ends_at_a_local_midnight_ends_on_that_day(read, stamp, zone, day):
    assert read(f"id,end,kwh\nA,{stamp},9", timezone=zone)[0]["period_end"] == day


def test_an_opening_of_zero_is_a_new_meter_where_that_fits_its_use(months):
    content = "id,month,previous reading,current reading\nA,2025-01,5,300\nA,2025-02,0,310"
    assert months(content) == {"2025-01": 295, "2025-02": 310}
    with pytest.raises(DataRefusedError, match="always 0"):
        months(content.replace(",5,", ",0,"))
