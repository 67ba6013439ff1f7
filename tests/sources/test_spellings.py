import bz2
import gzip
import io
import lzma
from datetime import date

import openpyxl
import pandas as pd
import pytest

from metersift.common.errors import DataRefusedError, UsageError

CLEAN = """customer_id,period_start,period_end,kwh
007,2025-01-15,2025-02-14,1500.5
Ñ8,2025-02-14,2025-03-16,900
"""
BILLS = [("007", "2025-01-15", "2025-02-14", 1500.5), ("Ñ8", "2025-02-14", "2025-03-16", 900)]


def bills(rows):
    return [
        (r["customer_id"], r["period_start"], r["period_end"], round(r["kwh"], 4)) for r in rows
    ]


def with_dates(*spellings):
    text = CLEAN.replace(",", ";")
    for iso, spelling in zip(("2025-01-15", "2025-02-14", "2025-03-16"), spellings, strict=True):
        text = text.replace(iso, spelling)
    return text


SAME = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "blank lines": CLEAN.replace("\n", "\r\n\r\n"),
    "spaces and quotes": CLEAN.replace("007,", '"007", ').replace(",900", ', "900"'),
    "trailing separator": CLEAN.replace(".5\n", ".5,\n").replace("900\n", "900,\n"),
    "titles and a total": "Bills, 2025\nAccount,12\n\n" + CLEAN + "TOTAL,,,2400.5\nEnd of report\n",
    "repeated header": CLEAN + CLEAN.splitlines()[0],
    "upper case": CLEAN.upper(),
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "decomposed accents": CLEAN.replace("Ñ", "N\u0303"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decimal comma": CLEAN.replace(",", ";").replace("1500.5", "1.500,5"),
    "thousands comma": CLEAN.replace("1500.5", '"1,500.5"'),
    "thousands space": CLEAN.replace(",", ";").replace("1500.5", "1\u00a0500,5"),
    "day first": with_dates("15/01/2025", "14/02/2025", "16/03/2025"),
    "month first": with_dates("1/15/25", "2/14/25", "3/16/25"),
    "spreadsheet days": with_dates("45672", "45702", "45732"),
    "compact": with_dates("20250115", "20250214", "20250316"),
    "with times": with_dates("2025-01-15T00:00:00Z", "2025-02-14 08:30", "16.03.2025 9:00"),
    "month names": with_dates("15 de enero de 2025", "14-fev-25", "March 16th, 2025"),
    "portuguese": "Unidade Consumidora,Data Início,Data Fim,Consumo\n" + CLEAN.split("\n", 1)[1],
    "composed headers": "Contract Account,Service Start Date,Service End Date,kWh Used\n"
    + CLEAN.split("\n", 1)[1],
    "the period in one cell": "Account,Billing Period,Usage\n"
    "007,01/15/2025 - 02/14/2025,1500.5\nÑ8,Feb 14 2025 to Mar 16 2025,900\n",
    "the period in Spanish": "Cuenta;Periodo;Consumo\n"
    "007;Del 15/01/2025 al 14/02/2025;1500,5\nÑ8;14/02/25–16/03/25;900\n",
    "megawatt hours": CLEAN.replace("kwh", "Usage (MWh)")
    .replace("1500.5", "1.5005")
    .replace("900", "0.9"),
    "units row": CLEAN.replace("kwh\n", "energy\n,,,Wh\n")
    .replace("1500.5", "1500500")
    .replace("900", "900000"),
    "unit in the title": "Use in Wh\n"
    + CLEAN.replace("kwh", "use").replace("1500.5", "1500500").replace("900", "900000"),
    "unit in the cells": CLEAN.replace(",", ";")
    .replace("1500.5", "1.500,5\u00a0kWh")
    .replace("900", "900KWH"),
    "cost beside use": CLEAN.replace("kwh", "Usage (kWh),Usage (Cost)").replace(".5\n", ".5,9\n"),
}


@pytest.mark.parametrize("name", SAME)
def test_a_file_as_people_save_it_reads_the_same(read, name):
    assert bills(read(SAME[name])) == BILLS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("name", ["õnõsmõ", "蛡苗庺芗", "щвЧъ", "° –b°b€", "Smith"])
@pytest.mark.parametrize("others", [0, 3, 50])
def test_an_unusual_name_does_not_sway_the_encoding(read, encoding, name, others):
    text = f"customer_id,name,zone\n1,{name},a\n"
    text += "".join(f"{n},Name {n},b\n" for n in range(others))
    assert read(text.encode(encoding), "customers")[0]["name"] == name


@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("Recovered (MWh)", "1.5"),
        ("Energía recuperada en Wh", "1500000"),
        ("Recovered\n,,,MWh", "1.5"),
        ("Recovered", "1500 kWh"),
    ],
)
def test_recovered_energy_is_read_in_its_own_unit(read, header, value):
    text = f"id,date,outcome,{header}\nA,2025-01-20,fraud,{value}\n"
    assert [row["recovered_kwh"] for row in read(text, "inspections", unit="kBtu")] == [1500]


def test_a_cell_in_another_unit_than_its_column_is_not_kept(read):
    rows = read("id,month,kwh\nA,2025-01,2 MWh\nA,2025-02,3 Wh\nA,2025-03,4 kWh\n")
    assert [row["kwh"] for row in rows] == [4]


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_compressed_files(read, suffix, module):
    assert bills(read(module.compress(CLEAN.encode()), name=f"a.csv.{suffix}")) == BILLS


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_a_workbook_mixes_true_numbers_with_local_text_across_sheets(read):
    header = ["Cliente", "Mes", "Consumo"]
    content = workbook(
        notes=[["Read me"]],
        north=[["Title"], header, [731, date(2025, 1, 1), 1.234]],
        south=[header, ["0731", "feb-25", "1.234,5"]],
    )
    assert sorted(bills(read(content, name="a.xlsx"))) == [
        ("0731", "2025-02-01", "2025-03-01", 1234.5),
        ("731", "2025-01-01", "2025-02-01", 1.234),
    ]
    assert len(read(content, name="a.xlsx", sheet="North")) == 1


def test_parquet_ids_that_became_numbers_are_text(read, tmp_path):
    rows = pd.DataFrame(
        {"customer_id": [731.0], "month": pd.period_range("2025-01", periods=1, freq="M")}
    )
    rows.assign(kwh=31).to_parquet(tmp_path / "a.parquet")
    assert bills(read(None, name="a.parquet")) == [("731", "2025-01-01", "2025-02-01", 31)]


@pytest.mark.parametrize(
    "text",
    [
        "id,año,mes,kwh\nA,2025,enero,31\nA,2025,2,28",
        "id,month,kwh\nA,202501,31\nA,02/2025,28",
        "id,ene-25,feb-25,mar-25,Total\nA,31,28,,59",
        "id,kwh_2025_01,kwh_2025_02\nA,31,28",
        "id,Year,Jan,Feb\nA,2025,31,28",
        "id,2_anterior,1_anterior,fecha_inspeccion\nA,31,28,2025-03-20",
        "id,read date,days,kwh\nA,2025-02-01,31,31\nA,2025-03-01,28,28",
        "id,from,to,kwh\nA,01/01/2025,01/02/2025,31\nA,01/02/2025,01/03/2025,28",
        "id,from,to,kwh\nA,01/01/2025,02/01/2025,31\nA,02/01/2025,03/01/2025,28",
    ],
)
def test_every_shape_gives_the_same_months(read, text):
    expected = [("A", "2025-01-01", "2025-02-01", 31), ("A", "2025-02-01", "2025-03-01", 28)]
    assert bills(read(text)) == expected


def test_a_mapping_sums_columns_filters_rows_and_supplies_the_id(read):
    text = "month,peak,valley,site\n2025-01,10,21,Main\n2025-01,1,1,Annex"
    mapping = {"kwh": "peak+Valley", "customer_id": "@file"}
    rows = read(text, name="mill.csv", columns=mapping, where=["site=main"])
    assert bills(rows) == [("mill", "2025-01-01", "2025-02-01", 31)]


def test_other_fuels_and_reactive_energy_are_left_out(read):
    text = """id,month,use,unit,kind
        A,2025-01,1000,kBtu,Electric - Grid
        A,2025-01,5,kBtu,Natural Gas
        A,2025-01,7,kVArh,Electric - Grid"""
    assert [row["kwh"] for row in read(text)] == [pytest.approx(293.07107)]


def test_outcome_words_in_three_languages_and_the_utilitys_own(read):
    words = ["FRAUDE", "furto", "Sin novedad", "avería", "sem acesso", "Pendiente", "K7"]
    text = "cliente;fecha;resultado\n" + "".join(f"A;2025-01-15;{word}\n" for word in words)
    outcomes = [row["outcome"] for row in read(text, "inspections", outcomes={"k7": "fraud"})]
    assert outcomes == ["fraud", "fraud", "clean", "fault", "no_access", "pending", "fraud"]


def test_a_databases_word_for_nothing_is_not_a_zone(read):
    zones = [row["zone"] for row in read("id,zone\nA,NULL\nB,N/A\nC,NA\n", "customers")]
    assert pd.isna(zones).tolist() == [True, True, False]


def test_an_id_that_starts_like_a_total_is_a_customer(read):
    rows = read("id,zone\nSUM-001,N\nTOTAL-7,N\nSuma,2\nTotal 2025,2\n", "customers")
    assert [row["customer_id"] for row in rows] == ["SUM-001", "TOTAL-7"]


def test_lines_are_counted_through_titles_short_rows_and_breaks_in_cells(read):
    text = 'Title\n\nid,name,zone\nA,"two\nlines",N\n\nB\nC,Total Oil,S\nD,d,S\nE,e,S\n'
    lines = {row["customer_id"]: row["line"] for row in read(text, "customers")}
    assert lines == {"A": 4, "B": 7, "C": 8, "D": 9, "E": 10}


def test_a_large_file_streams_with_its_lines_intact(read, monkeypatch):
    monkeypatch.setattr("metersift.sources.formats.delimited.BATCH_CELLS", 1000)
    monkeypatch.setattr("metersift.sources.formats.delimited._BLOCK_BYTES", 4000)
    rows = [f"{line},a,N" if line % 97 else f"{line}" for line in range(2, 4000)]
    found = read("id,name,zone\n" + "\n".join(rows), "customers", limits={"line_kb": 1})
    assert [(int(row["customer_id"]), row["line"]) for row in found] == [
        (n, n) for n in range(2, 4000)
    ]


@pytest.mark.parametrize(
    ("text", "table", "names"),
    [
        ("id;month;kwh\nA;2025-01;1.500", "readings", ["'kwh'", "1.500", "decimal"]),
        ("id,month,kwh\nA,2025-01,1.500\nA,2025-02,850", "readings", ["'kwh'", "decimal"]),
        ("id,date,result\nA,03/04/2025,ok", "inspections", ["'date'", "03/04/2025", "date_order"]),
        ("id,date,kwh\nA,2025-01-01,1", "readings", ["--column month=date"]),
        ("id,month,kwh,kwh\nA,2025-01,1,2", "readings", ["--column kwh"]),
        ("id,month,Usage (Therms),Usage (Cost)\nA,2025-01,1,2", "readings", ["therms"]),
        ("month,usage,units\n2025-01,1,m3", "readings", ["m3"]),
        ("month,kwh\n2025-01,1", "readings", ["customer_id", "@file"]),
        ("id,month,kwh\n", "readings", ["no rows"]),
        ('id,name\nA,"open\n' + "B,b\n" * 20, "customers", ["quote", "line 2"]),
    ],
)
def test_what_cannot_be_read_safely_is_refused_with_its_cause(read, text, table, names):
    with pytest.raises(DataRefusedError) as refusal:
        read(text, table)
    assert all(name in str(refusal.value) for name in names), refusal.value


def test_an_ambiguity_far_down_a_large_file_is_still_refused(read, monkeypatch):
    monkeypatch.setattr("metersift.sources.preview._HEAD_CELLS", 1)
    with pytest.raises(DataRefusedError, match="decimal"):
        read("id;month;kwh\n" + "A;2025-01;7\n" * 3 + "A;2025-02;1.500;\n")


def test_an_option_settles_an_ambiguity(read):
    assert read("id;month;kwh\nA;2025-01;1.500", decimal="comma")[0]["kwh"] == 1500


def test_a_misspelt_column_gets_a_suggestion(read):
    with pytest.raises(UsageError, match="Did you mean 'period_end'"):
        read(CLEAN, columns={"period_end": "periodo_end"})


@pytest.mark.parametrize(
    ("content", "name", "limits"),
    [
        (CLEAN, "a.csv", {"columns": 3}),
        (CLEAN + "x" * 2000, "a.csv", {"line_kb": 1}),
        (gzip.compress(CLEAN.encode() * 100), "a.csv.gz", {"unpacked_gb": 1e-6}),
        (workbook(a=[["id"]]), "a.xlsx", {"workbook_unpacked_gb": 1e-6}),
    ],
    ids=["columns", "line", "unpacked", "workbook"],
)
def test_a_file_past_a_limit_is_refused_by_its_name(read, content, name, limits):
    with pytest.raises(DataRefusedError, match=f"limits.{next(iter(limits))}"):
        read(content, name=name, limits=limits)


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.csv.gz", "a.zip"])
def test_a_damaged_file_is_refused(read, name):
    with pytest.raises(DataRefusedError, match="damaged"):
        read(CLEAN, name=name)


def test_a_row_with_dates_and_a_known_word_is_not_taken_for_the_header(read):
    content = "KUNNR,ADAT,Meter Reading,ART\n100,20250214,1300,Estimated\n"
    with pytest.raises(DataRefusedError, match="The header reads: KUNNR"):
        read(content)


def test_a_month_among_spans_is_not_read_as_a_period(read):
    content = "id,period,kwh\n1,2025-01-15 to 2025-02-14,30\n2,2025-01,31\n"
    assert [pd.isna(row["period_end"]) for row in read(content)] == [False, True]


@pytest.mark.parametrize("heads", ["2025-01-01,2025-01-02", "1/12/25,1/13/25"])
def test_a_column_a_day_is_refused_unless_it_is_to_be_added_up(read, heads):
    content = f"id,{heads}\n1,3,4\n"
    with pytest.raises(DataRefusedError, match="are in the same month"):
        read(content)
    assert [row["kwh"] for row in read(content, repeated_rows="sum")] == [3, 4]


@pytest.mark.parametrize(
    "heads", ["1/31/25,2/28/25", "31/01/25,28/02/25", "1/1/25,2/1/25", "1/1/25,1/2/25"]
)
def test_months_headed_by_dates_in_either_order(read, heads):
    rows = read(f"id,{heads}\n1,3,4\n")
    assert [row["period_start"] for row in rows] == ["2025-01-01", "2025-02-01"]
