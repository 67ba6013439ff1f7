"""One customer's file, with the back-billing of a found fraud."""

import math
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from metersift.cases.back_billing import Account, back_billing, months_searched
from metersift.cases.billed_days import BilledDays
from metersift.cases.case_file import CaseFile, Choice, bills_in, reissued_since
from metersift.cases.references import Similar, most_alike, similar_use
from metersift.common.arrays import day_number, days_of, first_day_of, texts
from metersift.common.errors import UsageError
from metersift.common.months import Month
from metersift.consumption.bills import ledger_of
from metersift.consumption.periods import periods_of
from metersift.features.as_of import as_first_issued, is_first_issue, known_days
from metersift.features.customers import CustomerRecords
from metersift.pipelines.job import Job, log
from metersift.pipelines.partitions import partition_of, past_partition_of
from metersift.reports.case import case_report
from metersift.store.dataset import Dataset
from metersift.store.deliveries import of_table
from metersift.store.files import digest_of, write_text
from metersift.store.parts import BUCKETS, buckets_of
from metersift.store.queues import published_queues

# Similar customers are sought among about this many, chosen by the hash of their ids.
_MOST_CUSTOMERS_SEARCHED = 20_000
_SHOWN_OF_RECORD = ("name", "address", "zone", "tariff", "property_type", "transformer", "feeder")


def gather_case(
    job: Job, customer_id: str, start: date | None = None, visit: date | None = None
) -> CaseFile:
    """Bills the fraud found on the day `visit`, or else the latest one."""
    settings, dataset = job.settings, job.dataset.of_customers([customer_id])
    (bucket,) = buckets_of(pd.Index([customer_id], dtype="str"))
    buckets = range(bucket, bucket + 1)
    now, past = partition_of(dataset, buckets), past_partition_of(dataset, buckets)
    tables = (now.readings, now.customers, now.inspections, now.events)
    if all(rows.empty for rows in tables):
        raise UsageError(
            f"There is no customer '{customer_id}'.", "Ids are text: check for leading zeros."
        )
    found_on = _fraud_found_on(now.inspections, visit, start)
    readings = _readings_at_visit(dataset, now.readings, found_on) if found_on else now.readings
    days = BilledDays.of(periods_of(ledger_of(readings).bills).rows)

    def record_on(day: pd.DatetimeIndex) -> pd.DataFrame:
        """As it was known then, since a found fraud often changes the tariff."""
        ids, at = pd.Series(customer_id, range(len(day)), "str"), days_of(day.to_series())
        return past.records.at(ids, at).combine_first(now.records.at(ids, at))

    record = record_on(pd.DatetimeIndex([found_on or date.today()]))
    log.debug("Reading similar customers' bills")
    similar = _similar(job.dataset, customer_id, record, _months_shown(job, days, found_on))
    account = Account(
        days,
        now.inspections,
        similar.kwh_a_day,
        lambda day: texts(record_on(day), "tariff").fillna("").tolist(),
    )
    price = settings.queue.price_per_kwh
    return CaseFile(
        customer_id=customer_id,
        record={name: text for name in _SHOWN_OF_RECORD for text in texts(record, name).dropna()},
        bills=bills_in(readings),
        reissued=reissued_since(readings, now.readings),
        days=days,
        similar=similar,
        events=now.events.sort_values("occurred_on"),
        visits=now.inspections,
        choices=list(_choices(job, customer_id)),
        billing=back_billing(account, found_on, settings.case, price, start) if found_on else None,
        settings=settings.case,
        deliveries={int(n) for rows in (*tables, past.customers) for n in rows.get("delivery", ())},
    )


def write_case(job: Job, case: CaseFile, out: Path | None = None) -> Path:
    deliveries = [each for each in job.dataset.deliveries if each.number in case.deliveries]
    # An id is the utility's text, and may not be safe as a file's name.
    is_safe = case.customer_id.replace("-", "").isalnum()
    name = case.customer_id if is_safe else digest_of(case.customer_id)
    path = out or job.workspace / "reports" / "cases" / f"{name}.html"
    if path.is_dir():
        raise UsageError(f"{path} is a folder.", "Name a file, such as --out case.html.")
    write_text(path, case_report(case, deliveries, job.language))
    return path


def _fraud_found_on(visits: pd.DataFrame, asked: date | None, start: date | None) -> date | None:
    days = sorted(visits.loc[visits["outcome"] == "fraud", "inspected_on"].dt.date)
    if asked and asked not in days:
        raise UsageError(
            f"No fraud was found on {asked}.",
            f"This customer's frauds: {', '.join(map(str, days)) or 'none'}.",
        )
    if start and not days:
        raise UsageError(
            "No visit has found fraud here, so there is nothing to bill.",
            "Ingest the visit's outcome, or leave out --start.",
        )
    return asked or max(days, default=None)


def _readings_at_visit(dataset: Dataset, readings: pd.DataFrame, visit: date) -> pd.DataFrame:
    """A correction made before the visit stands. A later one may be the back-billing itself."""
    delivered_on = {each.number: day_number(each.stored_at) for each in dataset.deliveries}
    known = known_days(readings, delivered_on)
    return readings[is_first_issue(readings, known) | (known <= day_number(visit))]


def _months_shown(job: Job, days: BilledDays, found_on: date | None) -> list[Month]:
    """From as far back as the back-billing looks, to the last bill or the visit."""
    billed = [Month(month) for month in days.rows["month"].unique()] or [Month.of(date.today())]
    visit = Month.of(found_on) if found_on else billed[-1]
    first = max(visit.shifted(-months_searched(job.settings.case)), min(billed[0], visit))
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


def _choices(job: Job, customer_id: str) -> Iterator[Choice]:
    for queue in published_queues(job.workspace):
        for entry in queue.entries[queue.entries["customer_id"] == customer_id].itertuples():
            manifest = queue.manifest
            yield Choice(
                month=queue.month,
                campaign=queue.campaign,
                revision=manifest.revision,
                selected_as=entry.selected_as,
                source=entry.source,
                pilot_arm=entry.pilot_arm if pd.notna(entry.pilot_arm) else None,
                rank=entry.rank,
                probability=entry.probability,
                reasons=entry.reasons if pd.notna(entry.reasons) else "",
                recipe=manifest.recipe,
                model_version=manifest.model_version,
                code_version=manifest.code_version,
                deliveries=[int(each.partition("-")[0]) for each in manifest.deliveries],
            )
