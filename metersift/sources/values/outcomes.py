"""What a visit found, where a form says it in several words or in two columns."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from metersift.findings import reading
from metersift.settings.sources import Source
from metersift.sources.formats.grid import as_text
from metersift.sources.values.cells import Cells
from metersift.sources.words import CHOICES, FLAGS, any_of, plain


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
