"""Finding a customer, and the one page about them."""

from functools import partial

import pandas as pd
from flask import Blueprint, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue

from metersift.fieldwork.eligibility import EXCLUSIONS
from metersift.fieldwork.records import Order
from metersift.fieldwork.visits import photos_of
from metersift.pipelines.office.customer import Customer, customer_of
from metersift.pipelines.office.directory import search
from metersift.reports.drawing import Line, LineChart, line_chart
from metersift.reports.field import finding_in_words
from metersift.web.access import OFFICE, allow
from metersift.web.context import current_job, language, page

_MOST_LISTED = 50

blueprint = Blueprint("customers", __name__, url_prefix="/customers")


@blueprint.get("/")
@allow(OFFICE)
def index() -> ResponseReturnValue:
    query = request.args.get("q", "").strip()
    found, count = search(current_job(), query, _MOST_LISTED)
    if count == 1:
        return redirect(url_for(".one", id=found[0]["customer_id"]))
    # The directory leaves out those who have no record and no recent bill.
    if query and not found and customer_of(current_job(), query):
        return redirect(url_for(".one", id=query))
    return page("customers.html", query=query, found=found, count=count)


@blueprint.get("/one")
@allow(OFFICE)
def one() -> str:
    customer = customer_of(current_job(), request.args["id"], "all" in request.args) or abort(404)
    return page(
        "customer.html",
        customer=customer,
        chart=_chart(customer),
        orders=[order for order in customer.history.all(Order) if order.state == "open"],
        exclusions=EXCLUSIONS,
        finding_in_words=finding_in_words,
        photos_of=photos_of,
        is_known=pd.notna,
    )


def _chart(customer: Customer) -> LineChart | None:
    use, words = customer.kwh_a_day, language()
    if use.isna().all():
        return None
    kwh, lines = partial(words.number, decimals=1), [Line(words.say("Billed"), use)]
    return line_chart(use.index, words.short_month, lines, kwh, least_step=0.1)
