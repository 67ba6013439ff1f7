"""Whose a visit, tip or payment is, and what it found or paid."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from metersift.findings import reading
from metersift.sources.doubts.columns import either, holds_figures, kept_texts
from metersift.sources.formats.grid import as_text, has_few_values
from metersift.sources.headers.matching import recognised
from metersift.sources.headers.problems import unread_column
from metersift.sources.problems import Problem, column_option, ignore_option
from metersift.sources.values.cells import Cells, matching
from metersift.sources.values.conversion import read_column
from metersift.sources.values.outcomes import A_RESULT, outcome_words
from metersift.sources.words import FLAGS, NO_VALUE, any_of, header_words, plain
from metersift.tables.declaration import NOTE

_A_LOSS = any_of(
    r"""fraud\w*, theft, tamper\w*, bypass\w*, illegal, irregular\w*, anomal\w*, hurto, robo, furto,
    pilfer\w*, manipula\w*, fault\w*, defect\w*, falla, defeito"""
)
_NOT_A_RESULT = any_of(
    r"""previous\w*, prior, past, history, anterior, previo, suspect\w*, sospech\w*, score, risk,
    riesgo, risco, alarm\w*, intact\w*"""
)
_A_NOTE = any_of(NOTE.headers)
_WHY_VISITED = any_of(
    """reasons?, motivo, source, origen, origem, trigger, campaign, campana, campanha,
    (?:inspection|visit|order) type, tipo (?:de )?(?:inspeccion|inspecao|visita|orden|ordem)"""
)
_NUMBERED = "(?:id|no|n|nr|nro|num|number|numero|code|cod|codigo|ref|reference|de|del|do|da)"
_A_CUSTOMER = re.compile(
    rf"(?:{_NUMBERED} )*(?:cust|client|consum[ei][rd]|acc[ot]|premise|servic|subscri|connection"
    rf"|abonad|usuari|cuenta|contra[ct]|instal|suminist|matricul|poliza|k\b|ca\b)\w*"
    rf"(?: \w*{_NUMBERED})*"
)
_A_CODE = r"[A-Za-z]*[-/ ]?\d{3,}(?:-\w)?"
_A_REVERSAL = any_of(r"revers\w*, e?storn\w+, refund\w*, chargeback, devolu\w+, reembolso, dr$")


def doubts_about_happenings(cells: Cells) -> Iterator[Problem]:
    yield from _unread_customers(cells)
    if cells.layout.has("outcome"):
        yield from _second_outcomes(cells)
    if cells.layout.has("amount"):
        yield from _doubtful_amounts(cells)


def _unread_customers(cells: Cells) -> Iterator[Problem]:
    """Where no column is the customer's, or only a bare 'ID' that may number the form's rows."""
    layout = cells.layout
    is_bare = plain(layout.title("customer_id")) == "id"
    if "customer_id" in layout.source.columns or (layout.has("customer_id") and not is_bare):
        return
    ids = kept_texts(cells, layout.columns["customer_id"][0]) if is_bare else pd.Series()
    counts_rows = pd.to_numeric(ids, errors="coerce").diff().abs()[1:].eq(1).mean() > 0.5
    for at in layout.unaccounted:
        holds_codes = counts_rows and kept_texts(cells, at).str.fullmatch(_A_CODE).mean() > 0.5
        if holds_codes or _A_CUSTOMER.fullmatch(header_words(layout.header[at])):
            yield unread_column(layout, layout.header[at], "customer_id")


def _second_outcomes(cells: Cells) -> Iterator[Problem]:
    """Another column that reports a loss on a clean visit, or a second result that clears one."""
    layout = cells.layout
    if "outcome" in layout.source.columns or layout.has("sheet_code"):  # We made that sheet.
        return
    outcomes, title = read_column(cells, "outcome"), layout.title("outcome")
    is_clean, is_fraud = (
        np.asarray(outcomes == x) & cells.verdicts.is_kept for x in ("clean", "fraud")
    )
    for at in (*layout.unaccounted, *layout.positions("finding")):
        name, column = layout.header[at], cells.batch.cells[at]
        header = header_words(name)
        if column.isna().all() or not has_few_values(column) or _NOT_A_RESULT.search(header):
            continue
        column = as_text(column)
        words = outcome_words(column.cat.categories, layout.source)
        losses = {word for word, each in words.items() if each in ("fraud", "fault")}
        losses -= FLAGS["is_fraud"].keys()
        if _A_LOSS.search(header):
            losses |= {word for word, each in FLAGS["is_fraud"].items() if each == "true"}
            # Where some visits have no kind of loss, any other word names one.
            nothing = {*NO_VALUE, *FLAGS["is_fraud"], *words, "nil", "ninguna", "nenhuma"} - losses
            if matching(column, nothing.__contains__).any() and not _A_NOTE.search(header):
                losses |= set(map(plain, column.cat.categories)) - nothing
        elif _WHY_VISITED.search(header) or (
            at in layout.unaccounted and matching(column.dropna(), words.__contains__).mean() < 0.5
        ):
            continue  # Among names, 'Falla' is a name.
        clean = {
            word for word, each in words.items() if each == "clean" and A_RESULT.search(header)
        }
        for is_at_odds, of_loss, of_none in (
            (is_clean & matching(column, losses.__contains__), name, title),
            (is_fraud & matching(column, (clean - {"ok"}).__contains__), title, name),
        ):
            if is_at_odds.any():
                finding = reading.SECOND_OUTCOME(
                    column=of_loss,
                    line=cells.batch.lines[is_at_odds][0],
                    outcome=of_none,
                    other_option=column_option("outcome", name),
                    own_option=column_option("outcome", title),
                )
                yield Problem(finding, name, "columns.outcome", (name, title))


def _doubtful_amounts(cells: Cells) -> Iterator[Problem]:
    """'Amount' beside 'Paid' may be what was due. A reversal with no minus would count twice."""
    layout, title = cells.layout, cells.layout.title("amount")
    if plain(title) == "amount" and "amount" not in layout.source.columns:
        for at in recognised(layout.free, "payments").get("amount", ()):
            if holds_figures(cells, at):
                yield either("amount", title, layout.header[at])
    is_paid = (read_column(cells, "amount") > 0) & cells.verdicts.is_kept
    for at in layout.unaccounted:
        name, column = layout.header[at], cells.batch.cells[at]
        if not has_few_values(column) or layout.stated_meanings(name):
            continue
        column = as_text(column)
        is_marked = matching(column, _A_REVERSAL.match)
        if _A_REVERSAL.match(plain(name)):
            is_marked |= matching(column, lambda word: FLAGS["is_cancelled"].get(word) == "true")
        if len(lines := cells.batch.lines[is_paid & is_marked]):
            option = ignore_option(layout.source, name)
            finding = reading.UNSIGNED_REVERSAL(column=name, line=lines[0], ignore_option=option)
            yield Problem(finding, name, "ignore")
