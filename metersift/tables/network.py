"""The grid's substations, feeders and transformers, and which feeds which."""

from metersift.tables.customers import CUSTOMERS
from metersift.tables.declaration import ASSET_ID, KNOWN_ON, Column, Declaration

NETWORK = Declaration(
    "network",
    columns={
        "asset_id": ASSET_ID,
        "kind": Column("word", "type, asset type, tipo, tipo activo, tipo ativo"),
        "parent_id": Column("text", "parent, fed from, upstream, padre, pai", is_code=True),
        "valid_from": CUSTOMERS.columns["valid_from"],
        "latitude": CUSTOMERS.columns["latitude"],
        "longitude": CUSTOMERS.columns["longitude"],
        "rated_kva": Column(
            "number",
            "kva, mva, rating, rated, rated power, capacity, potencia, potencia nominal, capacidad",
            "rating",
            telltales="[km]va, ^size$",
        ),
        "no_load_loss_w": Column(
            "number",
            """no load loss, no load losses, iron loss, iron losses, core loss, core losses, pfe,
            p0, perdidas vacio, perdidas en vacio, perda ferro, perdas em vazio""",
            "loss",
            telltales="no ?load, iron, core, vacio, vazio, ferro, hierro, fe, p[o0], nll",
        ),
        "load_loss_w": Column(
            "number",
            """load loss, load losses, copper loss, copper losses, pcu, pk, perdidas carga,
            perdidas en carga, perda cobre, perdas em carga""",
            "loss",
            telltales=r"(?<!no )load loss\w*, copper, cobre, cu, pk, pcc, perd\w+ (?:e[nm] )?carga",
        ),
        "technical_loss_share": Column("number"),
        "known_on": KNOWN_ON,
    },
    required=(("asset_id",), ("kind",)),
    key=("asset_id", "valid_from"),
    id_column="asset_id",
    file_words=("network", "asset", "topolog", "rede"),
)
