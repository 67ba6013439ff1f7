"""The energy into an asset, read as bills are. An export is flow back up the grid."""

from metersift.tables.declaration import ASSET_ID, Column, Declaration
from metersift.tables.readings import READINGS

_NOT_OF_AN_ASSET = ("customer_id", "payment_rating")

SUPPLY = Declaration(
    "supply",
    columns={
        "asset_id": ASSET_ID,
        **{name: each for name, each in READINGS.columns.items() if name not in _NOT_OF_AN_ASSET},
        "unmetered_kwh": Column(
            "number",
            "unmetered, street lights, street lighting, alumbrado, iluminacao",
            "energy",
            telltales="unmetered, street ?light\\w*, alumbrado, iluminacao",
        ),
    },
    aids={**READINGS.aids, "kwh_times": Column("number", quantity="ratio")},
    required=(("asset_id",), *READINGS.required[1:]),
    key=("asset_id", *READINGS.key[1:]),
    id_column="asset_id",
    file_words=("supply", "macromedi"),
)
