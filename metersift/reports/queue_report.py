"""The month's report: one file that works offline."""

import json

import numpy as np
import pandas as pd

from metersift.common.months import DAYS_A_MONTH, Month
from metersift.dispatch.eligibility import EXCLUSIONS
from metersift.dispatch.selection import Plan
from metersift.evaluation.drift import FAR, SHIFTED
from metersift.features import columns
from metersift.reports.charts import expected_return
from metersift.reports.crew_files import QUEUE_COLUMNS
from metersift.reports.pages import render
from metersift.store.deliveries import Delivery
from metersift.store.queues import Manifest


def queue_report(
    manifest: Manifest, plan: Plan, outlook: pd.DataFrame, latest: list[Delivery]
) -> str:
    queue, month = plan.queue, Month.parse(manifest.month)
    entries = queue[QUEUE_COLUMNS].assign(
        **{
            name: list(np.round(columns.series(queue, prefix) * DAYS_A_MONTH))
            for name, prefix in (("use", columns.USE), ("peers", columns.PEER_USE))
        }
    )
    values = outlook["expected_value"].dropna().to_numpy()
    return render(
        "queue.html",
        manifest=manifest,
        title=f"{month.first_day:%B %Y}",
        totals=queue[["probability", "expected_kwh", "expected_value"]].sum(min_count=1).to_dict(),
        random_visits=int((queue["selected_as"] == "random").sum()),
        return_chart=expected_return(values, len(queue)) if len(values) else None,
        best_size=int(np.argmax([0, *np.cumsum(values)])),
        outlook_size=len(values),
        exclusions={
            text: manifest.counts[c] for c, text in EXCLUSIONS.items() if c in manifest.counts
        },
        desk_review=plan.desk_review.fillna({"name": ""}).to_dict("records"),
        exclusion_texts=EXCLUSIONS,
        deliveries=latest,
        thresholds={"far": FAR, "shifted": SHIFTED},
        data={
            "months": [str(m) for m in month.shifted(1 - columns.window_of(queue)).through(month)],
            "entries": json.loads(entries.to_json(orient="records")),
        },
    )
