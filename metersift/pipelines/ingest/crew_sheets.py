"""A crews' workbook that is sent again replaces its earlier version."""

from collections.abc import Sequence

import pandas as pd

from metersift.findings import Example, Finding
from metersift.findings.deliveries import OUTCOMES_TAKEN_BACK, REPLACES_WORKBOOK
from metersift.quality.evidence import with_examples
from metersift.sources.rows import Rows
from metersift.store.dataset import Dataset
from metersift.store.deliveries import SHEET_CODE, Delivery
from metersift.tables import Declaration


class CrewSheets:
    """The crews' sheets in one file, each known by the code that is printed on its rows."""

    def __init__(self, table: Declaration) -> None:
        self._is_for_crews = SHEET_CODE in table.columns
        self._listed: list[pd.DataFrame] = []

    def noted(self, rows: Rows, kept: pd.DataFrame) -> pd.DataFrame:
        """Note whom these rows list, visited or not. Returns the kept ones with their codes."""
        if not (self._is_for_crews and SHEET_CODE in rows.typed):
            return kept
        # A row that a crew added belongs to the sheet that it was written on.
        codes = rows.typed[SHEET_CODE].astype("str").ffill().bfill()
        ids = rows.typed["customer_id"].astype("str")
        listed = {SHEET_CODE: codes, "customer_id": ids, "is_filled": rows.verdicts.is_kept}
        self._listed.append(pd.DataFrame(listed).dropna())
        return kept.assign(**{SHEET_CODE: codes[rows.verdicts.is_kept]})

    def replace_earlier_versions(self, delivery: Delivery, known: Sequence[Delivery]) -> None:
        """Of an earlier version, every sheet that this file holds gives way, blank or not.

        A file is a new version if, on a sheet that it has outcomes on, it lists a customer for whom
        the earlier one had an outcome. So each crew may send its own copy of the workbook, or
        only the day's rows, and take back nothing.
        """
        if not self._listed:
            return
        listed = pd.concat(self._listed)
        filled = listed[listed["is_filled"]]
        on_filled_sheets = listed[listed[SHEET_CODE].isin(filled[SHEET_CODE])]
        delivery.sheets = sorted(set(filled[SHEET_CODE]))
        for earlier in known:
            if set(earlier.sheets).isdisjoint(delivery.sheets):
                continue
            outcomes = Dataset([earlier]).rows("inspections")
            if len(outcomes.merge(on_filled_sheets, on=[SHEET_CODE, "customer_id"])):
                delivery.replaces[earlier.id] = sorted(
                    set(earlier.sheets) & set(listed[SHEET_CODE])
                )
        if delivery.replaces:
            delivery.findings += _replacement_findings(delivery, known, filled["customer_id"])


def _replacement_findings(
    delivery: Delivery, known: Sequence[Delivery], with_outcome: pd.Series
) -> list[Finding]:
    versions = [each for each in known if each.id in delivery.replaces]
    findings = [REPLACES_WORKBOOK(delivery=versions[-1].id)]
    before = Dataset(versions).rows("inspections")
    before = before[before[SHEET_CODE].isin(set().union(*delivery.replaces.values()))]
    if blanked := sorted(set(before["customer_id"]) - set(with_outcome)):
        examples = [Example("", 0, customer) for customer in blanked]
        findings.append(with_examples(OUTCOMES_TAKEN_BACK(), len(blanked), examples))
    return findings
