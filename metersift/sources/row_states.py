"""Columns that say whether a visit, tip or payment stands: a review state, or a mark of deletion.

Every value of such a column must be understood, or the file is refused.
"""

import numpy as np

from metersift.findings import reading
from metersift.sources.formats.grid import as_text, has_few_values
from metersift.sources.problems import Problem, ignore_option, meaning_option, quoted
from metersift.sources.values.cells import Cells
from metersift.sources.values.filters import columns_in
from metersift.sources.words import FLAGS, NO_VALUE, any_of, plain

_UPHELD = "approved, accepted, valid, validated, aprobad[oa], aprovad[oa], valid(?:ad)?[oa]"
_SAYS_UPHELD = any_of(_UPHELD)
_SAYS_VOID = any_of(
    f"""(?:not|no|nao) (?:{_UPHELD.replace(", ", "|")}), rejected, disapproved, deleted, discarded,
    void, voided, invalid, duplicate, rechazad[oa], rejeitad[oa], reprovad[oa], anulad[oa],
    eliminad[oa], excluid[oa], descartad[oa], duplicad[oa]"""
)
_SAYS_DONE = any_of(
    """ok, done, complete, completed, closed, submitted, submitted via web, received, edited, paid,
    posted, cleared, settled, confirmed, verified, realizad[oa], ejecutad[oa], executad[oa],
    completad[oa], concluid[oa], finalizad[oa], cerrad[oa], pagad[oa], pag[oa], confirmad[oa]"""
)
_REVIEW = any_of(
    r"valida(?:t|c)\w+, review\w*, approval, aprobacion, aprovacao, qa, qc, moderation"
)
_STATE = any_of("status, state, estado, estatus, situacion, situacao, result")
_FILLERS = any_of(
    """is, was, de, del, da, do, la, submission, record, form, visit, visita, inspection,
    inspeccion, inspecao, order, orden, ordem, payment, pago, pagamento, revision, revisao,
    supervisor, manager, office"""
)


def leave_out_void_rows(cells: Cells) -> list[Problem]:
    """Pass a verdict on the rows that were rejected or deleted. Returns what is not understood."""
    layout, problems = cells.layout, []
    settled = columns_in(layout.source.where)
    if "order_id" in layout.header:  # Our own list of orders. Their state says nothing of a visit.
        settled.add("state")
    for at in layout.unaccounted:
        title, column = layout.header[at], cells.batch.cells[at]
        if plain(title) in settled or not has_few_values(column):
            continue
        column, stated = as_text(column), layout.stated_meanings(title)
        if not (stated or _is_a_state(title, list(column.cat.categories))):
            continue
        cells.reject_errors(column, title)
        values = sorted(column[cells.verdicts.is_kept].dropna().unique())
        meanings = {value: stated.get(plain(value)) or _meaning(title, value) for value in values}
        for value in (each for each in values if meanings[each] not in ("use", None)):
            finding = reading.LEFT_OUT(column=title, value=value, in_unit="")
            cells.verdicts.set_aside(np.asarray(column == value), finding, title)
        unknown = tuple(value for value in values if meanings[value] is None)
        # One value throughout tells no rows apart.
        if unknown and column.nunique(dropna=False) > 1:
            finding = reading.UNKNOWN_ROW_STATE(
                column=title,
                unknown=quoted(unknown),
                use_option=meaning_option(title, unknown[0], "use"),
                skip_option=meaning_option(title, unknown[0], "skip"),
                ignore_option=ignore_option(layout.source, title),
            )
            problems.append(Problem(finding, title, "meanings", unknown))
    return problems


def _is_a_state(title: str, values: list[str]) -> bool:
    words = _FILLERS.sub("", plain(title)).strip()
    rest = _STATE.sub("", words).strip()
    if any(each.fullmatch(rest) for each in (_REVIEW, _SAYS_VOID, _SAYS_UPHELD)):
        return True
    if words not in (rest, "result") and not rest:
        return True
    # Under any other header, a value may be about something else, such as a void seal.
    return any(_SAYS_VOID.fullmatch(plain(value)) for value in values)


def _meaning(title: str, value: str) -> str | None:
    """'use' or 'skip'; None if it is not understood, or may be about something else."""
    words = plain(value)
    is_a_flag_of_void = bool(_SAYS_VOID.search(plain(title)))
    if flag := FLAGS["is_cancelled"].get(words):
        if is_a_flag_of_void or (words.isalpha() and _SAYS_UPHELD.search(plain(title))):
            return "skip" if (flag == "true") == is_a_flag_of_void else "use"
        return None
    if _SAYS_VOID.search(words):
        return "skip" if _is_a_state(title, []) else None
    words = words.removeprefix("validation status ")
    is_ordinary = words in NO_VALUE or _SAYS_UPHELD.fullmatch(words) or _SAYS_DONE.fullmatch(words)
    return "use" if is_ordinary else None
