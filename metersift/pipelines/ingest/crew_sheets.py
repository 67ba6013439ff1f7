"""A crews' workbook that is sent again replaces its earlier version."""

from collections.abc import Sequence

import pandas as pd

from metersift.common.findings import Example, Finding
from metersift.quality.examples import with_examples
from metersift.sources.rows import Rows
from metersift.store.dataset import Dataset
from metersift.store.deliveries import Delivery
from metersift.store.files import digest_of
from metersift.store.standing import SHEET_CODE
from metersift.tables import Declaration


class CrewSheets:
    """The crews' sheets in one file, each known by the code that is printed on its rows."""

    def __init__(self, table: Declaration, header: Sequence[str]) -> None:
        self._is_for_crews = SHEET_CODE in table.columns
        # The first release printed no code. Its sheets are known by their ids and reasons.
        has_reasons = self._is_for_crews and "reasons" in header
        self._reasons_at = header.index("reasons") if has_reasons else None
        self._listed: list[pd.DataFrame] = []

    def noted(self, rows: Rows, kept: pd.DataFrame) -> pd.DataFrame:
        """Note whom these rows list, visited or not. Returns the kept ones with their codes."""
        codes = self._codes(rows)
        if codes is None:
            return kept
        ids = rows.typed["customer_id"].astype("str")
        listed = {SHEET_CODE: codes, "customer_id": ids, "is_filled": rows.verdicts.is_kept}
        self._listed.append(pd.DataFrame(listed).dropna())
        return kept.assign(**{SHEET_CODE: codes[rows.verdicts.is_kept]})

    def _codes(self, rows: Rows) -> pd.Series | None:
        if self._is_for_crews and SHEET_CODE in rows.typed:
            # A row that a crew added belongs to the sheet that it was written on.
            return rows.typed[SHEET_CODE].astype("str").ffill().bfill()
        if self._reasons_at is None:
            return None
        reasons = rows.batch.cells[self._reasons_at].astype("str")
        printed = rows.typed["customer_id"].astype("str") + reasons
        return pd.Series(digest_of(*sorted(printed.dropna())), rows.typed.index, dtype="str")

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
    message = f"It replaces the same sheets in delivery {versions[-1].id}."
    findings = [Finding("replaces_workbook", "info", message)]
    before = Dataset(versions).rows("inspections")
    before = before[before[SHEET_CODE].isin(set().union(*delivery.replaces.values()))]
    if blanked := sorted(set(before["customer_id"]) - set(with_outcome)):
        finding = Finding(
            "outcomes_taken_back",
            "warning",
            "Customers who had an outcome in the earlier version, and now have none.",
            remedy="If that is a mistake, withdraw this delivery: the earlier one comes back.",
        )
        examples = [Example("", 0, customer) for customer in blanked]
        findings.append(with_examples(finding, len(blanked), examples))
    return findings
