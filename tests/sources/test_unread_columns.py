"""A column that changes what a row means is understood or refused; a harmless one is let be."""

import pickle
import re
import shlex

import pytest

from metersift.settings.validation import merged, nested
from metersift.sources.problems import UnreadableFileError

RIGHT = {"2025-01": 310, "2025-02": 280}


def file_of(title, *rows, meters=False):
    """Each row is (value, January's kWh, February's), with None for no bill."""
    lines = [f"account,meter,{title},month,kwh"]
    for number, (value, *energy) in enumerate(rows):
        for month, kwh in zip(RIGHT, energy, strict=True):
            lines += [f"A,m{number * meters},{value},{month},{kwh}"] * (kwh is not None)
    return "\n".join(lines)


def advice(refusal, number=0):
    """One of the options that a refusal prints, as the command line would take it."""
    flag, text = re.findall(r"--(option|column) ('.*?'|\S+?)[.;]?(?: |$)", str(refusal.value))[
        number
    ]
    assignment = shlex.split(text)[0]
    return merged([nested(assignment if flag == "option" else f"columns.{assignment}")])


UNDERSTOOD = {
    "void": file_of("Bill state", ("Issued", 310, 280), ("VOID", None, 900)),
    "anulada": file_of("Estado", ("Pagada", 310, 280), ("Anulada", 55, None)),
    "a flag": file_of("Reversed", ("N", 310, 280), ("Y", 55, None)),
    "a reversal of its own": file_of(
        "Status", ("Billed", 310, 280), ("Billed", 70, None), ("Reversed", -70, None)
    ),
    "nota de crédito": file_of(
        "Comprobante", ("Factura", 310, 280), ("Factura", 70, None), ("Nota de Crédito", 70, None)
    ),
    "feed-in": file_of("X1", ("Consumption", 310, 280), ("Feed-in", 9, 9), meters=True),
    "quadrants": file_of("Canal", ("A+", 310, 280), ("A-", 9, 9)),
    "obis": file_of(
        "Code",
        *(("1-0:1.8.0", 310, 280), ("1-0:1.8.1", 300, 200), ("1-0:1.8.2", 10, 80)),
        *(("1-0:2.8.0", 5, 5), ("1-0:3.8.0", 7, 7)),
    ),
    "pellets": file_of("Source", ("Electricity", 310, 280), ("Wood pellets", 9, 9), meters=True),
    "postos": file_of("X2", ("Ponta", 155, 80), ("Fora Ponta", 155, 200)),
    "bands and a total": file_of("Tarifa", ("P1", 10, 80), ("P2", 300, 200), ("TOTAL", 310, 280)),
    "register codes": file_of("Register", ("Peak", 10, 80), ("Off peak", 300, 200)),
}


@pytest.mark.parametrize("name", UNDERSTOOD)
def test_a_column_that_marks_rows_is_understood(months, name):
    assert months(UNDERSTOOD[name]) == RIGHT


@pytest.mark.parametrize("name", ["bands and a total", "obis"])
def test_adding_repeated_rows_does_not_count_a_total_twice(months, name):
    assert months(UNDERSTOOD[name], repeated_rows="sum") == RIGHT


@pytest.mark.parametrize(
    ("title", "usual", "odd", "meters"),
    [
        ("Status", "Paid", "Z9", False),
        ("Status", "", "X", False),
        ("Status", "Valid", "Not valid", False),
        ("Meter type", "Consumption", "Solar generation", True),
        ("Situación", "Emitida", "Cancelada", False),
        ("Doc. Type", "Invoice", "G2", False),
        ("Commodity", "Electricity", "Peat", True),
        ("ZKZ", "Import", "Rückspeisung", True),
    ],
)
def test_an_unknown_mark_is_refused_with_the_option_that_settles_it(
    months, title, usual, odd, meters
):
    content = file_of(title, (usual, 310, 280), (odd, 77, None), meters=meters)
    with pytest.raises(UnreadableFileError, match=f"'{title}'.*'{odd}'") as refusal:
        months(content)
    ((name, meanings),) = advice(refusal)["meanings"].items()
    assert months(content, meanings={name: dict.fromkeys(meanings, "skip")}) == RIGHT


@pytest.mark.parametrize("meters", [False, True])
def test_any_column_that_tells_a_periods_rows_apart_is_refused(months, meters):
    content = file_of("ZWART", ("01", 155, 80), ("02", 155, 200), meters=meters)
    with pytest.raises(UnreadableFileError, match=r"'ZWART'.*'01', '02'") as refusal:
        months(content)
    assert months(content, **advice(refusal)) == RIGHT


@pytest.mark.parametrize("options", [{}, {"repeated_rows": "sum"}, {"columns": {"band": "ZT"}}])
def test_a_total_under_an_unknown_name_is_found_by_its_sums(months, options):
    content = file_of("ZT", ("a", 10, 80), ("b", 300, 200), ("Gesamt", 310, 280))
    with pytest.raises(UnreadableFileError, match="'Gesamt' add up the others") as refusal:
        months(content, **options)
    assert months(content, **options, **advice(refusal)) == RIGHT


@pytest.mark.parametrize(
    ("title", "first", "second"),
    [
        ("Account status", "Active", "Cancelled"),
        ("Payment type", "Debit", "Credit"),
        ("Heating", "Electric", "Gas"),
        ("Status", "Paid", "Overdue"),
        ("Bill type", "Regular", "Final"),
        ("Tarifa", "T1", "T2"),
        ("Rate class", "General", "Demand"),
        ("Meter type", "Analog", "Zx200"),
        ("Invoice no", "1001", "1002"),
        ("Route", "Water Street", "Gas Lane"),
    ],
)
def test_a_harmless_column_changes_nothing(months, title, first, second):
    assert months(file_of(title, (first, 310, None), (second, None, 280))) == RIGHT


@pytest.mark.parametrize("title", ["Location", "Meter name", "Tariff"])
def test_two_meters_may_differ_in_what_describes_them(months, title):
    assert months(file_of(title, ("House", 300, 200), ("Barn", 10, 80), meters=True)) == RIGHT


def test_a_customers_trade_is_not_a_fuel(months):
    assert months("id,category,month,kwh\n1,Water,2025-01,310\n2,Export,2025-02,280") == RIGHT


def test_a_state_is_where_a_customer_lives(months):
    assert months("uc,estado,mes,kwh\n1,SP,2025-01,310\n2,RJ,2025-02,280") == RIGHT


@pytest.mark.parametrize("measure", ["kwh", "previous reading,current reading"])
def test_a_bill_sent_again_as_cancelled_is_taken_back(months, measure):
    january, february = ("310", "9") if measure == "kwh" else ("10,320", "320,329")
    header = f"id,status,month,{measure}\n"
    first = header + f"A,Paid,2025-01,{january}\nA,Paid,2025-02,{february}"
    assert months(first, header + f"A,Cancelled,2025-02,{february}") == {"2025-01": 310}


def test_one_band_can_be_corrected_later(months):
    first = "id,band,month,kwh\nA,peak,2025-01,1\nA,night,2025-01,300\nA,total,2025-01,301"
    assert months(first, "id,band,month,kwh\nA,Peak,2025-01,10") == {"2025-01": 310}


@pytest.mark.parametrize(
    ("header", "january", "february"),
    [
        ("Peak kWh,Off-peak kWh,Peak demand (kW),Peak cost", "10,300,4,9", "80,200,4,9"),
        ("kWh (Punta),kWh (Valle),Consumo total", "10,300,310", "80,200,"),
        ("P1,P2,P3", "10,100,200", "80,200,0"),
        ("Import kWh,Export kWh", "310,5", "280,"),
        ("Day MWh,Night MWh", "0.01,0.3", "0.08,0.2"),
        (
            "Day previous reading,Day current reading,Night previous reading,Night current reading",
            "100,110,9900,200",
            "110,190,200,400",
        ),
        ("Consumption,,Export\n,,Peak,Off-peak,kWh", "10,300,4", "80,200,4"),
        ("Consumption,MEINS", "310000,WH", "0.28,MWH"),
    ],
)
def test_bands_and_export_may_be_columns(months, header, january, february):
    assert months(f"id,month,{header}\nA,2025-01,{january}\nA,2025-02,{february}") == RIGHT


@pytest.mark.parametrize(
    ("header", "named"),
    [
        ("month,Peak kWh,Off-peak kWh,Saver kWh", "Saver kWh"),
        ("month,kWh,Night kWh,x", "Night kWh"),
        ("month,Peak kWh,Off-peak MWh,x", "different units"),
        ("month,previous reading,current reading,Mult.", "Mult."),
        ("read date,kWh,Cycle days,x", "Cycle days"),
    ],
)
def test_an_unread_column_that_may_change_the_kwh_is_named(months, header, named):
    with pytest.raises(UnreadableFileError, match=named):
        months(f"id,{header}\nA,2025-02-01,10,20,30")


def test_row_kinds_and_repeated_periods_far_down_a_large_file_are_not_missed(months, small_batches):
    def content(last):
        rows = [f"{n},{word},2025-01,1" for word in ("a", last) for n in range(600)]
        return "\n".join(["id,ZZ,month,kwh", *rows])

    with pytest.raises(UnreadableFileError, match="'ZZ' is not read"):
        months(content("b"))
    with pytest.raises(UnreadableFileError, match="starts to mark rows as 'Void'") as refusal:
        months(content("Void"))
    meanings = {"zz": {"a": "use", **advice(refusal)["meanings"]["zz"]}}
    assert months(content("Void"), meanings=meanings) == {"2025-01": 600}


def test_every_problem_of_a_file_is_named_at_once(opened):
    with pytest.raises(UnreadableFileError) as refusal:
        opened("Ref;Status;Read date;kWh\n7;Q;03/04/2025;1.500\n8;R;03/04/2025;2")
    options = [problem.option for problem in pickle.loads(pickle.dumps(refusal.value)).problems]
    assert options == ["columns.customer_id", "decimal", "date_order", "meanings"]
