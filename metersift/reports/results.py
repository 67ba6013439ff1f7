"""The director's page, and the tables behind it."""

from pathlib import Path

import numpy as np
import pandas as pd

from metersift.common.months import Month
from metersift.language import Language, message
from metersift.reports.drawing import Line, LineChart, line_chart
from metersift.reports.losses import trend_chart
from metersift.reports.pages import render
from metersift.reports.vocabulary import OUTCOMES
from metersift.results.period import MONTHLY, NONE, OUTSIDE, Results, use_by_outcome
from metersift.results.pilot import verdict_in_words
from metersift.store.files import write_text
from metersift.store.spreadsheet_text import write_csv

# Any other source is a kind of event, in the utility's own word.
_SOURCES = {
    "model": message("The model"),
    "random": message("Random visits"),
    "relapse": message("Relapses"),
    "pilot": message("The pilot"),
}
_OUR_GROUPS = {
    NONE: message("Not recorded"),
    MONTHLY: message("The monthly queue"),
    OUTSIDE: message("Outside any queue"),
}
_MOST_ROWS_SHOWN = 30


def write_results_files(results: Results, folder: Path, language: Language, currency: str) -> None:
    """Writes report.html, results.csv, use_after.csv and fairness.csv into the folder."""
    write_text(folder / "report.html", _page(results, language, currency))
    write_csv(results.tallies, folder / "results.csv")
    write_csv(results.use_after, folder / "use_after.csv")
    write_csv(results.fairness, folder / "fairness.csv")


def summary_in_words(results: Results, language: Language, currency: str) -> list[str]:
    """Two sentences: what the visits found, and what they cost and brought in."""
    total = results.total
    sentences = [
        language.say(
            "Visits: {visits}. Frauds found: {frauds}, a hit rate of {rate}.",
            visits=language.number(total["visits"]),
            frauds=language.number(total["frauds"]),
            rate=language.percent(total["hit_rate"], 1),
        )
    ]
    spent = f"{language.number(total['cost'])} {currency}".strip()
    if np.isnan(total["collected_amount"]):
        sentences.append(language.say("They cost {spent}; no collection is recorded.", spent=spent))
    else:
        collected = f"{language.number(total['collected_amount'])} {currency}".strip()
        sentences.append(
            language.say(
                "They cost {spent}, and {collected} has been collected.",
                spent=spent,
                collected=collected,
            )
        )
    return sentences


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
        outcomes={name: language.say(text) for name, text in OUTCOMES.items()},
        breakdowns=dict(iter(results.tallies.groupby("by"))),
        largest=_largest,
        most_rows=_MOST_ROWS_SHOWN,
        charts=_monthly_charts(results, language),
        losses=trend_chart(results.loss_trend, language),
        use=use_by_outcome(results.use_after),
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
