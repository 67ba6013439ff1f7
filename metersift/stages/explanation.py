"""One customer's place in a published queue, in words."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from metersift.common.errors import UsageError
from metersift.dispatch.eligibility import EXCLUSIONS
from metersift.reports.pages import DISCLAIMER
from metersift.settings import Settings
from metersift.stages.queue_inputs import QueueInputs, entries_in, recorded_inputs
from metersift.store.parts import buckets_of, naming_damage
from metersift.store.queues import SCORES
from metersift.store.workspace import Workspace

_STANDINGS = {
    "ranked": "is in the queue, at rank {rank}",
    "random": "is in the queue, at rank {rank}, as one of the random visits",
    "reserve": "is on the reserve list, at rank {rank}",
}


def explanation(
    workspace: Workspace,
    settings: Settings,
    folder: Path,
    customer_id: str,
    load_model: Callable[[int], Any],
) -> list[str]:
    with naming_damage(folder / SCORES) as path:
        found = pd.read_parquet(path, filters=[("customer_id", "==", customer_id)])
    if found.empty:
        raise UsageError(
            f"Customer '{customer_id}' is not known to the queue for {folder.name}.",
            "Ids are text: check for leading zeros.",
        )
    row = found.iloc[0].dropna()
    if code := row.get("excluded_because"):
        standing = f"is not in the queue: {EXCLUSIONS[code]} ({code})"
    elif "selected_as" in row:
        standing = _STANDINGS[row["selected_as"]].format(rank=row["rank"])
    else:
        standing = "is not in the queue: others rank higher, or filled the zone's quota"
    lines = [f"For {folder.name}, customer {customer_id} {standing}."]
    if "score" not in row:
        return lines
    lines.append(
        f"Probability {row['probability']:.1%}; {row['recoverable_kwh']:,.0f} kWh to recover "
        f"if it is theft; expected value of a visit {row['expected_value']:,.0f}."
        if "probability" in row
        else f"Score {row['score']:.3f}, uncalibrated."
    )
    stored = entries_in(folder).set_index("customer_id")["reasons"].get(customer_id)
    lines.append(
        stored or _reasons(recorded_inputs(workspace, settings, folder), customer_id, load_model)
    )
    if "flags" in row:
        lines.append(f"It may be innocent: {row['flags'].replace('_', ' ')}.")
    return [*lines, DISCLAIMER]


def _reasons(queue_inputs: QueueInputs, customer_id: str, load_model: Callable[[int], Any]) -> str:
    """Worked out from the queue's own deliveries and model, which only the unlisted need."""
    from metersift.common.parallel import in_turn
    from metersift.dispatch.reasons import reasons_for
    from metersift.stages.population import partition_of
    from metersift.stages.scoring import scorer_for

    model = load_model(queue_inputs.model_version) if queue_inputs.model_version else None
    scorer, population = scorer_for(queue_inputs, model, in_turn)
    (bucket,) = buckets_of(pd.Index([customer_id], dtype="str"))
    rows, inputs = scorer.score(partition_of(population.dataset, range(bucket, bucket + 1)))
    own = inputs[rows.loc[inputs.index, "customer_id"] == customer_id]
    return reasons_for(scorer.model, own, queue_inputs.settings.readers_language)[0]
