"""The losses page: the utility's trend, a map, and the worst areas with their months."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from metersift.balance import meters, tables
from metersift.balance.areas import FAULTS, LOSSES, Balance
from metersift.balance.wording import FINDING_NAMES, STEP_NAMES, area_reason, area_sentences
from metersift.common.arrays import texts
from metersift.language import Language, message
from metersift.reports.drawing import Line, LineChart, MapFrame, line_chart
from metersift.reports.pages import render
from metersift.settings import Settings

# The page stays small for any network. The CSV files beside it hold every row.
_MOST_AREAS, _MOST_FAULTS, _MOST_LISTED, _MOST_ON_THE_MAP = 150, 30, 10, 3000
_CUSTOMERS_AN_AREA = 5
# A month is provisional while real reads cover less of its use than this.
_SETTLED_COVERAGE = 0.8
_KINDS = {
    "substation": message("substation"),
    "feeder": message("feeder"),
    "transformer": message("transformer"),
}


@dataclass(frozen=True)
class _Area:
    row: Any
    sentences: list[str]
    chart: LineChart
    customers: list[tuple[Any, str | None]]
    caught: list[Any]


def losses_page(
    balance: Balance,
    areas: pd.DataFrame,
    shares: Sequence[pd.DataFrame],
    records_of: Callable[[pd.Series], pd.DataFrame],
    settings: Settings,
) -> str:
    """The balance as HTML. `areas` come worst first, and `shares` give their customers' chances.

    `records_of` gives the records of some customer ids, for their names and addresses.
    """
    language = Language(settings.language)
    trend = tables.trend(balance)
    recent = trend[trend["month"] >= balance.network.months.stop - balance.area_map.window_months]
    is_faulty = areas["finding"].isin(FAULTS)
    ranked, faulty = areas.head(_MOST_AREAS), areas[is_faulty].head(_MOST_FAULTS)
    shown = areas[areas.index.isin(ranked.index.union(faulty.index))]
    unmetered, misfiled = _unmetered(balance), tables.misfiled_customers(balance)
    frame, points = _map(areas)
    likeliest, caught = _customers_of(balance, shown, shares)
    ids = pd.concat(each["customer_id"] for each in (likeliest, caught, misfiled[:_MOST_LISTED]))
    ids = ids.dropna().drop_duplicates(ignore_index=True)
    return render(
        "losses.html",
        language,
        month=balance.network.months[-1],
        recent=recent,
        total=recent.sum(),
        worth=tables.whole_loss_kwh(balance) * settings.queue.price_per_kwh,
        currency=settings.case.currency,
        names=_names(records_of(ids).set_axis(ids)),
        is_provisional=bool((trend["coverage"].tail(1) < _SETTLED_COVERAGE).any()),
        trend=trend_chart(trend, language),
        areas=areas,
        losing=areas[areas["finding"].isin(LOSSES)],
        faulty=faulty,
        faults=int(is_faulty.sum()),
        shown=_described(balance, shown, likeliest, caught, language),
        shown_ranks=set(shown["rank"]),
        frame=frame,
        points=points,
        unmetered=unmetered.head(_MOST_LISTED),
        unmetered_count=len(unmetered),
        misfiled=misfiled.head(_MOST_LISTED).fillna({"customer_id": ""}),
        misfiled_count=len(misfiled),
        unplaced=balance.unplaced_customers,
        finding_names=FINDING_NAMES,
        step_names=STEP_NAMES,
        kinds=_KINDS,
        tone=_tone,
    )


def _tone(finding: str) -> str:
    """The colour of a finding, on the map and in the table."""
    if finding in LOSSES:
        return "red"
    if finding in (*FAULTS, "misfiled", "overbilled"):
        return "blue"
    return "teal" if finding in ("balanced", "ended_loss") else "grey"


def trend_chart(trend: pd.DataFrame | None, language: Language) -> LineChart | None:
    """The utility's losses by month, as a share of the supply. None with no month to show."""
    if trend is None or trend.empty:
        return None
    months = range(trend["month"].min(), trend["month"].max() + 1)
    trend = trend.set_index("month").reindex(months)
    technical_share = trend["loss_share"] - trend["unexplained_share"]
    lines = [
        Line(language.say("All losses"), trend["loss_share"], "teal"),
        Line(language.say("Unexplained"), trend["unexplained_share"], "red"),
        Line(language.say("Technical"), technical_share, "grey dashed"),
    ]
    if trend["back_billed_kwh"].any():
        back_billed = trend["back_billed_kwh"] / trend["supplied_kwh"]
        lines.append(Line(language.say("Back-billed after a fraud"), back_billed, "blue"))
    return line_chart(months, language.short_month, lines, language.percent, least_step=0.01)


def _customers_of(
    balance: Balance, areas: pd.DataFrame, shares: Sequence[pd.DataFrame]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Of these areas' losses: the few customers with the largest shares, and those caught."""
    losing = areas[areas["beyond_doubt_kwh"] > 0]
    caught = balance.caught.assign(area=lambda rows: rows["area"].map(losing["asset_id"]))
    caught = caught.dropna(subset="area").sort_values("kwh", ascending=False, kind="stable")

    running = losing.loc[losing["until"].isna(), "asset_id"]
    rows = pd.concat(each[each["area"].isin(running)] for each in shares)
    rows = rows[rows["customer_id"].notna() & ~rows["customer_id"].isin(caught["customer_id"])]
    rows = rows.sort_values(["accountable_kwh", "customer_id"], ascending=[False, True])
    likeliest = rows.groupby("area").head(_CUSTOMERS_AN_AREA)
    return likeliest, caught.groupby("area").head(_CUSTOMERS_AN_AREA)


def _names(records: pd.DataFrame) -> dict[Any, str]:
    parts = zip(records.index, texts(records, "name"), texts(records, "address"), strict=True)
    return {key: ", ".join(filter(pd.notna, known)) for key, *known in parts}


def _described(
    balance: Balance,
    areas: pd.DataFrame,
    likeliest: pd.DataFrame,
    caught: pd.DataFrame,
    language: Language,
) -> list[_Area]:
    def within(customers: pd.DataFrame, area: Any) -> list[Any]:
        return list(customers[customers["area"] == area.asset_id].itertuples())

    return [
        _Area(
            row,
            area_sentences(row, language),
            _area_chart(balance, row, language),
            [(each, area_reason(each, language)) for each in within(likeliest, row)],
            within(caught, row),
        )
        for row in areas.itertuples()
    ]


def _area_chart(balance: Balance, area: Any, language: Language) -> LineChart:
    """Supply against what accounts for it, so that the gap between the lines is the unexplained."""
    first = int((balance.status[area.Index] != meters.NOT_READ).argmax())
    accounts, months = balance.accounts[area.Index, first:], balance.network.months[first:]
    explained = accounts.expected_kwh + accounts.technical_kwh
    lines = [
        Line(language.say("Supplied, net"), accounts.supplied_kwh - accounts.flow_back_kwh, "red"),
        Line(
            language.say("Billed and other known use"),
            np.where(accounts.has_too_few_bills, np.nan, explained),
            "teal",
        ),
        Line(language.say("Billed"), accounts.billed_kwh, "grey dashed"),
    ]
    marks = {}
    if pd.notna(area.since):
        began = "new_loss" if area.finding == "ended_loss" else area.finding
        marks[area.since - months.start] = language.say(FINDING_NAMES[began])
    if pd.notna(area.until):
        marks[area.until - months.start] = language.say(FINDING_NAMES["ended_loss"])
    return line_chart(months, language.short_month, lines, language.number, marks)


def _map(areas: pd.DataFrame) -> tuple[MapFrame | None, pd.DataFrame]:
    """The map and its marks, whose area grows with the loss. The worst come last, on top."""
    points = areas.dropna(subset=["latitude", "longitude"]).head(_MOST_ON_THE_MAP)[::-1]
    if points.empty:
        return None, points
    frame = MapFrame.around(points["latitude"], points["longitude"], height=380)
    x, y = frame.place(points["latitude"], points["longitude"])
    loss = points["beyond_doubt_kwh_per_month"].where(points["until"].isna()).fillna(0)
    return frame, points.assign(
        x=x, y=y, radius=(2.5 + 9 * np.sqrt(loss / max(loss.max(), 1))).round(1)
    )


def _unmetered(balance: Balance) -> pd.DataFrame:
    """The assets with no supply meter, those that carry most first."""
    window = balance.area_map.window_months
    assets = balance.network.latest()[["asset_id", "kind"]].assign(
        customers=balance.customers,
        billed_kwh=balance.accounts.billed_kwh[:, -window:].sum(axis=1),
    )
    unmetered = assets[balance.status[:, 0] == meters.UNMETERED]
    return unmetered.sort_values("billed_kwh", ascending=False, kind="stable")
