"""Small made-up queues, which need no model."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd

from metersift.common.measurements import Shift
from metersift.features import columns
from metersift.language import Language
from metersift.ranking.selection import Plan
from metersift.reports.queue.contents import QueueContents
from metersift.reports.queue.files import write_queue_files
from metersift.routing.routes import with_routes
from metersift.settings.sections import FieldSettings
from metersift.store.queues import Manifest

DEPOT = (-31.4, -64.2)
NO_CREWS = FieldSettings()
TWO_CREWS = FieldSettings(crews=2, visits_per_day=12, depot=DEPOT)
REASONS = (
    "Use fell 62 % from March 2024 and stayed down, from 410 to 156 kWh a month; "
    "fraud was found in 3 of 9 visits on the same transformer"
)


def rows_of(count, first_rank=1, selected_as="ranked"):
    random = np.random.default_rng(first_rank)
    rank = np.arange(count) + first_rank
    probability = 0.9 / np.sqrt(rank)
    monthly = {
        name: random.uniform(low, high, count)
        for prefix, low, high in ((columns.USE, 2, 9), (columns.PEER_USE, 9, 10))
        for name in columns.lags(prefix, 24)
    }
    return pd.DataFrame(
        {
            "rank": rank,
            "customer_id": [f"{n * 7919 % 100_003:08d}" for n in rank],
            "probability": probability,
            "score": probability - 0.5,
            "zone": [("North", "South", "East")[n % 3] for n in rank],
            "expected_kwh": 2000 * probability,
            "expected_value": 300 * probability - 35,
            "reasons": REASONS,
            "flags": pd.Series([None] * count, dtype="str"),
            "name": [f"Customer {n * 31 % 997}" for n in rank],
            "address": [f"{n * 37 % 200 + 1} {('Elm', 'Oak')[n % 2]} Street" for n in rank],
            "latitude": DEPOT[0] + random.normal(0, 0.03, count),
            "longitude": DEPOT[1] + random.normal(0, 0.03, count),
            "meter_id": [f"M{n * 53:05d}" for n in rank],
            "tariff": "T1",
            "selected_as": selected_as,
            "source": "model",
            **monthly,
        }
    )


def plan_of(count):
    queue = rows_of(count)
    queue.loc[queue.index[-3:], ["selected_as", "source"]] = "random"
    desk = rows_of(2, 90_001, "desk_review").assign(excluded_because="do_not_visit")
    return Plan(queue, rows_of(4, count + 1, "reserve"), desk)


def contents_of(plan, language="en", field=NO_CREWS, **in_manifest):
    manifest = Manifest(
        month="2025-05",
        revision=1,
        published_at=datetime(2025, 6, 5, tzinfo=UTC),
        code_version="0",
        deliveries=[],
        settings={"queue": {"price_per_kwh": 0.15, "visit_cost": 35.0}},
        model_version=1,
        recipe="default",
        is_calibrated=True,
        inputs_digest="",
        queue_sha256="",
        entries=len(plan.queue),
        counts={"customers": 6000, "scored": 5800, "do_not_visit": 2},
        findings=[],
        drift=[Shift("monthly use", 0.1, None)],
        profile={},
        past_queues=[],
    ).model_copy(update=in_manifest)
    bills = plan.queue[["customer_id", "meter_id"]].merge(_bills(), how="cross")
    first = plan.queue[["customer_id"]].head(1)
    day = pd.Timestamp("2024-09-10")
    return QueueContents(
        with_routes(plan, field, seed=0),
        manifest,
        Language(language),
        field,
        outlook=plan.queue[["expected_value"]],
        deliveries=[],
        bills=bills,
        visits=first.assign(inspected_on=day, outcome="no_access"),
        events=first.assign(occurred_on=day, kind="broken seal", note="Seen by the reader"),
    )


def _bills():
    reads = pd.date_range("2024-05-01", "2025-06-01", freq="MS")
    kwh = [*range(1205, 1217), -40]
    return pd.DataFrame({"period_start": reads[:-1], "period_end": reads[1:], "kwh": kwh}).assign(
        is_estimated=lambda bills: bills["kwh"] == 1216
    )


def written(contents, folder):
    folder.mkdir(exist_ok=True)
    write_queue_files(contents, folder)
    return folder
