"""One customer's file, with the back-billing of a found fraud or fault, and the notice."""

import math
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from metersift.cases import life
from metersift.cases.back_billing import Account, back_billing, months_searched
from metersift.cases.billed_days import BilledDays
from metersift.cases.case_file import (
    SHOWN_OF_RECORD,
    CaseFile,
    Choice,
    Entry,
    Found,
    Rule,
    SourceFile,
    bills_in,
    reissued_since,
    thawed,
)
from metersift.cases.references import Similar, most_alike, similar_use
from metersift.common.arrays import as_records, day_number, days_of, first_day_of, texts
from metersift.common.errors import UsageError
from metersift.common.months import Month
from metersift.consumption.bills import ledger_of
from metersift.features.as_of import as_first_issued, is_first_issue, known_days
from metersift.features.customers import CustomerRecords
from metersift.fieldwork.records import Case, History, Order, Subject
from metersift.fieldwork.visits import reports_of
from metersift.language import Language
from metersift.ledger import frames
from metersift.pipelines.job import Job, log
from metersift.pipelines.partitions import partition_of, past_partition_of
from metersift.reports.case import case_report, notice_letter
from metersift.reports.case_workbook import case_workbook
from metersift.sources.words import plain
from metersift.store.dataset import Dataset
from metersift.store.deliveries import of_table
from metersift.store.files import code_version, digest_of, rewriting, write_text
from metersift.store.parts import BUCKETS, buckets_of
from metersift.store.queues import entries_in, manifest_in, revision_folder

# Similar customers are sought among about this many, chosen by the hash of their ids.
_MOST_CUSTOMERS_SEARCHED = 20_000
_POWER_COLUMNS = ("contracted_kw", "potencia_contratada", "potencia_contratada_kw")
_LANGUAGE_NAMES = {
    "en": ("en", "eng", "english", "ingles"),
    "es": ("es", "esp", "spa", "espanol", "castellano", "spanish", "espanhol"),
    "pt": ("pt", "ptbr", "por", "portugues", "portuguese"),
}


def gather_case(
    job: Job, customer_id: str, start: date | None = None, visit: date | None = None
) -> CaseFile:
    """Of the case opened on the day `visit`, or else the latest. A notified one is as frozen."""
    history = job.ledger.history(Subject.of(customer_id))
    case = life.case_of(history, visit)
    if case and case.claim:
        return thawed(case.claim)
    if start and not case:
        raise UsageError(
            "No visit has found a fraud or a fault here, so there is nothing to bill.",
            "Ingest the visit's outcome, or leave out --start.",
        )
    return _file_now(job, customer_id, history, case, start)


def _file_now(
    job: Job, customer_id: str, history: History, case: Case | None, start: date | None
) -> CaseFile:
    settings, dataset = job.settings, job.dataset.of_customers([customer_id])
    (bucket,) = buckets_of(pd.Index([customer_id], dtype="str"))
    buckets = range(bucket, bucket + 1)
    now, past = partition_of(dataset, buckets), past_partition_of(dataset, buckets)
    reported = dataset.rows("inspections", buckets)
    tables = (now.readings, now.customers, past.customers, now.events, reported)
    if all(rows.empty for rows in tables) and not history.records:
        raise UsageError(
            f"There is no customer '{customer_id}'.", "Ids are text: check for leading zeros."
        )
    found = life.visit_of(history, case) if case else None
    found_on, outcome = (found.inspected_on, str(found.outcome)) if found else (None, "")
    rule = Rule.of(settings.case, outcome)
    readings = _readings_at_visit(dataset, now.readings, found_on) if found_on else now.readings
    days = BilledDays.of(ledger_of(readings).bills)

    def record_on(day: pd.DatetimeIndex) -> pd.DataFrame:
        """As it was known then, since a found fraud often changes the tariff."""
        ids, at = pd.Series(customer_id, range(len(day)), "str"), days_of(day.to_series())
        return past.records.at(ids, at).combine_first(now.records.at(ids, at))

    record = record_on(pd.DatetimeIndex([found_on or date.today()]))
    log.debug("Reading similar customers' bills")
    similar = _similar(job.dataset, customer_id, record, _months_shown(rule, days, found_on))
    visits = _visits(job, history, reported)
    account = Account(
        days,
        visits,
        similar.kwh_a_day,
        lambda day: texts(record_on(day), "tariff").fillna("").tolist(),
        _contracted_kw(record),
    )
    price, billing = settings.queue.price_per_kwh, None
    if found_on:
        billing = back_billing(account, found_on, settings.case, price, start, outcome)
    used = {int(number) for rows in tables for number in rows.get("delivery", ())}
    events = now.events.sort_values("occurred_on", ignore_index=True)
    return CaseFile(
        customer_id=customer_id,
        record={name: text for name in SHOWN_OF_RECORD for text in texts(record, name).dropna()},
        bills=bills_in(readings),
        reissued=reissued_since(readings, now.readings),
        billed_kwh_a_day=days.by_month()["kwh_a_day"],
        similar=similar,
        events=events.reindex(columns=["occurred_on", "kind", "note", "delivery", "line"]),
        visits=visits,
        choices=[_choice(job, customer_id, order) for order in history.all(Order)],
        finding=Found(case.id, outcome, found.is_confirmed) if case and found else None,
        billing=billing,
        rule=rule,
        files=[
            SourceFile(each.number, each.file_name, each.stored_at.date(), each.sha256)
            for each in dataset.deliveries
            if each.number in used and not each.is_from_ledger
        ],
        language=settings.language,
        customer_language=_language(record_on(pd.DatetimeIndex([date.today()])), settings.language),
        prepared_on=date.today(),
        code_version=code_version(),
        plain_spanish="es",
    )


def standing_of(job: Job, file: CaseFile) -> life.Standing | None:
    """Where the file's case stands today, if it has one."""
    history = job.ledger.history(Subject.of(file.customer_id))
    return life.standing_of(history, file.finding.case_id, date.today()) if file.finding else None


def write_case(job: Job, file: CaseFile, out: Path | None = None) -> Path:
    """Writes the file, as a workbook if `out` ends in .xlsx, and any notice. Gives its path."""
    # An id is the utility's text, and may not be safe as a file's name.
    is_safe = file.customer_id.replace("-", "").isalnum()
    name = file.customer_id if is_safe else digest_of(file.customer_id)
    day = f".{file.billing.visited_on}" if file.billing else ""
    path = out or job.workspace / "reports" / "cases" / f"{name}{day}.html"
    if path.is_dir():
        raise UsageError(f"{path} is a folder.", "Name a file, such as --out case.html.")
    if path.suffix.lower() == ".xlsx":
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with rewriting(path) as draft:
            draft.write_bytes(case_workbook(file))
    else:
        write_text(path, case_report(file, standing_of(job, file)))
    if file.notice:
        write_text(notice_beside(path), notice_letter(file))
    return path


def notice_beside(case_file: Path) -> Path:
    return case_file.with_suffix(".notice.html")


def _contracted_kw(record: pd.DataFrame) -> float | None:
    """From the first of the record's columns that holds a power, with a point or a comma."""
    written = pd.concat(texts(record, name) for name in _POWER_COLUMNS)
    kw = pd.to_numeric(written.str.replace(",", "."), errors="coerce").round(3)
    return next((float(each) for each in kw if 0 < each < math.inf), None)


def _language(record: pd.DataFrame, usual: str) -> str:
    """The code of the language that a customer's record names, as in 'Español' or 'pt-BR'.

    Where that is the office's language too, the numbers are those of the office's country.
    """
    for written in texts(record, "language").fillna(texts(record, "idioma")).dropna():
        for code, names in _LANGUAGE_NAMES.items():
            if plain(written).partition(" ")[0] in names:
                return usual if Language(usual).base == code else code
        log.warning("The customer's language is not en, es or pt, so a notice is in '%s'.", usual)
    return usual


def _visits(job: Job, history: History, reported: pd.DataFrame) -> pd.DataFrame:
    """Oldest first. `origins` names the delivery and line of each report that came in a file."""
    number_of = {each.id: each.number for each in job.dataset.deliveries}
    rows = as_records(reported)

    def origins(senders: set[tuple[int | None, date]]) -> str:
        own = (row for row in rows if (row["delivery"], row["inspected_on"]) in senders)
        return " ".join(f"{row['delivery']}:{row['line']}" for row in own)

    by_day = {
        pd.Timestamp(visit.inspected_on): origins(
            {
                (number_of.get(each.through), each.inspected_on)
                for each in reports_of(history, visit)
            }
        )
        for visit in history.visits
    }
    visits = frames.outcomes(job.ledger, [history.subject.name])
    visits = visits.sort_values("inspected_on", ignore_index=True)
    return visits.assign(origins=[by_day.get(day, "") for day in visits["inspected_on"]])


def _readings_at_visit(dataset: Dataset, readings: pd.DataFrame, visit: date) -> pd.DataFrame:
    """A correction made before the visit stands. A later one may be the back-billing itself."""
    delivered_on = {each.number: day_number(each.stored_at) for each in dataset.deliveries}
    known = known_days(readings, delivered_on)
    return readings[is_first_issue(readings, known) | (known <= day_number(visit))]


def _months_shown(rule: Rule, days: BilledDays, found_on: date | None) -> list[Month]:
    """From as far back as the back-billing looks, to the last bill or the visit."""
    billed = [Month(month) for month in np.unique(days.rows["month"])] or [Month.of(date.today())]
    visit = Month.of(found_on) if found_on else billed[-1]
    first = max(visit.shifted(-months_searched(rule.look_back_months)), min(billed[0], visit))
    return first.through(max(billed[-1], visit))


def _similar(
    dataset: Dataset, customer_id: str, record: pd.DataFrame, months: list[Month]
) -> Similar:
    deliveries = of_table(dataset.deliveries, "customers")
    customers = max((each.rows_stored + each.rows_carried for each in deliveries), default=0)
    share = _MOST_CUSTOMERS_SEARCHED / max(customers, _MOST_CUSTOMERS_SEARCHED)
    buckets = range(math.ceil(BUCKETS * share))
    records = CustomerRecords(dataset.customers(buckets))
    ids = pd.Series(records.ids.drop(customer_id, errors="ignore"), dtype="str")
    others = records.at(ids, first_day_of(np.full(len(ids), months[-1] + 1))).assign(
        customer_id=ids
    )
    alike, shared = most_alike(record, others)
    readings = dataset.of_customers(alike).read_between(months[0], months[-1]).readings(buckets)
    return similar_use(ledger_of(as_first_issued(readings)), shared, months)


def _choice(job: Job, customer_id: str, order: Order) -> Choice:
    of_order = {name: getattr(order, name) for name in Choice.__annotations__ if name != "entry"}
    return Choice(**of_order, entry=_entry(job, customer_id, order) if order.revision else None)


def _entry(job: Job, customer_id: str, order: Order) -> Entry | None:
    """None if the revision's files are gone, which must not stop a case."""
    try:
        folder = revision_folder(job.workspace, Month(order.month), order.revision, order.campaign)
    except UsageError:
        return None
    manifest, entries = manifest_in(folder), entries_in(folder)
    deliveries = [int(each.partition("-")[0]) for each in manifest.deliveries]
    made_by = manifest.recipe, manifest.model_version, manifest.code_version, deliveries
    own = as_records(entries[entries["customer_id"] == customer_id])
    return next((Entry(row["rank"], row["reasons"], *made_by) for row in own), None)
