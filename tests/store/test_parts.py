import pandas as pd
import pyarrow as pa
import pytest

from metersift.store import parts

IDS = pd.Index([f"{number:05d}" for number in range(300)])


def store(folder, ids):
    rows = pd.DataFrame({"customer_id": ids, "kwh": 1.0, "bucket": parts.buckets_of(ids)})
    parts.write_part(folder, 0, parts.as_arrow(rows.sort_values("bucket")))


def read(folder, buckets=range(parts.BUCKETS), **options):
    (table,) = parts.read_parts(folder, 1, buckets, **options)
    return table


@pytest.mark.parametrize(
    "options",
    [
        {"buckets": range(1000, 2000)},
        {"columns": ["customer_id", "absent"]},
        {"only": pa.array(["00007", "stranger"])},
        {"only": pa.array([], pa.string())},
    ],
)
def test_a_part_kept_in_memory_gives_what_its_file_does(tmp_path, monkeypatch, options):
    store(tmp_path, IDS)
    kept = read(tmp_path, **options)
    monkeypatch.setattr(parts, "_SMALL_PART_BYTES", 0)
    assert kept.equals(read(tmp_path, **options))


def test_a_part_that_is_rewritten_is_read_afresh(tmp_path):
    store(tmp_path, IDS)
    assert len(read(tmp_path)) == 300
    store(tmp_path, IDS[1:])
    assert "00000" not in read(tmp_path)["customer_id"].to_pylist()
