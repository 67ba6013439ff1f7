from dataclasses import replace
from datetime import date, timedelta

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from metersift.cases.case_file import Notice
from metersift.reports.case import case_in_words, case_report, notice_letter
from metersift.reports.pages import DISCLAIMER
from tests.cases.calculator import SEASONS, amount_from, uneven_bills
from tests.cases.conftest import FOUND
from tests.results.conftest import bills_of

PRICES = [{"per_kwh": 0.175}, {"per_kwh": 0.2315, "valid_from": "2024-07-11"}]
CHOICES = [{}, {"rules": "brazil"}, {"rules": "india"}, {"method": "after_repair"}]


@settings(max_examples=12, deadline=None)
@given(st.integers(0, 1000), st.integers(1, 28), st.sampled_from(CHOICES))
def test_a_reader_gets_every_figure_from_the_lines_above_it(file_of, seed, day, choice):
    file = file_of(uneven_bills(seed), SEASONS, date(2024, 10, day), prices=PRICES, **choice)
    assume(file.claim)
    assert amount_from(case_report(file, None)) == file.claim.amount


def test_the_file_gives_the_range_and_says_what_was_passed_over(file_of):
    file = file_of(bills_of("a", [4] * 21 + [10] * 3))
    assert case_in_words(file, file.printed_in("en")).endswith(
        "worth 366.00 EUR (method: use after the repair). "
        "The likely range is 293.54 EUR to 1,097.26 EUR. "
        "Tried first, and not applicable: own use through the seasons, the mean before the fall."
    )
    assert "lowered by 10\xa0% in the customer" in case_report(file, None)


def test_a_period_without_bills_is_not_said_to_owe_nothing(file_of):
    page = case_report(file_of(bills_of("a", [4] * 6), SEASONS), None)
    assert "No bill covers any day of the period" in page
    assert "nothing to bill" not in page
    assert "does not rest on the customer" not in page


def test_the_office_is_warned_of_a_weak_figure_and_of_an_open_estimate(file_of):
    bills = bills_of("a", [2] * 21)
    warnings = ["does not rest on the customer", "ends on an estimated bill"]
    page = case_report(file_of(bills.assign(is_estimated=bills.index == 20), SEASONS), None)
    assert all(each in page for each in warnings)
    page = case_report(file_of(bills_of("a", [2] * 21 + [10] * 3), SEASONS), None)
    assert not any(each in page for each in warnings)


@pytest.mark.parametrize("page_of", [lambda file: case_report(file, None), notice_letter])
def test_no_printed_page_is_left_with_only_the_footer(
    file_of, open_page, printed, tmp_path, page_of
):
    file = file_of(uneven_bills(1), SEASONS)
    path = tmp_path / "page.html"
    path.write_text(page_of(replace(file, notice=Notice(FOUND, 9, False, FOUND, 0))))
    page = open_page(path)
    page.emulate_media(media="print")
    # One sheet, filled to each of several heights about its end.
    for height in range(990, 1040, 12):
        page.evaluate(FILL, height)
        last = printed(page)[-1]
        assert last.partition("Made by")[0].replace(DISCLAIMER, "").strip()


def test_a_long_claim_starts_on_the_sheet_of_its_heading(file_of, open_page, printed, tmp_path):
    prices = [
        {"per_kwh": 0.1 + n, "valid_from": date(2024, 1, 1) + timedelta(7 * n)} for n in range(39)
    ]
    path = tmp_path / "page.html"
    file = file_of(bills_of("a", [10] * 12 + [4] * 9), SEASONS, prices=prices)
    path.write_text(case_report(file, None))
    page = open_page(path)
    page.add_style_tag(content="h3:has(+ p + #lines) { break-before: page }")
    (sheet,) = (each for each in printed(page) if "Month by month" in each)
    assert "1 Jan 2024" in sheet


FILL = """(height) => {
  const last = document.querySelector("main > section:last-of-type");
  for (const each of document.querySelectorAll("header, main > *")) each.hidden = each !== last;
  last.style.breakBefore = "auto";
  last.style.paddingTop = 0;
  const rest = (height - last.offsetHeight) % 1032;
  last.style.paddingTop = `${rest < 0 ? rest + 1032 : rest}px`;
}"""
