"""Bills that were reissued to recover a theft. Counting them would erase the loss they are for."""

import numpy as np
import pandas as pd

from metersift.common.arrays import NO_DAY, days_of
from metersift.features.as_of import DeliveryDays, as_known, known_days, meter_numbers, start_days
from metersift.features.partition import Partition


def before_back_billing(partition: Partition, delivered_on: DeliveryDays) -> pd.DataFrame:
    """The readings of the customers who were back-billed, without the rows that did it.

    Such a row came on or after the day that a fraud was found, starts before that day, and covers
    days that were already billed. Every other correction stays.
    """
    visits, readings = partition.inspections, partition.readings
    frauds = visits[visits["outcome"] == "fraud"]
    theirs = readings[readings["customer_id"].isin(frauds["customer_id"])]
    if theirs.empty:
        return theirs
    # This puts back the first issue of a bill that was only ever sent marked as cancelled.
    rows = as_known(Partition(theirs, partition.customers[:0], visits[:0]), delivered_on).readings
    bills = pd.DataFrame(
        {
            "customer_id": rows["customer_id"].array,
            "meter": meter_numbers(rows),
            "start": start_days(rows),
            "end": days_of(rows["period_end"]),
            "known": known_days(rows, delivered_on),
        }
    )
    again = bills[bills["start"] < _billed_until(bills)].reset_index(names="row")
    again = again.merge(frauds[["customer_id"]].assign(found=days_of(frauds["inspected_on"])))
    back_bills = again[(again["start"] < again["found"]) & (again["found"] <= again["known"])]
    is_theirs = bills["customer_id"].isin(back_bills["customer_id"])
    return rows[np.asarray(is_theirs & ~bills.index.isin(back_bills["row"]))]


def _billed_until(bills: pd.DataFrame) -> pd.Series:
    """For each bill, the last read of its meter that was known before it was."""
    reach = bills.groupby(["meter", "known"])["end"].max().groupby("meter").cummax()
    before = reach.groupby("meter").shift(fill_value=NO_DAY).rename("until")
    return bills.join(before, on=["meter", "known"])["until"]
