"""A campaign's customers, and the settings that it is planned with."""

from dataclasses import replace

import numpy as np

from metersift.common.arrays import first_day_of
from metersift.common.errors import UsageError
from metersift.common.months import Month
from metersift.features.customers import CustomerRecords
from metersift.fieldwork.campaigns import Campaign, Membership
from metersift.pipelines.erase.discretion import marked_condition
from metersift.pipelines.job import Job
from metersift.settings import Settings
from metersift.store.dataset import Dataset
from metersift.store.queues import Manifest

# A sweep takes everyone, so nothing is drawn, shared out or held in reserve.
_SWEEP = {"random_share": 0, "must_visit_share": 1, "reserve": 0, "zone_quota": None}


def membership_of(campaign: Campaign, dataset: Dataset, month: Month) -> Membership:
    deliveries = [each for each in dataset.deliveries if each.table == "customers"]
    columns = {"customer_id", *(name for each in deliveries for name in each.columns)}
    network = dataset.in_force("network")
    if "valid_from" in network:
        network = network[~(network["valid_from"] > str(month.shifted(1)))]
        network = network.sort_values("valid_from", na_position="first")
    return Membership.of(campaign, columns, network.drop_duplicates("asset_id", keep="last"))


def require_free_name(campaign: Campaign, published: Manifest | None) -> None:
    """The same name may be planned again, but never for other customers."""
    was = published and replace(campaign, where=tuple(published.where))
    if published and was and was.values_by_column != campaign.values_by_column:
        raise UsageError(
            f"The campaign '{campaign.name}' of {published.month} is already published, for "
            f"{' and '.join(map(marked_condition, was.where)) or 'all customers'}.",
            "Give this one another name.",
        )


def settings_for(job: Job, campaign: Campaign, month: Month) -> Settings:
    """Refuses a campaign with any condition that no customer meets."""
    members = _count_members(job, campaign, month)
    if not campaign.is_sweep:
        capacity = campaign.capacity or job.settings.queue.capacity
        return job.settings.changed({"queue": {"capacity": capacity}})
    swept = _SWEEP | {"capacity": campaign.capacity or members, "zone_quotas": {}}
    return job.settings.model_copy(update={"queue": job.settings.queue.model_copy(update=swept)})


def _count_members(job: Job, campaign: Campaign, month: Month) -> int:
    dataset, conditions = job.dataset, [campaign.where, *((each,) for each in campaign.where)]
    memberships = [membership_of(replace(campaign, where=w), dataset, month) for w in conditions]
    counts = np.zeros(len(conditions), int)
    for buckets in dataset.bucket_ranges(job.settings.compute.partition_rows):
        records = CustomerRecords(dataset.customers(buckets))
        ids = records.ids.to_series(index=range(len(records.ids)))
        customers = records.at(ids, first_day_of(np.full(len(ids), month + 1)))
        counts += [each.holds(customers.assign(customer_id=ids)).sum() for each in memberships]
    unmet = [each for each, count in zip(campaign.where, counts[1:], strict=True) if not count]
    if campaign.where and (unmet or not counts[0]):
        wanted = (" or " if unmet else " and ").join(map(marked_condition, unmet or campaign.where))
        raise UsageError(
            f"No customer has {wanted}, so no campaign is published.",
            "Check the spelling of its conditions.",
        )
    return int(counts[0])
