import pandas as pd
import pytest

from metersift.common.errors import MetersiftError
from metersift.fieldwork.campaigns import Campaign, Membership
from metersift.pipelines.queue.explain import explanation
from metersift.pipelines.queue.inputs import gather_inputs
from metersift.pipelines.queue.pipeline import publish_queue, reproduce_queue
from metersift.pipelines.queue.publishing import published_from
from metersift.store.queues import campaign_named, published_queues
from tests import helpers
from tests.helpers import MONTH, NEXT_MONTH, contents


def sent_to(queue):
    return list(queue.entries.query("selected_as in ('ranked', 'random')")["customer_id"])


def test_a_campaign_has_its_own_queue_and_nobody_is_sent_to_twice(job, tables):
    monthly = contents(job.workspace / "queue")
    usual, job.settings = job.settings, job.settings.changed({"queue": {"capacity": 25}})
    two_zones = Campaign("Norte 1", ("Zone=NORTH", "zone = east"))
    findings = publish_queue(job, MONTH, campaign=two_zones).findings
    assert "far_from_training" not in [each.code for each in findings]
    publish_queue(job, MONTH, campaign=Campaign("everyone"))
    assert contents(job.workspace / "queue") == monthly
    folder = job.workspace / "campaigns" / "Norte 1" / str(MONTH)
    assert set(pd.read_parquet(folder / "scores.parquet")["zone"]) == {"North", "East"}

    job.settings = usual
    assert published_from(job, gather_inputs(job, MONTH, None)), "the monthly queue need not change"
    first = (folder / "queue.csv").read_bytes()
    assert reproduce_queue(job, MONTH, campaign="Norte 1").revision == 2
    assert (folder / "queue.csv").read_bytes() == first

    next_bills = helpers.delivered(tables, NEXT_MONTH, first=NEXT_MONTH)["readings"]
    helpers.ingest(job, {"readings": next_bills})
    publish_queue(job, NEXT_MONTH)
    may, north, everyone, june = map(sent_to, published_queues(job.workspace))
    assert (len(north), len(everyone)) == (25, 25)
    assert len({*may, *north, *everyone}) == 110
    assert not set(june) & {*north, *everyone}


@pytest.mark.parametrize(
    ("name", "where", "complaint"),
    [
        ("../up", "zone=North", "cannot name a campaign"),
        ("north", "North", "selects nothing"),
        ("north", "zon=North", "Did you mean 'zone'"),
        ("north", "zone=Atlantis", "No customer has zone=Atlantis"),
        ("north", "zone=North;zone=Esat", "No customer has zone=Esat,"),
        ("north", "zone=North;transformer=", "selects nothing"),
    ],
)
def test_a_wrong_campaign_says_why(job, name, where, complaint):
    with pytest.raises(MetersiftError, match=complaint):
        publish_queue(job, MONTH, campaign=Campaign.of(name, where.split(";")))
    assert not (job.workspace / "campaigns").exists()


def test_a_capacity_of_0_is_refused():
    with pytest.raises(MetersiftError, match="at least 1"):
        Campaign.of("north", ["zone=North"], 0)


def test_a_name_is_not_given_to_other_customers_in_the_same_month(job):
    publish_queue(job, MONTH, campaign=Campaign.of("push", ["zone=North"], 5))
    published = contents(job.workspace / "campaigns")
    with pytest.raises(MetersiftError, match="already published, for zone=North"):
        publish_queue(job, MONTH, campaign=Campaign.of("push", ["zone=East"], 5))
    assert contents(job.workspace / "campaigns") == published
    assert publish_queue(job, MONTH, campaign=Campaign.of("push", ["Zone=north"], 6)).entries == 6


def test_a_campaign_s_name_is_the_same_in_any_letter_case(job):
    publish_queue(job, MONTH, campaign=Campaign.of("North", ["zone=North"], 5))
    named = [campaign_named(job.workspace, each) for each in ("north", "south")]
    assert named == ["North", "south"]
    first = published_queues(job.workspace)[-1].entries["customer_id"].iloc[0]
    assert "is in the queue" in explanation(job, first, campaign="NORTH")[0]


def test_a_feeder_takes_in_the_customers_of_its_transformers():
    network = pd.DataFrame(
        {
            "asset_id": ["S", "F1", "F2", "T1", "T2"],
            "kind": ["substation", "feeder", "feeder", "transformer", "transformer"],
            "parent_id": [None, "S", "S", "F1", "F2"],
        }
    )
    customers = pd.DataFrame(
        {"transformer": ["T1", "T2", None, None], "feeder": [None, None, "F1", None]}
    )

    def members(condition):
        membership = Membership.of(Campaign("c", (condition,)), customers.columns, network)
        return membership.holds(customers).tolist()

    assert members("Feeder=f1") == [True, False, True, False]
    assert members("substation=S") == [True, True, True, False]
