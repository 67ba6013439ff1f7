"""What a table's declaration says, and the columns that several tables share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Table = Literal["customers", "network", "readings", "supply", "inspections", "events", "payments"]
Kind = Literal["text", "date", "number", "flag", "word"]


@dataclass(frozen=True)
class Column:
    """One column of a table.

    Attributes:
        headers: What exports call it besides its own name, likeliest first.
        quantity: Energy is converted to kWh, a rating to kVA and a loss to W. Money may carry a
            currency sign, and a ratio may be a fraction.
        is_code: Its text names something, so a spreadsheet's '123.0' is '123'.
        telltales: If the file lacks it, an unread header with one of these words may hold it.
    """

    kind: Kind
    headers: str = ""
    quantity: Literal["energy", "money", "rating", "loss", "ratio", "degrees"] | None = None
    is_code: bool = False
    telltales: str = ""


@dataclass(frozen=True)
class Declaration:
    """All that the readers, the checks, the store and the commands know of a table.

    Attributes:
        columns: What is stored.
        required: A file needs one column of each group. The first group is its `subjects`.
        key: Of rows that agree in these columns, the one delivered last is in force.
        id_column: Whose row it is, `customer_id` or `asset_id`. The store partitions by its hash.
        file_words: A file in the inbox is this table's if a word of its name starts like these.
        aids: Columns that help to read the stored ones, and are not stored themselves.
        keeps_attributes: Whether a file's other columns are stored too.
    """

    name: Table
    columns: Mapping[str, Column]
    required: tuple[tuple[str, ...], ...]
    key: tuple[str, ...]
    id_column: str
    file_words: tuple[str, ...]
    aids: Mapping[str, Column] = field(default_factory=dict)
    keeps_attributes: bool = False

    @property
    def is_metered(self) -> bool:
        """Whether its rows are energy in periods, to be read as bills are."""
        return "period_end" in self.columns

    @property
    def is_of_happenings(self) -> bool:
        """Whether each row is something that happened on a day: a visit, a tip or a payment."""
        return not self.is_metered and "valid_from" not in self.columns

    @property
    def day_column(self) -> str:
        """The date that every row must have, in a table of happenings."""
        return next(name for name, *_ in self.required if self.columns[name].kind == "date")

    @property
    def subjects(self) -> tuple[str, ...]:
        """The columns that may say whom or what a row is about. The first that is filled does."""
        return self.required[0]

    @property
    def readable(self) -> dict[str, Column]:
        """Every column that a file may hold."""
        return {**self.columns, **self.aids}


CUSTOMER_ID = Column(
    "text",
    """customer id, client id, id cliente, cliente id, customer number, customer no, account id,
    account number, account no, codigo cliente, cod cliente, numero cliente, no cliente, n
    cliente, nro cliente, num cliente, numero cuenta, no cuenta, nro cuenta, account, cuenta,
    conta, numero suministro, nro suministro, no suministro, n suministro, unidade consumidora,
    uc, nis, nic, cups, suministro, instalacao, contract account,
    consumer id, consumer number, consumer no, cons no, acct no, acct, service point id,
    premise id, premise no, premise number, meter point, mpan, nmi, esiid,
    customer, client, cliente, contrato, contract, property id,
    portfolio manager id, id""",
    is_code=True,
)
ASSET_ID = Column(
    "text",
    """asset, asset code, transformer id, transformer, transformador, trafo, feeder id, feeder,
    alimentador, activo, ativo, codigo, id""",
    is_code=True,
)
# Not all work has an account: a visit or a tip may be about an asset or a place.
SUBJECTS = {
    "customer_id": CUSTOMER_ID,
    "asset_id": Column(
        "text",
        """asset, asset code, transformer id, transformer, transformador, trafo, feeder id, feeder,
        alimentador""",
        is_code=True,
    ),
    "place": Column("text", "lugar, local"),
}
NOTE = Column(
    "text",
    """notes, comment, comments, remarks, nota, notas, observacion, observaciones, comentario,
    comentarios, observacao, observacoes""",
)
KNOWN_ON = Column(
    "date", "posted on, posting date, entered on, fecha contabilizacion, data lancamento"
)
