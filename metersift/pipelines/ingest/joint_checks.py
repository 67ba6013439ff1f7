"""Checks on files that come together, so that a month may come as a file a zone."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from metersift.common.arrays import days_of, month_of
from metersift.common.months import Month
from metersift.findings import Finding
from metersift.pipelines.ingest.parts import zones_of
from metersift.pipelines.ingest.review import Staged
from metersift.pipelines.ingest.supply_checks import implausible_supply
from metersift.pipelines.months import arrived_months
from metersift.quality import months as checks
from metersift.quality import network
from metersift.quality.energy import no_month_findings
from metersift.quality.evidence import added_up
from metersift.store.dataset import Dataset
from metersift.store.deliveries import Delivery, months_read, of_table, read_between
from metersift.store.parts import bucket_ranges
from metersift.tables import DECLARATIONS, Table

# Four months cover the longest usual reading cycle, whose months differ in size by design.
_USUAL_MONTHS = 4
_REFERENCES_TO_ASSETS: dict[Table, tuple[str, ...]] = {
    "network": ("parent_id",),
    "customers": ("transformer", "feeder"),
    "supply": ("asset_id",),
}


def _record(findings: Sequence[Finding], about: Sequence[Delivery]) -> None:
    """What is found about several files is recorded on the last of them, and says so."""
    if len(about) > 1:
        across = f"Across the {len(about)} {about[-1].table} files:"
        findings = [replace(each, message=f"{across} {each.message}") for each in findings]
    about[-1].findings[:0] = findings


class JointChecks:
    """Of the staged files that have rows, beside the stored deliveries."""

    def __init__(
        self, staged: Sequence[Staged], stored: Sequence[Delivery], partition_rows: int
    ) -> None:
        self.staged = [each for each in staged if each.delivery.rows_stored]
        self.new = [each.delivery for each in self.staged]
        self.stored, self.partition_rows = stored, partition_rows
        self._dataset = Dataset([*stored, *self.new])

    def add_findings(self) -> None:
        for table, declaration in DECLARATIONS.items():
            if declaration.is_metered and (deliveries := of_table(self.new, table)):
                accounts = [each.energy for each in self.staged if each.delivery.table == table]
                _record([*no_month_findings(accounts), *self._months(table)], deliveries)
        for supply in of_table(self.new, "supply"):
            _record(list(implausible_supply(supply, self._dataset, self.partition_rows)), [supply])
        self._check_the_network()

    def _months(self, table: Table) -> Iterator[Finding]:
        delivered, before = months_read(self.new, table), months_read(self.stored, table)
        every_month = months_read(self._dataset.deliveries, table)
        yield from checks.months_of_zeros(delivered)
        yield from checks.unit_shifts(delivered, before)

        had_arrived = arrived_months(self.stored, table)
        later = {
            month: every_month[month]
            for month in delivered
            if not had_arrived or month > had_arrived[-1]
        }
        will_arrive = arrived_months(self._dataset.deliveries, table)
        if had_arrived and later:
            usual = {month: before[month] for month in had_arrived[-_USUAL_MONTHS:]}
            will_arrive = sorted(
                [*will_arrive, *self._months_an_override_accepts(table, later, usual)]
            )
            yield from checks.truncated_export(later, list(usual.values()), will_arrive[-1])
            yield from self._missing_zones(later, usual)
        if table == "readings" and will_arrive:
            yield from checks.stray_bills(later, will_arrive[-1])

    def _months_an_override_accepts(
        self, table: Table, later: checks.Months, usual: checks.Months
    ) -> list[Month]:
        """Where every new month is short, an override accepts the export but not its strays."""
        months = []
        if len(checks.short_months(later, list(usual.values()))) == len(later):
            most = max(summary.bills for summary in later.values())
            months = [month for month, summary in later.items() if summary.bills >= most / 2]
        of_table(self.new, table)[-1].short_months = list(map(str, months))
        return months

    def _missing_zones(self, later: checks.Months, usual: checks.Months) -> Iterator[Finding]:
        """The stored counts go by the zones' names at the time, so they can only raise a doubt."""
        ever_billed: Counter[str] = Counter()
        for summary in usual.values():
            ever_billed |= summary.zones
        if any(checks.missing_zones([each.zones for each in later.values()], [ever_billed])):
            billed = self._billed_by_todays_zones([*usual, *later])
            yield from checks.missing_zones(
                [billed[month] for month in later], [billed[month] for month in usual]
            )

    def _billed_by_todays_zones(self, months: list[Month]) -> dict[int, Counter[str]]:
        """Customers with a bill, by month and zone. None is expected of a closed account."""
        readings = read_between(
            of_table(self._dataset.deliveries, "readings"), months[0], months[-1]
        )
        billed: dict[int, Counter[str]] = defaultdict(Counter)
        for buckets in self._ranges(readings):
            customers = self._dataset.customers(buckets).drop_duplicates("customer_id", keep="last")
            if "is_active" in customers:
                customers = customers[customers["is_active"].fillna(True)]
            bills = Dataset(readings).rows("readings", buckets, ["customer_id", "period_end"])
            bills["month"] = month_of(days_of(bills["period_end"]) - 1)
            bills = bills[bills["month"].isin(months)].drop_duplicates(["customer_id", "month"])
            bills["zone"] = bills["customer_id"].map(zones_of(customers))
            for month, zones in bills.groupby("month")["zone"]:
                billed[month].update(zones.value_counts().to_dict())
        return billed

    def _check_the_network(self) -> None:
        """The network as it would stand, and what refers to it, whichever of them is new."""
        new_tables = {each.table for each in self.new}
        if not self._dataset.has("network") or new_tables.isdisjoint(_REFERENCES_TO_ASSETS):
            return
        assets = self._dataset.in_force("network")
        known = assets["asset_id"]
        if new_network := of_table(self.new, "network"):
            _record(list(network.loop_findings(assets)), new_network)
        for table, references in _REFERENCES_TO_ASSETS.items():
            if about := of_table(self.new, table) or new_network:
                id_column = DECLARATIONS[table].id_column
                unknown: list[Finding] = []
                for rows in self._latest_rows(table):
                    for column in references:
                        unknown += network.unknown_assets(rows, id_column, column, known)
                _record(added_up(unknown), about)

    def _latest_rows(self, table: Table) -> Iterator[pd.DataFrame]:
        deliveries = of_table(self._dataset.deliveries, table)
        id_column = DECLARATIONS[table].id_column
        for buckets in self._ranges(deliveries[-1:] if table == "customers" else deliveries):
            if table == "customers":
                rows = self._dataset.customers(buckets)
            else:
                rows = self._dataset.in_force(table, buckets)
            yield rows.drop_duplicates(id_column, keep="last")

    def _ranges(self, deliveries: Sequence[Delivery]) -> list[range]:
        rows = sum(each.rows_stored + each.rows_carried for each in deliveries)
        return bucket_ranges(math.ceil(rows / self.partition_rows))
