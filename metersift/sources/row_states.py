"""Columns that say whether a visit, tip or payment stands: a review state, or a mark of deletion.

Every value of such a column must be understood, or the file is refused.
"""

import re

import numpy as np

from metersift.findings import reading
from metersift.sources.bills.words import ABOUT_SOMETHING_ELSE
from metersift.sources.formats.grid import as_text, has_few_values
from metersift.sources.problems import Problem, ignore_option, meaning_option, quoted
from metersift.sources.values.cells import Cells, matching
from metersift.sources.values.filters import columns_in
from metersift.sources.words import FLAGS, NO_VALUE, any_of, header_words, plain

_APPROVED = "approved, accepted, validated, valide, apro[bv]ad[oa], ace[pi]tad[oa], validad[oa]"
_UPHELD = f"{_APPROVED}, valid[oa]?"
_SAYS_APPROVED = any_of(_APPROVED)
_SAYS_UPHELD = any_of(_UPHELD)
_SAYS_VOID = any_of(
    f"""(?:not|no|nao) (?:{_UPHELD.replace(", ", "|")}), rejected, disapproved, deleted, discarded,
    void, voided, invalid, duplicate, cancell?ed, bounced, rejete,
    rechazad[oa], rejeitad[oa], reprovad[oa], anulad[oa],
    eliminad[oa], excluid[oa], descartad[oa], duplicad[oa]"""
)
_VOID_SINCE = re.compile(rf"(?:date |fecha )?{_SAYS_VOID.pattern}(?: at| on| date| el| em)?")
_SAYS_UNDER_WAY = any_of("open, new, assigned, in progress, resolved, abiert[oa], abert[oa]")
_SAYS_FAILED = any_of("fail(?:ed)?, declined, denied, returned, pending, draft, test")
_SAYS_DONE = any_of(
    """ok, done, complete, completed, closed, submitted, submitted via web, received, edited, paid,
    posted, cleared, settled, confirmed, verified, realizad[oa], ejecutad[oa], executad[oa],
    completad[oa], concluid[oa], finalizad[oa], cerrad[oa], pagad[oa], pag[oa], confirmad[oa],
    finished, invoiced, billed, success(?:ful)?, terminad[oa], active, ac?tiv[oa], suspendid[oa]"""
)
_REVIEW = any_of(
    """validation, validacion, validacao, review, approval, aprobacion, aprovacao, qa, qc,
    moderation, audit, auditoria, verification, verificacion"""
)
_STATE = any_of("status, statut, state, estado, estatus, situacion, situacao, result")
_SAYS_KEEP = any_of("keep, included?, mantener, manter, conservar, incluir")
_SAYS_DROP = any_of("excluded?, delete, discard, ignored?, omit, excluir, eliminar, descartar")
# An inactive row may be void, or be a real visit to a closed account.
_SAYS_ACTIVE = any_of("active, enabled, ac?tiv[oa], vigente")
_SAYS_INACTIVE = any_of("inactive, disabled, inac?tiv[oa]")
_A_TOWN = any_of("city, town, lga, ciudad, municipio, cidade")
_FILLERS = any_of(
    """is, was, de, del, da, do, la, submission, record, form, visit, visita, inspection,
    inspeccion, inspecao, order, orden, ordem, payment, pago, pagamento, revision, revisao,
    supervisor, manager, office, check, decision"""
)


def leave_out_void_rows(cells: Cells) -> list[Problem]:
    """Pass a verdict on the rows that were rejected or deleted. Returns what is not understood."""
    layout, problems = cells.layout, []
    settled = columns_in(layout.source.where)
    if "order_id" in layout.header:  # Our own list of orders. Their state says nothing of a visit.
        settled.add("state")
    has_towns = any(_A_TOWN.search(plain(name)) for name in layout.header)
    for at in layout.unaccounted:
        title, column = layout.header[at], cells.batch.cells[at]
        if plain(title) in settled:
            continue
        if _VOID_SINCE.fullmatch(header_words(title)):
            is_dated = matching(as_text(column), re.compile(r"(?:^| )20\d\d|^1\d{9}").search)
            finding = reading.LEFT_OUT(column=title, value="a date", in_unit="")
            cells.verdicts.set_aside(is_dated, finding, title)
        if not has_few_values(column):
            continue
        column, stated = as_text(column), layout.stated_meanings(title)
        flags = _flag_meanings(title, layout.table.name)
        is_a_flag = any(plain(value) in flags for value in column.cat.categories)
        if not (stated or is_a_flag or _is_a_state(title, list(column.cat.categories))):
            continue
        cells.reject_errors(column, title)
        values = sorted(column[cells.verdicts.is_kept].dropna().unique())
        known = flags | stated
        meanings = {value: known.get(plain(value), _meaning(title, value)) for value in values}
        for value in (each for each in values if meanings[each] not in ("use", None)):
            finding = reading.LEFT_OUT(column=title, value=value, in_unit="")
            cells.verdicts.set_aside(np.asarray(column == value), finding, title)
        unknown = tuple(value for value in values if meanings[value] is None)
        if not layout.has("amount"):  # An open tip is a tip, but an open payment is not paid.
            unknown = tuple(each for each in unknown if not _SAYS_UNDER_WAY.fullmatch(plain(each)))
        if has_towns and plain(title) in ("state", "estado") and not any(meanings.values()):
            continue  # A part of the address.
        # One value throughout tells no rows apart, but may say that none of them stands.
        may_void = is_a_flag or column.nunique(dropna=False) > 1
        if unknown and (may_void or _SAYS_FAILED.search(plain(unknown[0]))):
            finding = reading.UNKNOWN_ROW_STATE(
                column=title,
                unknown=quoted(unknown),
                use_option=meaning_option(title, unknown[0], "use"),
                skip_option=meaning_option(title, unknown[0], "skip"),
                ignore_option=ignore_option(layout.source, title),
            )
            problems.append(Problem(finding, title, "meanings", unknown))
    return problems


def _flag_meanings(title: str, table: str) -> dict[str, str | None]:
    """What each yes and no means under a header such as 'Keep'. None is for the user to say."""
    words = _FILLERS.sub("", header_words(title)).removesuffix(" flag").strip()
    kinds: list[tuple[re.Pattern[str], str | None, str | None]]
    kinds = [(_SAYS_KEEP, "use", "skip"), (_SAYS_DROP, "skip", "use")]
    if table != "events":  # An alarm that is over still happened.
        kinds += [(_SAYS_ACTIVE, "use", None), (_SAYS_INACTIVE, None, "use")]
    for header, yes, no in kinds:
        if header.fullmatch(words):
            return {w: yes if flag == "true" else no for w, flag in FLAGS["is_cancelled"].items()}
    return {}


def _is_a_state(title: str, values: list[str]) -> bool:
    words = _FILLERS.sub("", header_words(title)).strip()
    rest = _STATE.sub("", words).strip()
    if any(each.fullmatch(rest) for each in (_REVIEW, _SAYS_VOID, _SAYS_UPHELD)):
        return True
    if words not in (rest, "result") and not rest:
        return True
    # Under any other header, a value may be about something else, such as a void seal.
    if ABOUT_SOMETHING_ELSE.search(words) and not _REVIEW.search(words):
        return False
    said = (plain(re.split(" - |[:(]", value)[0]) for value in values)
    return any(_SAYS_VOID.fullmatch(each) or _SAYS_APPROVED.fullmatch(each) for each in said)


def _meaning(title: str, value: str) -> str | None:
    """'use' or 'skip'; None if it is not understood, or may be about something else."""
    words = plain(value)
    is_a_flag_of_void = bool(_SAYS_VOID.search(header_words(title)))
    if flag := FLAGS["is_cancelled"].get(words):
        if is_a_flag_of_void or (words.isalpha() and _SAYS_UPHELD.search(header_words(title))):
            return "skip" if (flag == "true") == is_a_flag_of_void else "use"
        return None
    if _SAYS_VOID.search(words):
        return "skip" if _is_a_state(title, []) else None
    words = words.removeprefix("validation status ")
    is_ordinary = words in NO_VALUE or _SAYS_UPHELD.fullmatch(words) or _SAYS_DONE.fullmatch(words)
    return "use" if is_ordinary else None
