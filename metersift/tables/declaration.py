"""What a table's declaration says, and the columns that several tables share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Table = Literal["customers", "network", "readings", "supply", "inspections", "events"]
Kind = Literal["text", "date", "number", "flag", "word"]


@dataclass(frozen=True)
class Column:
    """`headers` lists what exports call it besides its own name, likeliest first."""

    kind: Kind
    headers: str = ""


@dataclass(frozen=True)
class Declaration:
    """All that the readers, the checks, the store and the commands know of a table.

    Attributes:
        columns: What is stored.
        required: A file needs one column of each group.
        key: Of rows that agree in these columns, the one delivered last is in force.
        partitioned_by: The id whose hash places a row, so that its rows stay together.
        file_words: A file in the inbox is this table's if a word of its name starts like these.
        aids: Columns that help to read the stored ones, and are not stored themselves.
    """

    name: Table
    columns: Mapping[str, Column]
    required: tuple[tuple[str, ...], ...]
    key: tuple[str, ...]
    partitioned_by: str
    file_words: tuple[str, ...]
    aids: Mapping[str, Column] = field(default_factory=dict)


CUSTOMER_ID = Column(
    "text",
    """customer id, client id, id cliente, cliente id, customer number, customer no, account id,
    account number, account no, codigo cliente, cod cliente, numero cliente, no cliente, n
    cliente, nro cliente, num cliente, numero cuenta, no cuenta, nro cuenta, account, cuenta,
    conta, unidade consumidora, uc, nis, nic, cups, suministro, instalacao, contract account,
    consumer id, consumer number, consumer no, cons no, acct no, acct, service point id,
    premise id, meter point, mpan, customer, client, cliente, contrato, contract, property id,
    portfolio manager id, id""",
)
ASSET_ID = Column(
    "text",
    """asset, asset code, transformer id, transformer, feeder id, feeder, transformador, trafo,
    alimentador, activo, ativo, codigo, id""",
)
KNOWN_ON = Column(
    "date",
    """posted on, posting date, issued on, issue date, invoice date, bill date, fecha emision,
    fecha factura, fecha facturacion, fecha registro, data emissao, data faturamento,
    data registro""",
)
