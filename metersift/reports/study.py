"""The study as a page. Rows and columns keep the names that a recipe file uses for them."""

from collections.abc import Mapping
from functools import partial

from metersift.common.arrays import Array
from metersift.evaluation.examples import Examples
from metersift.evaluation.metrics import AucLead
from metersift.language import Language, message
from metersift.modelling.study import Cell, StudyResults, class_mean_profiles
from metersift.reports.drawing import Line, LineChart, line_chart
from metersift.reports.pages import render

_TABLES = {
    "first": message("First classification: each kernel on consumption (4.2)"),
    "index_alone": message("Each index alone, as an approximation of the label (4.3)"),
    "index": message("Each index appended to consumption (4.3)"),
    "representation": message("Representations, with and without the index changes_6 (4.4)"),
    "normalisation": message("Normalisation (4.5)"),
    "grid": message("The two grids (4.6)"),
}
_COLUMNS = {
    "alone": message("alone"),
    "no index": message("no index"),
    "index on consumption": message("index on consumption"),
    "index on representation": message("index on the representation"),
}


def study_report(
    findings: StudyResults,
    earlier: Examples,
    held_out: Examples,
    heat_maps: Mapping[str, bytes],
    language: Language,
) -> str:
    """The study as HTML. `heat_maps` holds each grid's SVG file, by its name."""
    column_titles: dict[str, dict[str, str]] = {table: {} for table in _TABLES}
    for cell in findings.cells:
        column_titles[cell.table][cell.column] = _column_title(cell, language)
    profiles = class_mean_profiles(earlier, language)
    return render(
        "study.html",
        language,
        findings=findings,
        titles={table: language.say(title) for table, title in _TABLES.items()},
        column_titles=column_titles,
        verdict=lambda contest: study_verdict(findings, contest, language),
        profiles={name: _profile_chart(*means, language) for name, means in profiles.items()},
        heat_maps=heat_maps,
        earlier=len(earlier),
        held_out=len(held_out),
    )


def study_verdict(findings: StudyResults, contest: AucLead | None, language: Language) -> str:
    """Which cell won the contest, and whether its lead is beyond noise."""
    if contest is None:
        return language.say("The held-out inspections are too few to name a winner.")
    titles = {cell.name: f"{cell.row} · {_column_title(cell, language)}" for cell in findings.cells}
    lead = contest.lead
    found = language.say(
        "Best by cross-validation: {first}. On the held-out inspections, its ROC AUC less that of "
        "the next best, {second}, is {lead} ({low} to {high}).",
        first=titles[contest.first],
        second=titles[contest.second],
        lead=language.number(lead.value, 3),
        low=language.number(lead.low, 3),
        high=language.number(lead.high, 3),
    )
    if not lead.is_beyond_noise:
        return f"{found} " + language.say("That is within noise.")
    if lead.value > 0:
        return f"{found} " + language.say("That is beyond noise.")
    return f"{found} " + language.say("So the next best did better there, beyond noise.")


def _column_title(cell: Cell, language: Language) -> str:
    return language.say(_COLUMNS[cell.column]) if cell.column in _COLUMNS else cell.column


def _profile_chart(clean: Array, fraud: Array, language: Language) -> LineChart:
    lines = [Line(language.say("No fraud"), clean), Line(language.say("Fraud"), fraud, "amber")]
    level = partial(language.number, decimals=1)
    return line_chart(range(-len(clean), 0), language.number, lines, level, least_step=0.1)
