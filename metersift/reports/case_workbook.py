"""A case's back-bill as a spreadsheet: the bills and prices are numbers, and the rest is formulas.

The formulas round as `cases/back_billing.py` does, so a changed bill or price gives the total that
metersift would. The period and the choice of months stay as they are.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from io import BytesIO
from typing import Any

from xlsxwriter import Workbook

from metersift.cases.back_billing import Claim
from metersift.cases.billed_days import shares_in
from metersift.cases.case_file import CaseFile
from metersift.common.arrays import as_records
from metersift.language import Language
from metersift.reports.case import case_in_words, reissues_in_words
from metersift.reports.case_working import Working

_COLUMNS = "ABCDEFGHIJ"
_LETTERS_A_LINE = 130
_GIVEN_STYLE = {"font_color": "#1d4ed8"}


@dataclass(frozen=True)
class _Number:
    """With a `formula`, the value is what a viewer shows if it does not calculate."""

    value: float
    decimals: int
    formula: str = ""


class _Sheet:
    """Rows written from the top down. Text is only ever written as text."""

    def __init__(self, workbook: Workbook, language: Language) -> None:
        self._workbook, self.say = workbook, language.say
        self._sheet = workbook.add_worksheet(language.say("Back-billing"))
        self._sheet.set_column(0, len(_COLUMNS) - 1, 14)
        self._sheet.set_landscape()
        self._sheet.fit_to_pages(1, 0)
        self.next_row = 1

    def text(self, text: str, **style: Any) -> None:
        at = self.next_row - 1
        cell_format = self._workbook.add_format({"text_wrap": True, "valign": "top", **style})
        self._sheet.merge_range(at, 0, at, len(_COLUMNS) - 1, "", cell_format)
        self._sheet.write_string(at, 0, text, cell_format)
        self._sheet.set_row(at, 15 * (1 + len(text) // _LETTERS_A_LINE))
        self.next_row += 1

    def section(self, title: str, headings: Sequence[str] = ()) -> None:
        self.next_row += 1
        self.text(title, bold=True, font_color="white", bg_color="#0f766e")
        if headings:
            self._sheet.set_row(self.next_row - 1, 45)
            self.row(*headings, bold=True, text_wrap=True, align="right", bottom=1)

    def row(self, *cells: str | date | _Number, **style: Any) -> int:
        """Gives the row's number, as formulas count."""
        add_format = self._workbook.add_format
        for column, cell in enumerate(cells):
            at = self.next_row - 1, column
            if cell == "":
                self._sheet.write_blank(*at, None, add_format(style))
            elif isinstance(cell, str):
                self._sheet.write_string(*at, cell, add_format(style))
            elif isinstance(cell, date):
                self._sheet.write_datetime(*at, cell, add_format({"num_format": "yyyy-mm-dd"}))
            else:
                shown = {"num_format": f"#,##0.{'0' * cell.decimals}".rstrip("."), **style}
                if cell.formula:
                    self._sheet.write_formula(*at, cell.formula, add_format(shown), cell.value)
                else:
                    self._sheet.write_number(*at, cell.value, add_format(shown | _GIVEN_STYLE))
        self.next_row += 1
        return self.next_row - 1

    def named(self, name: str, number: _Number, **style: Any) -> str:
        """One figure after its name. Gives its cell."""
        return f"$D${self.row(name, '', '', number, **style)}"


def case_workbook(case: CaseFile) -> bytes:
    """The .xlsx file of the method that is used. Without a claim, it only says why."""
    language, file = case.printed_in(case.language), BytesIO()
    with Workbook(file, {"in_memory": True}) as workbook:
        sheet = _Sheet(workbook, language)
        sheet.text(language.say("Case of customer {id}", id=case.customer_id), bold=True)
        of_customer = [case.record.get(name) for name in ("name", "address")]
        in_words = [case_in_words(case, language), reissues_in_words(case, language)]
        for text in filter(None, [*of_customer, *in_words]):
            sheet.text(text)
        if case.billing and case.claim and len(case.claim.lines):
            working = Working(case, case.billing, language)
            _write_basis(sheet, working)
            bill_rows = _write_bills(sheet, working, case.claim)
            rate = _write_reference(sheet, working, case.claim, bill_rows)
            lines = _write_lines(sheet, working, case.claim, bill_rows, rate)
            _write_result(sheet, working, case.claim, lines)
    return file.getvalue()


def _write_basis(sheet: _Sheet, working: Working) -> None:
    say, case, rules = sheet.say, working.case, working.case.rule.rules
    day = working.language.day(working.billing.start)
    period = say("The period runs from {day} to the day before the visit.", day=day)
    sheet.text(f"{period} {working.why_start}")
    if case.citation:
        sheet.text(say("Legal basis: {citation}.", citation=case.citation))
    if rules and rules.not_computed:
        heading = say("What the rules also ask, and is not computed here:")
        sheet.text(" ".join([heading, *map(say, rules.not_computed)]))
    for caution in working.cautions:
        sheet.text(caution)
    sheet.text(say("Blue numbers are given, and black ones are formulas."), italic=True)


def _write_bills(sheet: _Sheet, working: Working, claim: Claim) -> dict[int, int]:
    """Gives the row of each bill, by its number."""
    say, bills, rows = sheet.say, working.bills_of(claim), {}
    if len(bills):
        sheet.section(say("The bills used"), [say("From"), say("To"), say("Days"), "kWh"])
    for number, bill in zip(bills.index, as_records(bills), strict=True):
        kwh, kind = _Number(bill["kwh"], 1), working.kind(bill["kind"])
        days = _Number(bill["days"], 0, f"B{sheet.next_row}-A{sheet.next_row}+1")
        rows[number] = sheet.row(bill["first_day"], bill["last_day"], days, kwh, kind)
    return rows


def _billed(kwh: float, shares: str | None, bill_rows: dict[int, int]) -> _Number:
    """The sum of the bills' shares, or a plain number for a claim that was frozen without them."""
    rows = {bill_rows[bill]: days for bill, days in shares_in(shares or "").items()}
    terms = "+".join(f"D{row}*{days}/C{row}" for row, days in rows.items())
    return _Number(kwh, 1, terms and f"ROUND({terms},1)")


def _write_reference(
    sheet: _Sheet, working: Working, claim: Claim, bill_rows: dict[int, int]
) -> tuple[str, str]:
    """Gives the cell of the one rate, if there is one, and the formula of what multiplies rates."""
    say, reference, rate, factors = sheet.say, claim.reference, "", ""
    months, scale = reference.months, reference.scale
    headings = [] if months is None else [say("Month"), "", say("Days"), "kWh"]
    if scale is not None:
        headings += [f"{say('Similar customers')}, {unit}" for unit in (say("kWh a day"), "kWh")]
    sheet.section(f"{say('The reference')}: {working.title(working.case.method)}", headings)
    first = sheet.next_row
    for month, row in () if months is None else months.iterrows():
        at, similar = sheet.next_row, []
        if scale is not None:
            product = _Number(row["similar_kwh"], 1, f"ROUND(C{at}*E{at},1)")
            similar = [_Number(row["similar_kwh_a_day"], 3), product]
        kwh = _billed(row["kwh"], row.get("shares"), bill_rows)
        sheet.row(working.language.month(month), "", _Number(row["days"], 0), kwh, *similar)
    days, kwh_sum, similar_sum = (f"SUM({c}{first}:{c}{sheet.next_row - 1})" for c in "CDF")

    if scale is not None:
        times = _Number(scale, 4, f"ROUND({kwh_sum}/{similar_sum},4)")
        factors = "*" + sheet.named(say("Times the use of similar customers"), times)
    elif isinstance(reference.kwh_a_day, float):
        formula = f"ROUND({kwh_sum}/{days},3)"
        if kw := reference.contracted_kw:
            power = sheet.named("kW", _Number(kw, 3))
            hours = sheet.named(say("Hours a day"), _Number(round(reference.kwh_a_day / kw), 0))
            formula = f"ROUND({power}*{hours},3)"
        rate = sheet.named(say("kWh a day"), _Number(reference.kwh_a_day, 3, formula))
    margin = sheet.named(say("Margin in the customer's favour"), _Number(claim.margin, 2))
    return rate, f"{factors}*(1-{margin})"


def _write_lines(
    sheet: _Sheet, working: Working, claim: Claim, bill_rows: dict[int, int], rate: tuple[str, str]
) -> range:
    """Gives the rows of the lines. The next one holds their totals."""
    say, lines, (one_rate, factors) = sheet.say, claim.lines, rate
    headings = [say("From"), say("To"), say("Days"), say("Reference"), say("kWh a day"), "kWh"]
    headings += [say("kWh billed"), say("kWh unbilled"), say("Price"), say("Amount")]
    sheet.section(say("Month by month"), headings)
    rows = range(sheet.next_row, sheet.next_row + len(lines))
    rates, times = claim.reference.on(lines["first_day"]), working.price_factor
    for at, line, reference in zip(rows, as_records(lines), rates, strict=True):
        price = "" if times == 1 else f"{times}*{line['price'] / times}"
        sheet.row(
            line["first_day"],
            line["last_day"],
            _Number(line["days"], 0),
            _Number(reference, 3, one_rate),
            _Number(line["kwh_a_day"], 3, f"ROUND(D{at}{factors},3)"),
            _Number(line["expected_kwh"], 1, f"ROUND(C{at}*E{at},1)"),
            _billed(line["billed_kwh"], line.get("shares"), bill_rows),
            _Number(line["unbilled_kwh"], 1, f"ROUND(F{at}-G{at},1)"),
            _Number(line["price"], working.price_decimals(claim), price),
            _Number(line["amount"], 2, f"ROUND(H{at}*I{at},2)"),
        )

    def total(name: str, column: str, decimals: int) -> _Number:
        return _Number(lines[name].sum(), decimals, f"SUM({column}{rows[0]}:{column}{rows[-1]})")

    kwh = total("expected_kwh", "F", 1), total("billed_kwh", "G", 1), total("unbilled_kwh", "H", 1)
    days, amount = total("days", "C", 0), total("amount", "J", 2)
    sheet.row(say("Total"), "", days, "", "", *kwh, "", amount, bold=True, top=1)
    return rows


def _write_result(sheet: _Sheet, working: Working, claim: Claim, lines: range) -> None:
    say, total = sheet.say, lines.stop
    amount = f"{say('Amount')} {working.case.rule.currency}".strip()
    sheet.section(say("Back-billing"))
    kwh = _Number(claim.unbilled_kwh, 1, f"MAX(H{total},0)")
    owed = f"IF({sheet.named(say('kWh unbilled'), kwh, bold=True)}>0,MAX(J{total},0),0)"
    sheet.named(amount, _Number(claim.amount, 2, owed), bold=True)
    if not claim.bounds:
        return
    headings = ["", "×", say("kWh unbilled"), say("Price"), amount]
    sheet.section(say("The likely range"), headings)
    days, prices = (f"{column}{lines[0]}:{column}{lines[-1]}" for column in "CI")
    for name, bound in zip((say("Low"), say("High")), claim.bounds, strict=True):
        at = sheet.next_row
        sheet.row(
            name,
            _Number(bound.factor, 2),
            _Number(bound.kwh, 1, f"MAX(ROUND(ROUND(F{total}*B{at},1)-G{total},1),0)"),
            _Number(claim.mean_price, 4, f"ROUND(SUMPRODUCT({days},{prices})/C{total},4)"),
            _Number(bound.amount, 2, f"ROUND(C{at}*D{at},2)"),
        )
