"""The director's page, and the tables behind it."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from metersift.common.months import Month
from metersift.language import Language, message
from metersift.reports.drawing import Line, LineChart, line_chart
from metersift.reports.losses import trend_chart
from metersift.reports.outcomes import TITLES, with_shown_outcomes
from metersift.reports.pages import render
from metersift.results.budget import BUDGET_MONTHS
from metersift.results.past_queues import Returns, rate_in_words, unconfirmed_in_words
from metersift.results.period import MONTHLY, NONE, OFFICE, OUTSIDE, Results, use_by_outcome
from metersift.results.pilot import verdict_in_words
from metersift.results.regained import Regained
from metersift.store.files import write_text
from metersift.store.spreadsheet_text import write_csv

# Any other source is a kind of event, in the utility's own word.
_SOURCES = {
    "model": message("The model"),
    "random": message("Random visits"),
    "relapse": message("Relapses"),
    "pilot": message("The pilot"),
    "sweep": message("Sweeps"),
    "office": message("The office"),
}
_OUR_GROUPS = {
    NONE: message("Not recorded"),
    MONTHLY: message("The monthly queue"),
    OFFICE: message("Single orders, outside the queues"),
    OUTSIDE: message("Outside any queue"),
}
_OF_CASES = {
    "notified_amount": message("Notified"),
    "under_appeal_amount": message("Under appeal"),
    "overdue_amount": message("Overdue"),
    "written_off_amount": message("Written off"),
}
_COUNTED_APART = {
    "unsettled": message("Unsettled visits, which count in no rate: {n}."),
    "overturned": message("Findings overturned on appeal, which count as nothing found: {n}."),
    "area_visits": message("Visits to an asset or a place, which count in no rate: {n}."),
    "connections_removed": message("Illegal connections removed: {n}."),
    "accounts_opened": message("Accounts opened: {n}."),
}
_MOST_ROWS_SHOWN = 30

Money = Callable[[float], str]


def write_results_files(results: Results, folder: Path, language: Language, currency: str) -> None:
    """Writes report.html, and a CSV file for each of its tables, into the folder."""
    write_text(folder / "report.html", _page(results, language, currency))
    write_csv(results.tallies, folder / "results.csv")
    write_csv(results.use_after, folder / "use_after.csv")
    write_csv(results.fairness, folder / "fairness.csv")
    if budget := results.budget:
        write_csv(budget.rows, folder / "budget.csv")
        write_csv(budget.prospects.unmetered, folder / "unmetered.csv")
    else:
        for of_an_earlier_run in ("budget.csv", "unmetered.csv"):
            (folder / of_an_earlier_run).unlink(missing_ok=True)


def summary_in_words(results: Results, language: Language, currency: str) -> list[str]:
    """Paragraphs on what the visits found, the cash, the billing regained, and what is left out."""
    total = results.total

    def money(amount: float) -> str:
        return f"{language.number(amount)} {currency}".strip()

    paragraphs = (
        _findings_in_words(total, money, language),
        _money_in_words(results, money, language),
        _regained_in_words(results.regained, money, language),
        _others_in_words(total, language),
        _doubts_in_words(results.doubted_crews, language),
    )
    return [" ".join(sentences) for sentences in map(list, paragraphs) if sentences]


def _returns_in_words(row: Any, language: Language) -> str:
    """Of a row of the tallies. Empty for a group with no orders."""
    return (
        "" if pd.isna(row.ordered) else Returns(row.ordered, row.back, row.open).in_words(language)
    )


def _findings_in_words(total: pd.Series, money: Money, language: Language) -> Iterator[str]:
    if returns := _returns_in_words(total, language):
        yield language.say("Orders: {returns}.", returns=returns)
    yield language.say("Visits: {visits}.", visits=language.number(total["visits"]))
    if total["reached"]:
        yield language.say(
            "Frauds found: {frauds} at the {reached} meters reached, a hit rate of {rate}.",
            frauds=language.number(total["frauds"]),
            reached=language.number(total["reached"]),
            rate=rate_in_words(total["frauds"], total["reached"], language, decimals=1),
        )
    if total["unconfirmed_frauds"]:
        yield unconfirmed_in_words(total["unconfirmed_frauds"], language)
    if billed := total["unconfirmed_billed_amount"]:
        yield language.say("Billed without confirmation: {amount}.", amount=money(billed))


def _money_in_words(results: Results, money: Money, language: Language) -> Iterator[str]:
    total = results.total
    spent, collected = money(total["cost"]), total["collected_amount"]
    if np.isnan(collected):
        yield language.say("The visits cost {spent}; no collection is recorded.", spent=spent)
    else:
        yield language.say(
            "The visits cost {spent}, and {collected} has been collected.",
            spent=spent,
            collected=money(collected),
        )
    if total["notified_amount"]:
        yield " ".join(
            f"{language.say(name)}: {money(total[of])}." for of, name in _OF_CASES.items()
        )
    if results.paid_without_case:
        yield language.say(
            "Left out: {amount} in payments that belong to no case.",
            amount=money(results.paid_without_case),
        )


def _regained_in_words(regained: Regained, money: Money, language: Language) -> Iterator[str]:
    if regained.measured:
        yield language.say(
            "Apart from cash, repairs have regained billing of about {amount} a year "
            "({low} to {high}). Repairs measured: {n}.",
            amount=money(regained.amount),
            low=language.number(regained.low),
            high=language.number(regained.high),
            n=language.number(regained.measured),
        )
    if regained.unmeasured:
        yield language.say(
            "Repairs with too few bills to show the billing regained: {n}.",
            n=language.number(regained.unmeasured),
        )
    if regained.awaited > 0:
        yield language.say(
            "Going by the measured ones, they would add roughly {amount} a year, "
            "though it could be half or double that.",
            amount=money(float(f"{regained.awaited:.2g}")),
        )


def _doubts_in_words(crews: pd.DataFrame, language: Language) -> Iterator[str]:
    for crew in crews.itertuples():
        yield language.say(
            "By {month}, the crew '{crew}' had found {found} frauds where {promised} were "
            "promised, clearly less than the other crews.",
            month=language.month(crew.month),
            crew=crew.Index,
            found=language.number(crew.found),
            promised=language.number(crew.promised, 1),
        )


def _others_in_words(total: pd.Series, language: Language) -> Iterator[str]:
    for column, sentence in _COUNTED_APART.items():
        if total[column]:
            yield language.say(sentence, n=language.number(total[column]))


def _page(results: Results, language: Language, currency: str) -> str:
    def title(by: str, group: str) -> str:
        if by == "month":
            return language.month(Month.parse(group))
        ours = _OUR_GROUPS | (_SOURCES if by == "source" else {})
        if group in ours:
            return language.say(ours[group])
        return group.replace("_", " ") if by == "source" else group

    frauds = results.use_after[results.use_after["outcome"] == "fraud"]
    return render(
        "results.html",
        language,
        results=results,
        total=results.total,
        currency=currency,
        summary=summary_in_words(results, language, currency),
        pilot=results.pilot and verdict_in_words(results.pilot, language),
        title_of=title,
        outcomes={name: language.say(text) for name, text in TITLES.items()},
        of_cases={column: language.say(name) for column, name in _OF_CASES.items()},
        returns=partial(_returns_in_words, language=language),
        breakdowns=dict(iter(results.tallies.groupby("by"))),
        largest=_largest,
        most_rows=_MOST_ROWS_SHOWN,
        charts=_monthly_charts(results, language),
        budget_months=BUDGET_MONTHS,
        is_known=pd.notna,
        losses=trend_chart(results.loss_trend, language),
        use=use_by_outcome(with_shown_outcomes(results.use_after)),
        relapses=with_shown_outcomes(results.open_relapses),
        courses=frauds["course"].value_counts().to_dict(),
        fairness=dict(iter(results.fairness.groupby("by"))),
    )


def _largest(rows: pd.DataFrame, size: str) -> pd.DataFrame:
    """The rows that fit on a page: the overvisited groups, then the largest by `size`."""
    order = [name for name in ("is_overvisited", size) if name in rows]
    return rows.sort_values(order, ascending=False, kind="stable").head(_MOST_ROWS_SHOWN)


def _monthly_charts(results: Results, language: Language) -> dict[str, LineChart]:
    """Charts of frauds and of money, by their headings. One month makes no chart."""
    months = results.first.through(results.last)
    if len(months) == 1:
        return {}
    by_month = results.tallies[results.tallies["by"] == "month"]
    rows = by_month.set_index("group").reindex(map(str, months))

    def chart(*lines: Line) -> LineChart:
        known = [line for line in lines if not np.isnan(line.values).all()]
        return line_chart(months, language.short_month, known, language.number)

    return {
        language.say("Frauds by month"): chart(
            Line(language.say("Found, by all visits"), rows["frauds"], "blue"),
            Line(language.say("Found, by the queues"), rows["found_frauds"]),
            Line(language.say("Promised"), rows["promised_frauds"], "grey dashed"),
        ),
        language.say("Money by month of the visit"): chart(
            Line(language.say("Billed"), rows["billed_amount"], "blue"),
            Line(language.say("Collected"), rows["collected_amount"]),
            Line(language.say("Spent"), rows["cost"], "amber"),
        ),
    }
