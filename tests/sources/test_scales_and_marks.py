"""A scale, a sign or a mark beside the figures is applied, or stops the file until settled."""

import pandas as pd
import pytest

from metersift.sources.problems import UnreadableFileError


@pytest.mark.parametrize(
    ("remark", "amount"),
    [
        *((each, 5.07) for each in ("cents", "USD cents", "en centavos", "paise")),
        *((each, 507_000) for each in ("'000", "$000s", "miles de pesos", "thousands")),
        ("Rs lakhs", 507e5),
        ("millones", 507e6),
        *((each, 507) for each in ("USD", "$", "M.N.", "Rs.", "KSh", "M-Pesa", "incl. 10% VAT")),
    ],
)
def test_money_is_stored_in_whole_currency(read, remark, amount):
    (row,) = read(f"account,date,Amount ({remark})\nA,2025-04-20,507", "payments")
    assert row["amount"] == amount


def test_each_column_of_money_has_its_own_scale(read):
    content = "id,date,outcome,cost,amount billed\n,,,(cents),\nA,2025-04-20,fraud,$250,70"
    (row,) = read(content, "inspections")
    assert (row["cost"], row["billed_amount"]) == (2.5, 70)


@pytest.mark.parametrize(
    ("title", "header"),
    [
        *(("", f"Amount ({x})") for x in ("K", "x100", "minor units", "dollars and cents")),
        ("Figures in thousands\n", "Amount"),
    ],
)
def test_money_in_an_unclear_scale_stops_the_file(read, title, header):
    content = f"{title}account,date,{header}\nA,2025-04-20,507"
    with pytest.raises(UnreadableFileError, match=r"whole currency(?s:.*)amount=Amount"):
        read(content, "payments")
    assert read(content, "payments", columns={"amount": header})[0]["amount"] == 507


@pytest.mark.parametrize(
    ("content", "times", "as_written"),
    [
        ("Feeder,Month,kWh,MF\nF1,2025-04,250,4", "MF", [250]),
        ("Feeder,Month,MWh,CTR,PTR\nF1,2025-04,2,10/5,2", "CTR*PTR", [2000]),
        ("Feeder,Month,Import kWh,Export kWh,MF\nF1,2025-04,250,10,4", "MF", [250, 10]),
        ("Feeder,MF,Jan-2025,Feb-2025\nF1,4,250,260", "MF", [250, 260]),
    ],
)
def test_supply_beside_a_multiplier_and_no_registers_asks_whether_to_multiply(
    read, content, times, as_written
):
    with pytest.raises(UnreadableFileError) as refusal:
        read(content, "supply")
    assert f"kwh_times={times}" in str(refusal.value)
    for column, factor in ((times, 4), ("", 1)):
        rows = read(content, "supply", columns={"kwh_times": column})
        assert [row["kwh"] for row in rows] == [kwh * factor for kwh in as_written]


def test_a_multiplier_of_one_raises_no_question(read):
    assert read("Feeder,Month,kWh,MF\nF1,2025-04,250,1", "supply")[0]["kwh"] == 250


@pytest.mark.parametrize(
    ("kind", "rating", "loss"),
    [("transformer", 0.25, ""), ("transformer", 10, 12000), ("substation", 20, "")],
)
def test_one_rating_in_mva_among_kva_stops_the_file(read, kind, rating, loss):
    content = "asset,kind,no load loss,rating\nT1,transformer,500,250\nT2,transformer,30,5"
    content += f"\nX,{kind},{loss},{rating}"
    with pytest.raises(UnreadableFileError, match=r"line 4(?s:.*)units\.rated_kva=kVA"):
        read(content, "network")
    assert read(f"{content} MVA", "network")[2]["rated_kva"] == rating * 1000
    assert read(f"{content} kVA", "network")[2]["rated_kva"] == rating
    assert read(content, "network", units={"rated_kva": "kVA"})[2]["rated_kva"] == rating


@pytest.mark.parametrize(
    ("header", "cell", "place"),
    [
        ("Hemisphere", "S", (-31.4, 64.2)),
        ("Hemisphere", "Northern", (31.4, 64.2)),
        ("Hemisphere", "W", (31.4, -64.2)),
        ("Hemisphere", "SW", (-31.4, -64.2)),
        ("Hemisphere", "", (31.4, 64.2)),
        ("Hemisferio", "Sur", (-31.4, 64.2)),
        ("Medidor nuevo", "S", (31.4, 64.2)),
    ],
)
@pytest.mark.parametrize("axes", ["lat,lon", "Y,X"])
def test_a_lone_hemisphere_signs_its_coordinate(read, axes, header, cell, place):
    (row,) = read(f"id,{axes},{header}\nA,31.4,64.2,{cell}", "customers")
    assert (row["latitude"], row["longitude"]) == place


def marked(header, *marks):
    rows = (f"\nC{n},2025-04-20,ok,5,{mark}" for n, mark in enumerate(marks))
    return f"customer,date,outcome,amount,{header}" + "".join(rows)


@pytest.mark.parametrize("table", ["inspections", "payments"])
@pytest.mark.parametrize("marks", [("Keep", "no", "yes"), ("Include?", 0, 1), ("Exclude", "x", "")])
def test_a_row_marked_not_to_be_kept_is_left_out(read, table, marks):
    assert [row["customer_id"] for row in read(marked(*marks), table)] == ["C1"]


@pytest.mark.parametrize("table", ["inspections", "payments"])
def test_an_inactive_row_stops_the_file_until_it_is_said_whether_it_counts(read, table):
    for marks in ((0, 1), (0, 0)):
        with pytest.raises(UnreadableFileError, match=r"meanings\.active\.0=skip"):
            read(marked("Active", *marks), table)
    for meaning, rows in (("skip", 1), ("use", 2)):
        assert len(read(marked("Active", 0, 1), table, meanings={"active": {"0": meaning}})) == rows
    assert len(read(marked("Active", 1, 1), table)) == 2
    assert len(read(marked("Account active", 0, 1), table)) == 2


def test_an_alarm_that_is_over_is_kept(read):
    assert len(read("customer,date,kind,Active\nA,2025-04-20,tamper,0", "events")) == 1


@pytest.mark.parametrize(
    ("header", "cell", "unit", "amount"),
    [
        ("Unit", "cents", "cents", 5.07),
        ("Moneda", "miles de pesos", "thousands", 507_000),
        ("Scale", "1000", "thousands", 507_000),
        ("Basis", "Rs lakhs", "lakhs", 507e5),
    ],
)
def test_a_money_scale_in_a_column_of_its_own_stops_the_file(read, header, cell, unit, amount):
    content = f"account,date,Amount,{header}\nA,2025-04-20,507,{cell}"
    with pytest.raises(UnreadableFileError, match=f"units.amount={unit}"):
        read(content, "payments")
    assert read(content, "payments", units={"amount": unit})[0]["amount"] == amount
    assert read(content, "payments", ignore=[header])[0]["amount"] == 507


def test_a_money_scale_is_seen_above_and_under_the_header_but_not_in_a_name(read):
    with pytest.raises(UnreadableFileError, match="whole currency"):
        read("Unit: cents\naccount,date,Amount\nA,2025-04-20,507", "payments")
    assert read("account,date,Amount\n,,cents\nA,2025-04-20,507", "payments")[0]["amount"] == 5.07
    named = "account,date,Amount,Payer,Currency\nA,2025-04-20,507,Pence,USD\nB,2025-04-20,9,Li,USD"
    assert [row["amount"] for row in read(named, "payments")] == [507, 9]


@pytest.mark.parametrize(
    "ratings", [("", 5), ("", 20, 40, 63), ("", 10, 250, 400), ("T0", 40, 250, 400)]
)
def test_a_bare_rating_that_may_be_in_mva_stops_the_file(read, ratings):
    parent, *figures = ratings
    rows = [f"T{at},transformer,{parent if at else ''},{x}" for at, x in enumerate(figures)]
    content = "\n".join(["asset,kind,parent,rating", *rows])
    with pytest.raises(UnreadableFileError, match=r"line 2.*may be in MVA"):
        read(content, "network")
    assert read(content, "network", units={"rated_kva": "MVA"})[0]["rated_kva"] == 1e3 * figures[0]
    assert read(content.replace("rating", "kVA"), "network")[0]["rated_kva"] == figures[0]


def test_pole_transformers_among_larger_ones_raise_no_question(read):
    rows = read("asset,kind,rating\nT1,transformer,25\nT2,transformer,250", "network")
    assert [row["rated_kva"] for row in rows] == [25, 250]


@pytest.mark.parametrize(
    ("table", "header", "usual", "last", "option"),
    [
        ("network", "asset,kind,kVA", "transformer,250", "transformer,0.4", "units.rated_kva"),
        ("supply", "Feeder,Month,kWh,MF", "2025-04,250,1", "2025-04,250,4", "kwh_times=MF"),
        (
            "payments",
            "account,date,Amount,Unit",
            "2025-04-20,7,USD",
            "2025-04-20,7,cents",
            "=cents",
        ),
    ],
)
def test_a_scale_that_first_differs_on_the_last_line_stops_the_file(
    read, table, header, usual, last, option
):
    lines = [header, *(f"A{number},{usual}" for number in range(20_001)), f"Z,{last}"]
    with pytest.raises(UnreadableFileError, match=option):
        read("\n".join(lines), table)


def test_finances_file_needs_no_outcome_unless_a_column_may_hold_one(read):
    content = "account,visit date,amount collected,{}\nA,2025-04-20,507,{}"
    (row,) = read(content.format("Invoice", "F-1"), "inspections")
    assert (row["collected_amount"], pd.isna(row["outcome"])) == (507, True)
    for header, cell in (("Status", "tampered"), ("Final verdict", "X7"), ("Seals", "cut")):
        with pytest.raises(UnreadableFileError, match="outcome"):
            read(content.format(header, cell), "inspections")
