"""What a queue's pages were made from, kept beside them so that `erase` can make them again."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from metersift.language import Language
from metersift.ranking.selection import Plan
from metersift.reports.queue.contents import QueueContents
from metersift.settings import Settings
from metersift.store.deliveries import Delivery
from metersift.store.queues import Manifest, frame_in

CONTENTS = "_contents"
FRAMES = ("queue", "reserve", "desk_review", "outlook", "bills", "visits", "events")


def contents_of(
    frames: Mapping[str, pd.DataFrame],
    manifest: Manifest,
    settings: Settings,
    deliveries: Sequence[Delivery],
) -> QueueContents:
    latest_of_each_table = {each.table: each for each in deliveries}
    return QueueContents(
        plan=Plan(frames["queue"], frames["reserve"], frames["desk_review"]),
        manifest=manifest,
        language=Language(settings.language),
        field=settings.field,
        outlook=frames["outlook"],
        deliveries=list(latest_of_each_table.values()),
        bills=frames["bills"],
        visits=frames["visits"],
        events=frames["events"],
        has_losses=manifest.has_losses,
    )


def keep_frames(frames: Mapping[str, pd.DataFrame], folder: Path) -> None:
    (folder / CONTENTS).mkdir(exist_ok=True)
    for name in FRAMES:
        frames[name].to_parquet(folder / CONTENTS / f"{name}.parquet", index=False)


def kept_frames(folder: Path) -> dict[str, pd.DataFrame]:
    return {name: frame_in(folder / CONTENTS, f"{name}.parquet").copy() for name in FRAMES}
