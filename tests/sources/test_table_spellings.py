"""The tables beside bills, in many spellings: each is read right, or stops with its cause."""

import csv
import io
from datetime import UTC, date, datetime, timedelta

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from metersift.sources.problems import UnreadableFileError
from metersift.sources.words import listed
from metersift.tables import DECLARATIONS

READS = "asset,month,previous reading,current reading"
VISIT = "customer,date,outcome"


def log(header, step, value, asset="F1"):
    stamps = pd.date_range("2025-04-01", periods=1440 // step, freq=f"{step}min")
    return header + "".join(f"\n{asset},{stamp},{value}" for stamp in stamps)


# Each file, and what its first stored row holds.
READ = {
    "supply": [
        ("Feeder,Month,Billed,Energy Input (MWh),Loss (MWh)\nF1,2025-04,41,52,11", {"kwh": 52000}),
        (
            "Alimentador;Mês;Energia faturada (kWh);Energia injetada (kWh)\nF1;04/2025;41;52",
            {"kwh": 52},
        ),
        ("Feeder,Month,Units sold,Units sent out\nF1,2025-04,41,52", {"kwh": 52}),
        ("Feeder,DTR No,Month,kWh\nF1,T1,2025-04,5", {"asset_id": "T1"}),
        ("asset,month,Energy ('000 kWh)\nF1,2025-04,5", {"kwh": 5000}),
        ("asset,month,Energy in million units\nF1,2025-04,5", {"kwh": 5e6}),
        ("Energy in MU\nasset,month,energy\nF1,2025-04,5", {"kwh": 5e6}),
        ("MU Power Ltd\nasset,month,energy\nF1,2025-04,5", {"kwh": 5}),
        ('asset,month,kwh\nF1,2025-04,"1,23,45,678.5"', {"kwh": 12345678.5}),
        ("asset,month,MWh,unmetered_kwh\nF1,2025-04,5,70", {"kwh": 5000, "unmetered_kwh": 70}),
        ("asset,month,kWh,Street lights (MWh)\nF1,2025-04,500,0.07", {"unmetered_kwh": 70}),
        (f"{READS},M.F.\nT1,2025-04,1,2,40", {"multiplier": 40}),
        (f"{READS},CT Ratio,PT Ratio\nT1,2025-04,1,2,200/5A,11kV/110V", {"multiplier": 4000}),
        (f"{READS},RTC,RTP\nT1,2025-04,1,2,200:5,13.8/0.12 kV", {"multiplier": 4600}),
        (f"{READS},CTR,PTR,MF\nT1,2025-04,1,2,200/5,100,4000", {"multiplier": 4000}),
        (f"{READS},Sl No,Capacity (kVA),MF\nT1,2025-04,1,2,7,250,40", {"multiplier": 40}),
        *(
            (f"asset,month,Input energy ({unit})\nF1,2025-04,5", {"kwh": kwh})
            for unit, kwh in [
                ("MWHr", 5e3),
                ("MW·h", 5e3),
                ("megawatt hours", 5e3),
                ("M.U.", 5e6),
                ("Mio. kWh", 5e6),
                ("lac units", 5e5),
                ("net kWh", 5),
            ]
        ),
        (f"{READS},RTC,RTP\nT1,2025-04,1,2,200-5,13.800/115", {"multiplier": 4800}),
        (f"{READS},CTR,PTR\nT1,2025-04,1,2,x40,11000V/0.110kV", {"multiplier": 4000}),
        (f"{READS},MF,Ward,Reader\nT1,2025-04,1,2,40,7,12", {"multiplier": 40}),
        ("asset,month,kwh,Peak kW,Energy source\nF1,2025-04,500,3,grid", {"kwh": 500}),
        (log("feeder,timestamp,P [kW],I [A]", 60, "2,5"), {"kwh": 48}),
        (log("feeder,timestamp,Load (kW)", 15, 100), {"kwh": 2400}),
        (log("feeder,timestamp,MW", 60, 2), {"kwh": 48000}),
        (log("feeder,timestamp,Demanda (MW)", 10, 1), {"kwh": 24000}),
    ],
    "inspections": [
        *(
            (f"{VISIT},{header}\nA,2025-04-02,fraud,{void}\nB,2025-04-02,ok,{kept}", {"line": 3})
            for header, void, kept in [
                ("ReviewState", "rejected", ""),
                ("_validation_status", "validation_status_not_approved", ""),
                ("Estado", "Rechazada", "Aprobada"),
                ("Supervisor approval", "Rejected", "Approved"),
                ("Approved", "no", "yes"),
                ("is_deleted", "1", "0"),
                ("deleted_at", "2025-04-03 10:00", ""),
                ("Audit", "Rejected - wrong house", "Approved"),
                ("Statut", "Rejeté", "Validé"),
            ]
        ),
        *(
            (f"{VISIT},{header}\nA,2025-04-02,ok,{one}\nB,2025-04-02,ok,{other}", {"line": 2})
            for header, one, other in [
                ("Reviewer", "Ana", "Bo"),
                ("Status", "Open", "Finished"),
                ("Fraud notes", "dog in the yard", ""),
                ("City,State", "Ikeja,Lagos", "Ota,Ogun"),
                ("Estado", "Activo", "Suspendido"),
                ("Account status", "Cancelled", "Live"),
                ("Motivo", "Fraude", "Fraude"),
                ("Tamper seal intact", "yes", "no"),
                ("Lectura", "ilegible", "120"),
            ]
        ),
        (
            f"{VISIT}\nA,4/19/2025 6:30:00 PM,ok\nB,4/21/2025 6:30:00 PM,ok",
            {"inspected_on": "2025-04-20"},
        ),
        ("ID,Premise Number,date,outcome\n1,A,2025-04-02,ok", {"customer_id": "A"}),
        ("id,grp-account,grp-date,grp-result\n1,A,2025-04-02,ok", {"customer_id": "A"}),
        ("Site/Customer ID,Site/Date,Site/Result\nA,2025-04-02,ok", {"outcome": "clean"}),
        (f"{VISIT},Theft detected?\nA,2025-04-02,normal,Y", {"outcome": "fraud"}),
        (f"{VISIT},Fraud found\nA,2025-04-02,no access,no", {"outcome": "no_access"}),
        (f"{VISIT}\nA,2025-04-02,faulty_meter; illegal_connection", {"outcome": "fraud"}),
        (f"{VISIT}\nA,2025-04-02,falla y defecto", {"outcome": "fault"}),
        (f"{VISIT}\nA,2025-04-02,no tampering\nB,2025-04-02,ok", {"line": 3}),
        (f"{VISIT}\nA,12/31/1969 7:00:00 PM,fraud\nB,4/22/2025,ok", {"line": 3}),
        (
            f"{VISIT},Owner\nA,2025-04-02,ok,Falla\nB,2025-04-02,ok,Paz\nC,2025-04-02,ok,Sol",
            {"line": 2},
        ),
        (f"{VISIT}\nA,1743595200,ok", {"inspected_on": "2025-04-02"}),
        (f"{VISIT}\nA,1743458400000,ok", {"inspected_on": "2025-04-01"}),
        (f"{VISIT}\nA,2025-03-31T18:30:00.000Z,ok", {"inspected_on": "2025-04-01"}),
        (f"{VISIT}\nA,2025-04-01T05:00:00Z,ok", {"inspected_on": "2025-04-01"}),
        (
            f"{VISIT}\nA,2025-04-01T22:00Z,ok\nB,2025-04-01T16:10Z,ok",
            {"inspected_on": "2025-04-01"},
        ),
        (
            "order_id,customer_id,asset_id,place,month,campaign,revision,source,probability,crew,"
            "day,stop,state,outcome,inspected_on,note\n"
            "1,A,,,2025-03,,1,model,0.4,1,2,3,cancelled,fraud,2025-04-02,\n"
            "2,B,,,2025-03,,1,model,0.4,1,2,4,open,,,",
            {"customer_id": "A", "inspected_on": "2025-04-02", "outcome": "fraud"},
        ),
    ],
    "customers": [
        *(
            (f"id;{header}\nA;{cells}", {"latitude": -31.41, "longitude": -64.18})
            for header, cells in [
                ("GPS Lat;GPS Long", "-31,41;-64,18"),
                ("Latitud Sur;Longitud Oeste", "31.41;64.18"),
                ("lat;lon", "31°24′36″S;64°10′48″O"),
                ("lat;lon", "S 31 24.6;W 64 10.8"),
                ("GpsLatitude;GpsLongitude", "-31.41;-64.18"),
                ("LAT_DD;LONG_DD", "-31.41;-64.18"),
                ("Northing;Easting", "-31.41;-64.18"),
                ("lat;N/S;lon;E/W", "31.41;S;64.18;W"),
                ("lat;lon", "31d24m36sS;64-10-48 Oeste"),
                ("geometry", "[-64.18, -31.41]"),
                ("POINT_X;POINT_Y", "-64.18;-31.41"),
                ("gps", "-31.41 -64.18 420.0 4.8"),
                ("Coordenadas", "-31.41, -64.18"),
                ("geometry", "POINT (-64.18 -31.41)"),
                ("position", "31°24′36″S 64°10′48″W"),
            ]
        ),
        ('id,Size\nA,"12.5, 30.2"', {"size": "12.5, 30.2"}),
        ("id,transformer,zone\n7.00,None,n.a.", {"customer_id": "7", "transformer": None}),
        ("id,zone\n'AB-07,'Norte", {"customer_id": "AB-07", "zone": "Norte"}),
        ("id,lat,lon\nA,0,0", {"latitude": None, "longitude": None}),
        ("id,transformer,zone,tariff\n'007,<Null>,-,2.0", {"customer_id": "007", "tariff": "2.0"}),
        ("id,transformer,zone,feeder\n7.0,<Null>,-,N/A", {"customer_id": "7", "zone": None}),
        ('id,name\n"=""007""",\'t Hooft', {"customer_id": "007", "name": "'t Hooft"}),
    ],
    "network": [
        ("asset,kind,Pfe (kW),Core type\nT1,transformer,0.5,CRGO", {"no_load_loss_w": 500}),
        ("asset,kind,Longitud (km),lat,lon\nF1,feeder,12.5,1.5,2.5", {"longitude": 2.5}),
        ("asset,kind,Rating (MVA)\nT1,transformer,0.25", {"rated_kva": 250}),
        ("asset;kind;rating;iron loss\nT1;trafo;0,25 MVA;0,53kW", {"no_load_loss_w": 530}),
        ("asset,kind,rating,load loss\nUnit,,MVA,kW\nT1,trafo,0.25,3.25", {"load_loss_w": 3250}),
        (
            "Substation,Feeder Name,Transformer No,kVA\nS1,F1,T1,100",
            {"asset_id": "T1", "parent_id": "F1", "kind": "transformer"},
        ),
        ("Subestación,Alimentador,Tipo\nS1,F1,alimentador", {"asset_id": "F1", "parent_id": "S1"}),
    ],
    "payments": [
        (
            "Account,Date paid,Paid,Status\nA,2025-04-02,5,Voided\nB,2025-04-02,5,Posted",
            {"customer_id": "B"},
        ),
    ],
}
# Each file, an option that its refusal names, and what it gives once the source has that.
STOPPED = [
    ("supply", "asset,month,kWh,Import kWh\nF1,2025-04,4,5", "kwh=", {"kwh": "Import kWh"}, 5),
    (
        "supply",
        f"{READS},K,Consumption\nT1,2025-04,1,3,40,2",
        "multiplier=K",
        {"multiplier": "K", "kwh": ""},
        40,
    ),
    (
        "inspections",
        f"{VISIT},Final result\nA,2025-04-02,fraud,no fraud",
        "outcome=Final result",
        {"outcome": "Final result"},
        "clean",
    ),
    ("supply", "asset,month,kWh,Inflow\nF1,2025-04,4,5", "kwh=", {"kwh": "Inflow"}, 5),
    ("supply", f"{READS},Meter K\nT1,2025-04,1,2,40", "Meter K", {"multiplier": "Meter K"}, 40),
    (
        "supply",
        f"{READS},CTR,Voltage mult\nT1,2025-04,1,2,40,100",
        "CTR*Voltage mult",
        {"multiplier": "CTR*Voltage mult"},
        4000,
    ),
    (
        "inspections",
        "id,RR No,date,outcome\n1,8823,2025-04-02,ok\n2,7104,2025-04-02,ok",
        "customer_id=RR No",
        {"customer_id": "RR No"},
        "8823",
    ),
    ("payments", "account,date,Amount,Paid\nA,2025-04-02,9,5", "amount=", {"amount": "Paid"}, 5),
    (
        "network",
        "Feeder,ID,Type\nF1,T1,trafo\n,F1,feeder",
        "asset_id=",
        {"asset_id": "ID", "parent_id": "Feeder"},
        "T1",
    ),
    ("supply", "asset,month,Consumption,Input\nF1,2025-04,4,5", "kwh=", {"kwh": "Input"}, 5),
    ("supply", "asset,month,Billed kWh\nF1,2025-04,4", "kwh=", {"kwh": "Billed kWh"}, 4),
    ("supply", f"{READS},Kte\nT1,2025-04,1,2,40", "multiplier=Kte", {"multiplier": "Kte"}, 40),
    (
        "supply",
        f"{READS},MF,VT ratio\nT1,2025-04,1,2,40,100",
        "multiplier=MF*VT ratio",
        {"multiplier": "MF*VT ratio"},
        4000,
    ),
    (
        "inspections",
        "ID,Nro abonado,date,outcome\n1,A,2025-04-02,ok",
        "customer_id=Nro abonado",
        {"customer_id": "Nro abonado"},
        "A",
    ),
    (
        "inspections",
        "Subscriber,Transformer,date,outcome\nA,T1,2025-04-02,ok",
        "customer_id=Subscriber",
        {"customer_id": "Subscriber"},
        "A",
    ),
    (
        "inspections",
        f"{VISIT},Diagnosis\nA,2025-04-02,ok,bypass",
        "outcome=Diagnosis",
        {"outcome": "Diagnosis"},
        "fraud",
    ),
    (
        "network",
        "asset,kind,Size in kVA of unit\nT1,transformer,250",
        "rated_kva=Size",
        {"rated_kva": "Size in kVA of unit"},
        250,
    ),
    (
        "network",
        "Código,Tipo,Alimentador\nT1,trafo,F1",
        "asset_id=",
        {"asset_id": "Código", "parent_id": "Alimentador"},
        "T1",
    ),
]


@pytest.mark.parametrize(
    ("table", "content", "expected"), [(table, *each) for table in READ for each in READ[table]]
)
def test_a_spelling_is_read_with_no_option(read, table, content, expected):
    rows = [row for row in read(content, table) if pd.notna(row.get("inspected_on", True))]
    found = {name: None if pd.isna(rows[0][name]) else rows[0][name] for name in expected}
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(("table", "content", "option", "columns", "value"), STOPPED)
def test_a_doubtful_column_stops_the_file_until_it_is_named(
    read, table, content, option, columns, value
):
    with pytest.raises(UnreadableFileError) as refusal:
        read(content, table)
    assert option in str(refusal.value)
    ours = next(iter(columns))
    assert read(content, table, columns=columns)[0][ours] == value


@pytest.mark.parametrize(
    ("table", "header", "marked", "usual"),
    [
        ("inspections", "Supervisor decision", "Declined", "Accepted"),
        ("inspections", "QA check", "Fail", "Pass"),
        ("inspections", "WO", "Cancelled", "Done"),
        ("inspections", "TheftConfirmed", "Y", "N"),
        ("inspections", "Irregularity type", "Magnet", ""),
        ("payments", "Status", "Failed", "Failed"),
        ("payments", "Type", "Reversal", "Payment"),
        ("payments", "Dr/Cr", "DR", "CR"),
        ("payments", "Reversed", "Y", "N"),
    ],
)
def test_a_mark_that_may_undo_its_row_stops_the_file(read, table, header, marked, usual):
    rows = f"A,2025-04-02,ok,5,{marked}\nB,2025-04-02,ok,5,{usual}"
    content = f"{VISIT},amount,{header}\n{rows}"
    with pytest.raises(UnreadableFileError, match=f"'{header}'"):
        read(content, table)
    assert len(read(content, table, ignore=[header])) == 2


@pytest.mark.parametrize("remark", ["LU", "k units", "Mrd. kWh"])
def test_supply_in_an_unknown_scale_stops_the_file(read, remark):
    with pytest.raises(UnreadableFileError, match="names a scale"):
        read(f"asset,month,Energy ({remark})\nF1,2025-04,5", "supply")


def test_a_scale_in_a_title_stops_the_file(read):
    with pytest.raises(UnreadableFileError, match="names a scale"):
        read("Figures in crores\nasset,month,Energy\nF1,2025-04,5", "supply")


def test_a_column_of_units_stops_a_nameplate_until_its_unit_is_given(read):
    content = "asset,kind,rating,UOM\nT1,transformer,10,MVA"
    with pytest.raises(UnreadableFileError, match=r"units\.rated_kva=mva"):
        read(content, "network")
    assert read(content, "network", units={"rated_kva": "mva"})[0]["rated_kva"] == 10_000


def test_a_nameplate_in_no_stated_unit_stops_the_file_until_it_is_given(read):
    content = "asset,kind,rating,no load loss\nT1,transformer,250,0.53"
    with pytest.raises(UnreadableFileError, match=r"units\.no_load_loss_w=kW"):
        read(content, "network")
    assert read(content, "network", units={"no_load_loss_w": "kW"})[0]["no_load_loss_w"] == 530


def test_power_is_energy_only_where_every_asset_is_logged_at_one_step(read):
    for content in (
        "feeder,month,MW\nF1,2025-04,2",
        log("feeder,timestamp,MW", 15, 2) + log("", 60, 2, asset="F2"),
    ):
        with pytest.raises(UnreadableFileError, match="not a unit of electric energy"):
            read(content, "supply")


@pytest.mark.parametrize(("zone", "day"), [("Asia/Tokyo", "02"), ("America/Sao_Paulo", "01")])
def test_a_zone_tells_noon_from_midnight(read, zone, day):
    (row,) = read(f"{VISIT}\nA,2025-04-01T15:00:00Z,ok", "inspections", timezone=zone)
    assert row["inspected_on"] == f"2025-04-{day}"


def test_times_near_midnight_in_utc_ask_for_a_zone(opened):
    export = opened(f"{VISIT}\nA,2025-04-01T00:40:00Z,ok", "inspections")
    list(export)
    assert [each.code for each in export.findings] == ["days_in_utc"]


SOUND = {"text": "A1", "date": "2025-04-02", "number": "1", "flag": "no"}
SOUND_OF = {"outcome": "clean", "kind": "feeder", "direction": "import", "period_end": "2025-05-02"}
SOUND_OF["rated_kva"] = "5000"


@pytest.mark.parametrize("table", DECLARATIONS.values(), ids=DECLARATIONS)
@pytest.mark.parametrize("error", ["#N/A", "#¡DIV/0!", "Err:502", "#####"])
def test_an_error_is_never_an_empty_cell(read, table, error):
    sound = {name: SOUND_OF.get(name) or SOUND[each.kind] for name, each in table.columns.items()}
    sound |= {"colour": "red"} if table.keeps_attributes else {}
    rows = [sound, *(sound | {name: error} for name in sound)]
    kept = read(pd.DataFrame(rows).to_csv(index=False), table.name)
    assert [row["line"] for row in kept] == [2]


def with_groups(value):
    return f"{value:,.2f}"


def with_a_comma(value):
    return with_groups(value).translate(str.maketrans(",.", ".,"))


def midnight_in_paris(day):
    return pd.Timestamp(day, tz="Europe/Paris").tz_convert(UTC).isoformat()


def noon_in_milliseconds(day):
    return f"{datetime(day.year, day.month, day.day, 12, tzinfo=UTC).timestamp() * 1000:.0f}"


NUMBERS = ["{:.2f}".format, with_groups, with_a_comma]
DATES = [str, "{:%d/%m/%Y}".format, "{:%m/%d/%Y}".format, "{:%d-%b-%y}".format]
DATES += [midnight_in_paris, noon_in_milliseconds]
CODES = [str, "{}.0".format, "'{}".format, " {} ".format]
# From the 14th on, a day cannot be taken for a month.
DAY = st.integers(0, 14).map(lambda days: date(2025, 3, 14) + timedelta(days))
CODE = st.integers(1, 10**9).map(str)
FIGURE = st.integers(10_000, 200_000).map(lambda cents: cents / 100)
DEGREES = st.integers(-8900, 8900).filter(bool).map(lambda hundredths: hundredths / 100)
COLUMNS = {
    "customers": {"customer_id": CODE, "transformer": CODE, "latitude": DEGREES, "valid_from": DAY},
    "network": {"asset_id": CODE, "kind": st.just("transformer"), "rated_kva": FIGURE},
    "supply": {"asset_id": CODE, "period_end": DAY, "register_end": FIGURE, "multiplier": FIGURE},
    "inspections": {
        "customer_id": CODE,
        "inspected_on": DAY,
        "outcome": st.sampled_from(["fraud", "clean", "no_access"]),
        "recovered_kwh": FIGURE,
        "cost": FIGURE,
    },
    "events": {"customer_id": CODE, "occurred_on": DAY, "kind": st.just("tip")},
    "payments": {"customer_id": CODE, "paid_on": DAY, "amount": FIGURE | FIGURE.map(lambda x: -x)},
}
# Names from the declarations that only some files can have.
NOT_ALONE = ("finding", "mva", "feeder", "alimentador", "register", "id")


@pytest.mark.parametrize("table", COLUMNS)
@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_a_table_written_in_any_spelling_reads_back(read, table, data):
    def one_of(choices):
        return data.draw(st.sampled_from(choices))

    rows = data.draw(st.lists(st.fixed_dictionaries(COLUMNS[table]), min_size=1, max_size=4))
    names, declared = data.draw(st.permutations(list(COLUMNS[table]))), DECLARATIONS[table].columns
    number, day, code = one_of(NUMBERS), one_of(DATES), one_of(CODES)
    case = one_of([str.lower, str.upper, str.title])

    def written(name, value):
        by_kind = {"number": number, "date": day}
        return (code if declared[name].is_code else by_kind.get(declared[name].kind, str))(value)

    def header(name):
        headers = filter(None, [name, *listed(declared[name].headers)])
        return case(one_of([each for each in headers if not each.startswith(NOT_ALONE)]))

    text = io.StringIO()
    writer = csv.writer(text, delimiter=one_of(",;\t|"), lineterminator=one_of(["\n", "\r\n"]))
    writer.writerows(one_of([[], [["Monthly export"], []]]))
    writer.writerow(map(header, names))
    writer.writerows([written(name, row[name]) for name in names] for row in rows)
    found = read(text.getvalue().encode(one_of(["utf-8", "utf-8-sig", "utf-16"])), table)
    assert [{name: row[name] for name in names} for row in found] == [
        {name: str(value) if isinstance(value, date) else value for name, value in row.items()}
        for row in rows
    ]
