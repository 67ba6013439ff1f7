import pytest

from metersift.settings.sources import Source
from metersift.sources.export import Export


@pytest.fixture
def read(tmp_path, settings):
    """The kept rows of a file with this content, as plain values."""

    def rows_of(content, table="readings", name="file.csv", limits=None, **source):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        chosen = settings.limits.model_copy(update=limits or {})
        rows = []
        for batch in Export(path, table, Source(**source), chosen):
            kept = batch.typed[batch.verdicts.is_kept]
            dates = {n: kept[n].dt.strftime("%Y-%m-%d") for n in kept.select_dtypes("datetime")}
            rows += kept.assign(**dates).to_dict("records")
        return sorted(rows, key=lambda row: row["line"])

    return rows_of
