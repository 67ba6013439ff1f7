"""Reports into visits. They merge by visit and by field, and a blank never erases."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from metersift.fieldwork import orders
from metersift.fieldwork.records import OBSERVED, Case, History, Report, Visit

# The visit's reports name two outcomes, or none. Until the office decides, it is no label.
UNSETTLED = "unsettled"
# The customer's appeal succeeded, so it is no label either.
OVERTURNED = "overturned"
# A crew that reports one visit twice may date it by when it typed it up.
_TYPED_UP_WITHIN_DAYS = 7
_BY_GRAVITY = ("no_access", "clean", "fault", "fraud")
# A visit that turns out clean loses what was said of its supposed finding.
_OF_FINDING = ("is_confirmed", "finding", "recovered_kwh")
_NUMBERED_CREW = re.compile(
    r"(?:crew|team|cuadrilla|brigada|equipo|equipe|turma)?[\s._#-]*(?:no|nr|nro|n[º°]?)?[\s._#-]*"
    r"0*(\d+)(?:\.0)?",
)


def crew_key(name: str | None) -> str | None:
    """What two spellings of one crew share. 'Crew 1', 'cuadrilla nº 01' and '1.0' all give '1'."""
    if name is None:
        return None
    plain = " ".join(name.split()).casefold()
    numbered = _NUMBERED_CREW.fullmatch(plain)
    return numbered[1] if numbered else plain


def record(history: History, report: Report) -> Visit:
    """Adds a report to its visit, which is made and matched to an order if it is new.

    A report that only repeats an earlier one is not kept a second time. If that one was withdrawn,
    it stands again in its old place, so that what corrected it still does.
    """
    visit = visit_for(history, report)
    is_new = visit is None
    if visit is None:
        order = orders.order_for(history, report.inspected_on)
        order_id = order.id if order else None
        visit = history.add(Visit(inspected_on=report.inspected_on, order_id=order_id))
    earlier = [r for r in history.all(Report) if r.visit_id == visit.id and not r.version]
    twin = next((each for each in earlier if _repeats(report, each)), None)
    if report.is_decision or report.version or twin is None:
        history.add(replace(report, visit_id=visit.id))
    elif twin.is_withdrawn:
        twin.through, twin.is_withdrawn = report.through, False
    else:
        return visit
    merge(history)
    if is_new:
        orders.follow_late_report(history, visit)
    return visit


def record_version(history: History, report: Report) -> None:
    """Adds a version of a phone's form, once. Only the highest stands, whenever it comes.

    A version with no outcome takes the form back. Two phones may each have made the same version:
    then both stand, as any two reports do.
    """
    versions = [each for each in history.all(Report) if each.through == report.through]
    twins = (r for r in versions if (r.version, r.photos) == (report.version, report.photos))
    if any(_repeats(report, each) for each in twins):
        return
    highest = max(each.version or 0 for each in (*versions, report))
    for each in versions:
        each.is_withdrawn |= each.version != highest
    # First, so that a visit whose date is corrected finds its order waiting again.
    merge(history)
    record(history, replace(report, is_withdrawn=report.version != highest or not report.outcome))


def settle(history: History, day: date, outcome: str) -> bool:
    """Records the office's decision on that day's visit, if it is unsettled."""
    if not any((v.inspected_on, v.outcome) == (day, UNSETTLED) for v in history.visits):
        return False
    record(history, Report(inspected_on=day, outcome=outcome, through="office", is_decision=True))
    return True


def visit_for(history: History, report: Report) -> Visit | None:
    """The visit of that day; or the one that a crew has reported again with another date."""
    earlier = history.all(Report)
    same = (
        [each for each in earlier if each.inspected_on == report.inspected_on]
        or [each for each in earlier if _corrects_a_visit_in_use(history, report, each)]
        or [each for each in earlier if _is_said_again(history, report, each)]
    )
    return next((v for v in history.all(Visit) if same and v.id == same[-1].visit_id), None)


def _corrects_a_visit_in_use(history: History, report: Report, earlier: Report) -> bool:
    """A phone's new date makes a new visit, unless a file, the office or a notice rests on it."""
    if not (report.version and report.through == earlier.through):
        return False
    standing = (r for r in history.all(Report) if not (r.version or r.is_withdrawn))
    notified = (case for case in history.all(Case) if case.notified_on)
    return earlier.visit_id in {r.visit_id for r in standing} | {c.visit_id for c in notified}


def _is_said_again(history: History, report: Report, earlier: Report) -> bool:
    """On the same row of a sheet; or soon, on another sheet or a phone, with no new order.

    A visit that found nobody in is followed by another, and another crew's is its own.
    """
    crews = {crew_key(report.crew), crew_key(earlier.crew)} - {None}
    if len(crews) > 1 or "no_access" in (report.outcome, earlier.outcome) or earlier.is_withdrawn:
        return False
    if report.sheet_code and report.sheet_code == earlier.sheet_code:
        return True
    both = (report, earlier)
    if not (any(r.sheet_code for r in both) and all(r.sheet_code or r.version for r in both)):
        return False
    order = orders.order_for(history, report.inspected_on)
    is_soon = abs(report.inspected_on - earlier.inspected_on).days <= _TYPED_UP_WITHIN_DAYS
    return is_soon and (order is None or order.state == "done")


def _repeats(report: Report, earlier: Report) -> bool:
    return all(getattr(report, name) == getattr(earlier, name) for name in OBSERVED)


def reports_of(history: History, visit: Visit) -> list[Report]:
    """Those that stand, in the order in which they came."""
    return [r for r in history.all(Report) if r.visit_id == visit.id and not r.is_withdrawn]


def photos_of(history: History, visit: Visit) -> list[tuple[int, str]]:
    """Each as its report's id and its own name."""
    return [(r.id, name) for r in reports_of(history, visit) for name in (r.photos or "").split()]


def merge(history: History) -> None:
    """Works out every visit afresh from its reports, and every order from its visits."""
    overturned = {case.visit_id for case in history.all(Case) if case.dropped_by == "decision"}
    for visit in history.all(Visit):
        reports = _in_order(reports_of(history, visit))
        visit.is_withdrawn = not reports
        if reports:
            outcome = _outcome(reports)
            # Where two crews went, the visit is that of the one whose outcome stands.
            agreeing = [each for each in reports if each.crew and each.outcome in (outcome, None)]
            upheld = [each for each in reports if outcome != "clean" or each.outcome == "clean"]
            heeded = dict.fromkeys(_OF_FINDING, upheld) | {"crew": agreeing or reports}
            for name in OBSERVED:
                setattr(visit, name, _latest_news(heeded.get(name, reports), name))
            # A phone dates a visit at the door.
            dates = [each.inspected_on for each in reports if each.version]
            visit.inspected_on = dates[-1] if dates else visit.inspected_on
            visit.outcome = OVERTURNED if visit.id in overturned else outcome
    orders.follow_visits(history)


def _in_order(reports: list[Report]) -> list[Report]:
    """As they came, but a posting that has since been posted again goes first."""
    latest = max((each.known_on for each in reports if each.known_on), default=None)
    return sorted(
        reports, key=lambda r: r.known_on if r.known_on and r.known_on != latest else date.max
    )


def _latest_news(reports: Sequence[Report], name: str) -> object:
    """A value that was given before is no news, so an old copy cannot undo a correction."""
    given: list[object] = []
    for report in reports:
        value = getattr(report, name)
        if value is not None and (value not in given or report.is_decision or report.known_on):
            given.append(value)
    return given[-1] if given else None


def _outcome(reports: Sequence[Report]) -> str:
    """Different outcomes are a conflict, unless the later one is a decision or a later posting."""
    stating = [each for each in reports if each.outcome]
    last_posting = max((each.known_on for each in stating if each.known_on), default=None)
    # One crew's rows in one file are of several meters or findings, and the gravest stands.
    by_sender: dict[object, list[Report]] = defaultdict(list)
    for report in (each for each in stating if each.known_on in (None, last_posting)):
        stands_alone = report.is_decision or report.version
        sender = report.id if stands_alone else (report.through, crew_key(report.crew))
        by_sender[sender].append(report)
    standing: set[str] = set()
    seen: set[str] = set()
    for sent in by_sender.values():
        outcome = max((str(each.outcome) for each in sent), key=_BY_GRAVITY.index)
        standing = {outcome} if sent[0].is_decision else standing | ({outcome} - seen)
        seen.add(outcome)
    # A crew that found nobody in may have come back the same day.
    found = standing - {"no_access"} or standing
    return found.pop() if len(found) == 1 else UNSETTLED
