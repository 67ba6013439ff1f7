"""A closer look at the few customers who are listed: their records, inputs, bills and reasons."""

from dataclasses import dataclass

import pandas as pd

from metersift.balance.wording import area_reason
from metersift.common.arrays import dates_of, day_number, flags, numbers, texts
from metersift.features.columns import SIGNAL
from metersift.features.partition import Partition
from metersift.fieldwork.must_visit import event_reasons
from metersift.fieldwork.rechecks import rechecks_among
from metersift.language import Language
from metersift.pipelines.queue.bills import BillSource
from metersift.ranking.scoring import ScoredPartition, Scorer, billed_inputs
from metersift.reasons.cause import EARLIER_FRAUD, SHAPE
from metersift.reasons.strongest import reasons_for
from metersift.store.dataset import ALL_BUCKETS


@dataclass(frozen=True)
class Listing:
    """`details` is indexed by customer id. The other frames have it as a column."""

    details: pd.DataFrame
    bills: pd.DataFrame
    visits: pd.DataFrame
    events: pd.DataFrame


def listing_of(scorer: Scorer, bills: BillSource, listed: pd.DataFrame) -> Listing:
    """`listed` holds the customers' rows from scoring."""
    partition = bills.of_customers(listed["customer_id"]).partition(ALL_BUCKETS)
    spec = scorer.model.spec
    scored = scorer.score(
        partition, billed_inputs(partition.without(spec.exclude), scorer.month, spec)
    )
    ids = scored.rows["customer_id"]
    inputs, customers = (each.set_axis(ids) for each in (scored.inputs, scored.customers))
    is_second_look = flags(listed, "is_second_look", default=False)
    repeated = scorer.clean_visits(partition).loc[listed.loc[is_second_look, "customer_id"]]

    details = inputs.assign(
        reasons=_reasons(scorer, partition, scored, listed, repeated),
        not_for_crew=rechecks_among(scorer.exclusions)["not_for_crew"].combine_first(
            repeated["not_for_crew"]
        ),
        meter_id=_latest_meters(partition.readings),
        **{name: texts(customers, name) for name in ("name", "address", "tariff")},
        **{name: numbers(customers, name) for name in ("latitude", "longitude")},
    )
    return Listing(details, _bills(partition, scorer), partition.inspections, partition.events)


def _reasons(
    scorer: Scorer,
    partition: Partition,
    scored: ScoredPartition,
    listed: pd.DataFrame,
    repeated: pd.DataFrame,
) -> pd.Series:
    """What called for the visit and what the balance says, and then the model's own reasons.

    `repeated` holds the clean visits that get a second look, by customer id.
    """
    language, ids = Language(scorer.settings.language), scored.rows["customer_id"]
    scorable = scored.inputs[scored.rows["score"].notna()]
    in_a_balance = listed.dropna(subset="evidence") if "evidence" in listed else listed[:0]
    of_areas = {
        row.customer_id: f"{area_reason(row, language)}." for row in in_a_balance.itertuples()
    }
    crews_to_avoid = rechecks_among(scorer.exclusions)["crew"].combine_first(repeated["crew"])
    of_second_looks = {
        customer_id: language.say(
            "The visit of {day} found nothing, yet theft is still likely.", day=language.day(day)
        )
        for customer_id, day in repeated["inspected_on"].items()
    }
    swept = ids if scorer.is_sweep else ids[:0]
    events = scorer.open_events(partition)
    relapses = scorer.open_relapses(partition, ids, scorable, language)["reason"]
    sentences = [
        pd.Series(of_second_looks, dtype="str"),
        crews_to_avoid.dropna().map(
            lambda crew: language.say("To be rechecked by a crew other than '{crew}'.", crew=crew)
        ),
        pd.Series(
            language.say("Every customer of this transformer is being visited."), swept, "str"
        ),
        event_reasons(events, language),
        relapses,
        pd.Series(of_areas, dtype="str"),
    ]
    first = _in_one_line(sentences, pd.Index(ids))

    said: dict[str, list[str]] = {each: [] for each in ids}
    for customer_id, kind in events["source"].items():
        said[customer_id].append(SIGNAL + kind)
    for customer_id in relapses.index:
        said[customer_id] += [EARLIER_FRAUD, SHAPE]
    topics = [said[each] for each in ids[scorable.index]]
    of_the_model = reasons_for(scorer.estimator.explained, scorable, language.code, topics)
    then = pd.Series(of_the_model, ids[scorable.index], dtype="str").reindex(first.index)
    # That no fact of the bills stands out need not be said beside a tip or a loss.
    shortened = then.str.removeprefix(language.say("No single fact stands out.") + " ")
    return _in_one_line([first, then.where(first == "", shortened)], first.index)


def _in_one_line(sentences: list[pd.Series], ids: pd.Index) -> pd.Series:
    columns = [each.reindex(ids).fillna("") for each in sentences]
    lines = [" ".join(filter(None, row)) for row in zip(*columns, strict=True)]
    return pd.Series(lines, ids, dtype="str")


def _latest_meters(readings: pd.DataFrame) -> pd.Series:
    """The meters on each customer's latest bill, which a crew checks at the door."""
    named = readings.assign(meter_id=texts(readings, "meter_id")).dropna(subset="meter_id")
    latest = named[
        named["period_end"] == named.groupby("customer_id")["period_end"].transform("max")
    ]
    latest = latest.drop_duplicates(["customer_id", "meter_id"]).sort_values("meter_id")
    return latest.groupby("customer_id")["meter_id"].agg(", ".join).astype("str")


def _bills(partition: Partition, scorer: Scorer) -> pd.DataFrame:
    """The imported energy that the score rests on."""
    ledger = partition.ledger
    cutoff_day = day_number(scorer.month.shifted(1).first_day)
    # A settled row that stays as context is no whole bill.
    bills = ledger.bills[
        (ledger.bills["line"] >= 0)
        & ~ledger.bills["is_export"]
        & (ledger.bills["end"] <= cutoff_day)
    ]
    rows = partition.readings.assign(meter_id=texts(partition.readings, "meter_id"))
    rows = rows.drop_duplicates(["customer_id", "delivery", "line"])
    found = pd.DataFrame(
        {
            "customer_id": ledger.customer_ids.take(bills["customer"]),
            "period_start": dates_of(bills["start"].to_numpy()),
            "period_end": dates_of(bills["end"].to_numpy()),
            **{
                name: bills[name].to_numpy() for name in ("kwh", "is_estimated", "delivery", "line")
            },
        }
    )
    source = ["customer_id", "delivery", "line"]
    found = found.merge(rows[[*source, "meter_id"]], "left", source).drop(columns=source[1:])
    return found.sort_values(["customer_id", "period_end"], kind="stable", ignore_index=True)
