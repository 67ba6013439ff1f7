"""What a visit found, where a form says it in several words or in two columns, or not at all."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from metersift.findings import reading
from metersift.settings.sources import Source
from metersift.sources.formats.grid import Batch, as_text, has_few_values
from metersift.sources.headers.layout import Layout
from metersift.sources.values.cells import Cells
from metersift.sources.values.money import money_columns
from metersift.sources.words import CHOICES, FLAGS, any_of, header_words, plain

A_RESULT = any_of("result, outcome, resultado, verdict, conclusion, dictamen, conclusao")
_SEEN_AT_THE_METER = ("finding", "is_fraud", "meter_read", "seals", "connections_removed")


def outcome_words(texts: Iterable[str], source: Source) -> dict[str, str]:
    """The known outcomes by their `plain` words, with those texts that list several findings."""
    known = CHOICES["outcome"] | {plain(word): each for word, each in source.outcomes.items()}
    losses = [word for word, each in known.items() if each in ("fraud", "fault")]
    # A bare 'yes' or '1' is an outcome only on its own.
    named = [word for word in losses if word and word not in FLAGS["is_fraud"]]
    a_loss = any_of(", ".join(map(re.escape, named)))
    for words in set(map(plain, texts)) - known.keys():
        found = {known[word] for word in a_loss.findall(words)}
        if found and set(a_loss.sub("", words).split()) <= {"and", "y", "e"}:
            known[words] = "fraud" if "fraud" in found else "fault"
    return known


def with_outcome_left_blank(layout: Layout, first: Batch) -> Layout:
    """Finance's file adds money to visits, and needs no outcome unless a column may hold one."""
    is_from_the_field = any(map(layout.has, _SEEN_AT_THE_METER))
    if not layout.is_open("outcome") or not money_columns(layout) or is_from_the_field:
        return layout
    for at in layout.unaccounted:
        column = first.cells[at]
        texts = as_text(column).cat.categories if has_few_values(column) else []
        outcomes = outcome_words(texts, layout.source).keys() - FLAGS["is_fraud"].keys()
        if A_RESULT.search(header_words(layout.header[at])) or outcomes & set(map(plain, texts)):
            return layout
    return replace(layout, fixed=layout.fixed | {"outcome": "@text:"})


def read_outcomes(cells: Cells) -> pd.Series:
    """A result of 'OK' beside a fraud flag that is set says only that the visit was made."""
    words = outcome_words(as_text(cells.raw("outcome")).cat.categories, cells.layout.source)
    outcomes = cells.word("outcome", words, " (see --option outcomes.WORD=fraud)")
    if not cells.layout.has("is_fraud"):
        return outcomes
    flag, titles = cells.word("is_fraud", FLAGS["is_fraud"]), cells.layout.title
    is_denied = np.asarray((outcomes == "fraud") & (flag == "false"))
    finding = reading.OUTCOMES_DISAGREE(column=titles("outcome"), other=titles("is_fraud"))
    cells.verdicts.set_aside(is_denied, finding)
    return outcomes.mask(flag == "true", "fraud")
