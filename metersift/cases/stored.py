"""How a case file's tables are written as JSON, and read back with the same types and values."""

from typing import Annotated, Any

import pandas as pd
from pydantic import PlainSerializer, PlainValidator

from metersift.common.arrays import as_records


def _as_data(rows: pd.DataFrame) -> dict[str, Any]:
    return {
        "types": rows.dtypes.astype(str).to_dict(),
        "index": rows.index.tolist(),
        "rows": [list(row.values()) for row in as_records(rows)],
    }


def _as_frame(data: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(data["rows"], data["index"], list(data["types"])).astype(data["types"])


Rows = Annotated[pd.DataFrame, PlainValidator(_as_frame), PlainSerializer(_as_data)]
ByMonth = Annotated[
    pd.Series,
    PlainValidator(lambda pairs: pd.Series(dict(pairs), dtype=float)),
    PlainSerializer(lambda values: list(values.items())),
]
