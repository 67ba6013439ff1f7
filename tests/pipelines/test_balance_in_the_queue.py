import pandas as pd

from metersift.pipelines.queue.pipeline import publish_queue, reproduce_queue
from tests import helpers
from tests.helpers import MONTH, contents, queue_file, queue_of


def test_the_balance_moves_scores_gives_reasons_and_is_published(job, workspace, tables):
    def scores():
        return pd.read_parquet(queue_file(workspace, "scores.parquet")).set_index("customer_id")

    from_bills = scores()
    helpers.ingest(job, {name: tables[name] for name in ("network", "supply")})
    assert publish_queue(job, MONTH).has_losses
    balanced = scores()
    assert list(balanced.columns) == [*from_bills.columns, "area", "accountable_kwh"]
    assert balanced["score"].corr(balanced["probability"], "spearman") > 0.999

    stolen_kwh = tables["truth"].set_index("customer_id")["stolen_kwh_last_year"]
    lift = balanced["probability"] / from_bills["probability"]
    assert lift[stolen_kwh == 0].median() < 1 < lift[stolen_kwh > 5000].median()
    queue = queue_of(workspace)
    areas = balanced.loc[queue["customer_id"], "area"].fillna("no area")
    assert sum(area in text for area, text in zip(areas, queue["reasons"], strict=True)) > 10

    published = contents(queue_file(workspace, "losses"))
    assert {"balance.csv", "areas.csv", "report.html"} <= set(published)
    reproduce_queue(job, MONTH)
    assert contents(queue_file(workspace, "losses")) == published
