"""Supply, visits, customers and networks as their tools export them, through the whole gate."""

import pandas as pd
import pytest

from metersift.pipelines.export import monthly_series_in_parts
from metersift.settings.sources import Upload
from metersift.store.dataset import Dataset
from tests.helpers import DATA
from tests.pipelines.ingest.files import staged_alone

CASES = {path.stem: path for path in (DATA / "tables").glob("*--*")}
EXPECTED = pd.read_csv(DATA / "tables" / "expected.csv", dtype=str, keep_default_na=False)


def as_text(value):
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d}"
    if pd.isna(value):
        return ""
    return f"{value:.10g}" if isinstance(value, float) else value


@pytest.mark.parametrize("case", sorted(set(EXPECTED["case"])))
def test_a_layout_gives_its_known_values_with_no_option(settings, tmp_path, case):
    table = case.partition("--")[0]
    staged = staged_alone(Upload(CASES[case], table), settings, tmp_path / "w", tmp_path)
    assert not staged.objections
    dataset = Dataset([staged.delivery])
    rows = dataset.rows(table)
    if table == "supply":
        (rows,) = monthly_series_in_parts(dataset, 1, table)
        assert set(rows["month"]) == {"2025-04"}
    rows = rows.set_index("asset_id" if table in ("supply", "network") else "customer_id")
    for each in EXPECTED[EXPECTED["case"] == case].itertuples():
        if each.field == "absent":
            assert each.id not in rows.index
        else:
            assert as_text(rows.loc[each.id, each.field]) == each.value
