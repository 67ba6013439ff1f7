"""Everything that decides a queue. Its manifest records it, so the queue can be made again."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd
from pydantic import JsonValue

from metersift.common.months import Month
from metersift.fieldwork.campaigns import Campaign
from metersift.fieldwork.must_visit import LAPSES_MONTHS, by_hit_rate
from metersift.fieldwork.orders import UNCALLED, VISITED
from metersift.fieldwork.rechecks import RECHECK, rechecks_among
from metersift.ledger import frames
from metersift.pipelines.field.visits import visits_made
from metersift.pipelines.job import Job
from metersift.pipelines.losses import no_patrols, patrols_until
from metersift.pipelines.months import month_or_latest
from metersift.pipelines.queue import exclusions
from metersift.pipelines.queue.campaign import require_free_name, settings_for
from metersift.pipelines.queue.track_record import no_track_record, track_record
from metersift.pipelines.results.pilot import pilot_list
from metersift.ranking.selection import called_visits, random_visits
from metersift.routing.routes import STOP_COLUMNS
from metersift.settings import Settings, default_settings
from metersift.store.dataset import Dataset
from metersift.store.deliveries import find_delivery
from metersift.store.files import digest_of
from metersift.store.queues import (
    EARLIER_STOPS,
    EXCLUSIONS,
    PATROLS,
    PILOT_LIST,
    TRACK_RECORD,
    Manifest,
    frame_in,
    manifest_in,
    published_months,
    queue_folder,
    revision_folder,
)

# What shapes a queue. The other settings stay out of the manifest: some are secrets.
_RECORDED = ("language", "features", "balance", "queue", "field", "pilot")
_HIT_RATE_MONTHS = 24


@dataclass(frozen=True)
class RecentWork:
    """The ledger's orders and visits from a year before a queue's month, read once for all uses."""

    orders: pd.DataFrame
    visits: pd.DataFrame


@dataclass(frozen=True)
class QueueInputs:
    """What one revision of a queue is made from.

    Attributes:
        model_version: None until there is a model.
        earlier_stops: The routes that crews already have for it, as `STOP_COLUMNS`.
        changes_orders: False where the month's work is over.
        original: The folder of the queue that is being reproduced.
        track_record: What recent queues thought of those visited, and what was found.
    """

    month: Month
    dataset: Dataset
    settings: Settings
    model_version: int | None
    exclusions: pd.DataFrame
    earlier_stops: pd.DataFrame
    changes_orders: bool
    work: RecentWork
    campaign: Campaign | None = None
    pilot_list: pd.DataFrame | None = None
    original: Path | None = None
    track_record: pd.DataFrame = field(default_factory=no_track_record)
    patrols: pd.DataFrame = field(default_factory=no_patrols)

    @property
    def campaign_name(self) -> str | None:
        return self.campaign.name if self.campaign else None

    @property
    def recorded_settings(self) -> dict[str, JsonValue]:
        secret = {"field": {"database_url"}}
        recorded = self.settings.model_dump(mode="json", include=set(_RECORDED), exclude=secret)
        return recorded | {"compute": {"partition_rows": self.settings.compute.partition_rows}}

    @property
    def digest(self) -> str:
        # A later queue kept clear of this one, and its own orders came of it: neither is news.
        spared = self.exclusions[~self.exclusions["list"].isin(["other_queue", "closed"])]
        lists = [rows.to_csv(index=False) for rows in (spared, self.pilot_list) if rows is not None]
        for rows in (self.track_record, self.patrols):
            lists += rows.to_csv(index=False).splitlines()[1:]
        chosen_by = (self.recorded_settings, self.model_version, self.campaign)
        return digest_of(self.month, self.dataset.digest, *chosen_by, *lists)


def gather_inputs(
    job: Job, month: Month | None, model_version: int | None, campaign: Campaign | None = None
) -> QueueInputs:
    """What is in force now, with the champion unless a version is named.

    Where the queue is already published, these are the inputs for the visits that are left of it.
    """
    month = month_or_latest(job.dataset.deliveries, month)
    if model_version is None and (champion := job.registry.champion()):
        model_version = champion.number
    folder = queue_folder(job.workspace, month, campaign.name if campaign else None)
    published, settings = manifest_in(folder) if folder.exists() else None, job.settings
    if campaign:
        require_free_name(campaign, published)
        settings = settings_for(job, campaign, month)

    work = _recent_work(job, month)
    orders = work.orders
    is_own = exclusions.is_of_series(orders, campaign) & (orders["month"] == month)
    own = orders[is_own & (orders["selected_as"] != "reserve")]
    own = own[own["state"].isin(["open", *VISITED])]
    made = own[own["state"].isin(VISITED)]
    series = published_months(job.workspace, campaign.name if campaign else None)
    is_over = len(made) >= settings.queue.capacity or any(each > month for each in series)
    if is_over:
        orders, own = orders[~is_own], own[:0]
    of_customers = orders.dropna(subset="customer_id")
    lists = exclusions.exclusions_for(job, of_customers, work.visits, month, campaign)
    if len(made) and not is_over:
        settings = for_the_rest(settings, made, rechecks_among(lists).index)
    inputs = QueueInputs(
        month,
        job.dataset,
        _with_best_kinds_first(job, settings, month),
        model_version,
        lists,
        _stops(own),
        not is_over,
        work,
        campaign,
        None if campaign else pilot_list(job),
        track_record=track_record(job, work.visits, month, model_version),
        patrols=patrols_until(job, month),
    )
    # Other crews, or days of another length, need new routes.
    has_same_crews = (
        published and published.settings.get("field") == inputs.recorded_settings["field"]
    )
    return inputs if has_same_crews else replace(inputs, earlier_stops=_stops(own[:0]))


def _recent_work(job: Job, month: Month) -> RecentWork:
    first = month.shifted(-LAPSES_MONTHS)
    return RecentWork(frames.orders(job.ledger, first), visits_made(job, first.first_day))


def _with_best_kinds_first(job: Job, settings: Settings, month: Month) -> Settings:
    """The order is kept in `queue.must_visit`, so that the manifest records it."""
    if not (kinds := settings.queue.must_visit):
        return settings
    visits = visits_made(job, month.shifted(-_HIT_RATE_MONTHS).first_day)
    events = job.dataset.of_customers(visits["customer_id"].dropna()).in_force("events")
    return settings.changed({"queue": {"must_visit": by_hit_rate(kinds, visits, events)}})


def has_work_begun(job: Job, month: Month, campaign: Campaign | None = None) -> bool:
    """Whether any visit has answered one of the queue's orders."""
    orders = frames.orders(job.ledger, month)
    is_own = exclusions.is_of_series(orders, campaign) & (orders["month"] == month)
    return bool(orders.loc[is_own, "state"].isin(VISITED).any())


def _has_a_successor(job: Job, queue: Manifest) -> bool:
    return published_months(job.workspace, queue.campaign)[-1] > Month.parse(queue.month)


def for_the_rest(settings: Settings, made: pd.DataFrame, doubted: pd.Index) -> Settings:
    """The capacity and shares that the month has left, after the visits of these orders.

    Only the rechecks of `doubted` customers were must-visits. The others won their place by value.
    """
    left, source = settings.queue.capacity - len(made), made["source"]
    is_second_look = (source == RECHECK) & ~made["customer_id"].isin(doubted)
    is_called = ~source.isin(UNCALLED) & ~is_second_look
    unused = {
        "random_share": random_visits(settings.queue) - sum(source == "random"),
        "must_visit_share": called_visits(settings.queue) - sum(is_called),
    }
    shares = {name: min(max(visits / left, 0), 1) for name, visits in unused.items()}
    return settings.changed({"queue": {"capacity": left, **shares}})


def _stops(orders: pd.DataFrame) -> pd.DataFrame:
    stops = orders.assign(crew=pd.to_numeric(orders["crew"]), is_open=orders["state"] == "open")
    return stops[list(STOP_COLUMNS)].dropna().astype(STOP_COLUMNS).reset_index(drop=True)


def recall_inputs(
    job: Job, month: Month, revision: int | None, campaign: str | None = None
) -> QueueInputs:
    """What a published queue was made from."""
    folder = revision_folder(job.workspace, month, revision, campaign)
    manifest = manifest_in(folder)
    spared, where = frame_in(folder, EXCLUSIONS), tuple(manifest.where)
    recalled = Campaign(campaign, where, is_sweep=manifest.is_sweep) if campaign else None
    is_settled = _has_a_successor(job, manifest) or has_work_begun(job, month, recalled)
    return QueueInputs(
        month,
        Dataset([find_delivery(job.workspace, name) for name in manifest.deliveries]),
        settings_recorded_in(manifest, job.settings),
        manifest.model_version,
        exclusions.as_lists(spared),
        frame_in(folder, EARLIER_STOPS),
        manifest.changes_orders and not is_settled,
        _recent_work(job, month),
        recalled,
        frame_in(folder, PILOT_LIST) if (folder / PILOT_LIST).exists() else None,
        folder,
        frame_in(folder, TRACK_RECORD) if (folder / TRACK_RECORD).exists() else no_track_record(),
        frame_in(folder, PATROLS) if (folder / PATROLS).exists() else no_patrols(),
    )


def settings_recorded_in(manifest: Manifest, current: Settings) -> Settings:
    # From the defaults: a zone's quota that was added since must not reach the old queue.
    defaults = {name: getattr(default_settings(), name) for name in _RECORDED}
    return current.model_copy(update=defaults).changed(manifest.settings)
