"""A reader with a calculator, who works an English case file out again from what it prints."""

import html
import re
from datetime import datetime
from fractions import Fraction
from math import floor, prod

import numpy as np
import pandas as pd

from metersift.common.months import Month

SEASONS = pd.Series(
    {
        m: 9 + 3 * np.cos(m * np.pi / 6)
        for m in Month.parse("2023-01").through(Month.parse("2025-06"))
    }
)


def uneven_bills(seed):
    """Read at odd intervals, with estimates and credits, and stolen from in mid-2024."""
    rng = np.random.default_rng(seed)
    reads = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(25, 45, 25).cumsum(), "D")
    bills = pd.DataFrame({"customer_id": "a", "period_start": reads[:-1], "period_end": reads[1:]})
    is_stolen = bills["period_start"].between("2024-03-01", "2024-10-01")
    is_estimated = rng.random(len(bills)) < 0.15
    kwh = rng.uniform(250, 450, len(bills)) * np.where(is_stolen, 0.3, 1)
    kwh -= 200 * np.append(False, is_estimated[:-1])
    return bills.assign(kwh=kwh.round(1), is_estimated=is_estimated)


def rounded(value, decimals):
    whole = floor(abs(value) * 10**decimals + Fraction(1, 2))
    return Fraction(whole if value >= 0 else -whole, 10**decimals)


def number(text):
    return Fraction(text.replace(",", ""))


def worked(text):
    """The value of '310.0 × 12/31 + 280.0'."""
    terms = text.split("+")
    return sum(prod(number(factor.strip()) for factor in term.split("×")) for term in terms)


def day(text):
    return datetime.strptime(" ".join(text.replace("Sept", "Sep").split()[:3]), "%d %b %Y")


def rows_of(page, start):
    """The rows of the first table after `start`. A cell is its text and its note."""
    table = page.partition(start)[2].partition("</table>")[0]
    rows = (re.findall("<td.*?>(.*?)</td>", row, re.S) for row in table.split("<tr"))
    return [[_text_and_note(cell) for cell in row] for row in rows if row]


def _text_and_note(cell):
    text, _, note = cell.partition("<small>")
    return [html.unescape(re.sub("<.*?>", "", each)).strip() for each in (text, note)]


def amount_from(page):
    """Checks each figure against those above it, and against the list of all the bills."""
    delivered = [row for row in rows_of(page, 'id="bills"') if "export" not in row[2][0]]
    as_delivered = {(day(row[0][0]), number(row[-2][0])) for row in delivered}
    bills, real_reads = [], set()
    for (first, _), (last, _), (days, _), (kwh, _) in rows_of(page, 'id="bills-used"'):
        assert (day(first), number(kwh)) in as_delivered
        assert (day(last) - day(first)).days + 1 == int(days)
        bills.append((day(first), day(last), number(kwh) / int(days)))
        if len(last.split()) == 3:
            real_reads.add((kwh, days))

    def billed(first, last):
        return sum(
            rate * max((min(last, closes) - max(first, opens)).days + 1, 0)
            for opens, closes, rate in bills
        )

    months = rows_of(page, 'id="reference"')
    for _, _, (kwh, shares), *similar in months:
        assert not shares or rounded(worked(shares), 1) == number(kwh)
        assert all(rounded(worked(note), 1) == number(text) for text, note in similar)
        for term in (shares or kwh).split(" + "):
            whole, _, part = term.partition("\xa0×\xa0")
            assert any(
                whole == each and (not part or part.endswith(f"/{n}")) for each, n in real_reads
            )
    reference = None
    if months:
        over, decimals = (3, 4) if len(months[0]) == 4 else (1, 3)
        kwh, divisor = (sum(number(row[at][0]) for row in months) for at in (2, over))
        reference = rounded(kwh / divisor, decimals)
        assert number(re.search(r'"sum">[^<]*÷[^<]*= ([\d.,]+)', page)[1]) == reference

    *lines, totals = rows_of(page, 'id="lines"')
    for (first, _), (last, _), *cells in lines:
        a, b, c, d, e, f, amount = (number(text) for text, _ in cells)
        product, shares = cells[1][1] or cells[1][0], cells[3][1]
        assert a == (day(last) - day(first)).days + 1
        assert b == rounded(worked(product), 3)
        assert reference is None or reference in [number(x.strip()) for x in product.split("×")]
        assert d == rounded(billed(day(first), day(last)), 1)
        assert not shares or d == rounded(worked(shares), 1)
        assert (c, e, amount) == (rounded(a * b, 1), c - d, rounded(e * f, 2))
    for at in (2, 4, 5, 6, 8):
        assert number(totals[at][0]) == sum(number(line[at][0]) for line in lines)

    priced_days = sum(number(line[2][0]) * number(line[7][0]) for line in lines)
    for _, (kwh, how), (price, _), (amount, _) in rows_of(page, 'id="range"'):
        expected, _, rest = how.partition(" − ")
        assert (expected.split()[0], rest) == (totals[4][0], totals[5][0])
        assert number(kwh) == max(rounded(worked(expected), 1) - number(rest), 0)
        assert number(price) == rounded(priced_days / number(totals[2][0]), 4)
        assert number(amount) == rounded(number(kwh) * number(price), 2)
    return float(max(number(totals[8][0]), 0))
