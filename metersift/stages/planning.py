"""From scored customers to the month's visits."""

import pandas as pd

from metersift.common.errors import MetersiftError
from metersift.dispatch.reasons import reasons_for
from metersift.dispatch.selection import Plan, select
from metersift.quality.suites import table_findings
from metersift.stages.scoring import Scored


def plan_visits(scored: Scored) -> Plan:
    settings = scored.scorer.settings.queue
    lists = vars(select(scored.candidates.shortlist, settings))
    rows = pd.concat(lists)
    reasons = pd.Series(
        reasons_for(scored.scorer.model, rows, scored.scorer.settings.readers_language), dtype="str"
    )
    rows = rows.assign(reasons=reasons.array)
    which = rows.index.get_level_values(0)
    return Plan(**{name: rows[which == name].reset_index(drop=True) for name in lists})


def validate_queue(scored: Scored, plan: Plan) -> None:
    if plan.queue.empty:
        counts = scored.candidates.counts
        why = ", ".join(
            f"{n:,} {name}" for name, n in counts.items() if name not in ("customers", "scored")
        )
        raise MetersiftError(
            f"No customer can be visited, so no queue is published ({why or 'zone quotas are 0'}).",
            "Check the data and the queue settings.",
        )
    checked = ["rank", "customer_id", "score", "probability", "expected_kwh", "reasons"]
    if findings := table_findings("queue", plan.queue[checked]):
        raise MetersiftError(
            f"The queue failed its checks and is not published: {' '.join(map(str, findings))}",
            "Score with another model version, and report this as a fault.",
        )
