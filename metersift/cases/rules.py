"""What a regulator lays down for a back-bill, as data, each with the articles that it comes from.

`Rules` is frozen with a notice, so it is a stored format: see `case_file.py`.
"""

from dataclasses import dataclass, field, replace

from metersift.language import message
from metersift.settings.sections import CaseSettings, Method, Regulator


@dataclass(frozen=True)
class Rules:
    """How one kind of finding is billed.

    Attributes:
        order: The first of these methods that applies is used.
        margins: The share of a method's reference that is given up, so that doubt favours the
            customer.
        articles: Where the text lists the methods, the place of each. It then allows no other.
        fixed: The `case` settings that the text decides.
        months_without_start: The period where nobody knows when the loss began.
        stops_at_any_visit: Whether even a start given by hand cannot pass a clean visit.
        is_by_cycle: Whether a reference is made of whole bills, rather than of calendar months.
        not_computed: What else the text asks for, which is left to the office.
    """

    order: tuple[Method, ...]
    margins: dict[Method, float] = field(default_factory=dict)
    citation: str = ""
    articles: dict[Method, str] = field(default_factory=dict)
    fixed: dict[str, int] = field(default_factory=dict)
    months_without_start: int | None = None
    stops_at_any_visit: bool = False
    price_factor: int = 1
    is_by_cycle: bool = False
    not_computed: tuple[str, ...] = ()

    def over(self, settings: CaseSettings) -> CaseSettings:
        """The settings, with those that these rules decide."""
        return settings.model_copy(update=self.fixed)


_FROM_OWN_BILLS: tuple[Method, ...] = ("seasonal", "mean_before", "after_repair")
# The margins are those at which about one simulated fraud in ten is overcharged by a quarter.
_USUAL = Rules(
    order=(*_FROM_OWN_BILLS, "similar_customers"),
    margins={"seasonal": 0.08, "mean_before": 0.1, "after_repair": 0.1, "similar_customers": 0.35},
)
_NO_LIMIT_MONTHS = 600

_OF_BRAZILS_CYCLES = (
    message(
        "The period is counted in billing cycles, each taken here as one month. "
        "A mean of cycles weighs each by its days here, and not as 30 days."
    ),
    message(
        "The allowance for seasonal use, where a year's four lowest cycles come to at most 40 % "
        "of its four highest."
    ),
)
_BRAZIL_FRAUD = Rules(
    citation="ANEEL REN 1.000/2021, art. 595, 596",
    order=("highest_before", "highest_after"),
    articles={"highest_before": "art. 595, III", "highest_after": "art. 595, V"},
    fixed={"look_back_months": 36, "months_before": 12, "highest_months": 3, "months_after": 3},
    months_without_start=6,
    stops_at_any_visit=True,
    is_by_cycle=True,
    not_computed=(
        message(
            "Art. 595 puts a check measurement (I) and the meter's tested error (II) before the "
            "earlier bills, and the diverted or installed load (IV) before the later ones. "
            "If you have one of these, it comes first."
        ),
        *_OF_BRAZILS_CYCLES,
        message("Art. 596, § 4 charges the account's holder only for their own time as holder."),
        message("The inspection report (TOI), monetary correction and administrative costs."),
    ),
)
_BRAZIL_FAULT = Rules(
    citation="ANEEL REN 1.000/2021, art. 255, 256",
    order=("mean_before", "after_repair"),
    articles={"mean_before": "art. 255, II", "after_repair": "art. 255, III"},
    fixed={"look_back_months": 3, "months_before": 12, "months_after": 1},
    is_by_cycle=True,
    not_computed=(
        message(
            "Art. 255 puts the meter's error, as tested in a laboratory (I), before the bills. "
            "If you have it, it comes first."
        ),
        *_OF_BRAZILS_CYCLES,
        message(
            "Art. 257 asks for the inspection report (TOI), and for twice as many instalments as "
            "the period has cycles, unless the customer wants fewer."
        ),
    ),
)
_SPAIN_FRAUD = replace(
    _USUAL,
    citation="Real Decreto 1955/2000, art. 87",
    order=(*_FROM_OWN_BILLS, "contracted_power"),
    fixed={"look_back_months": 12},
    not_computed=(
        message(
            "Art. 87 does not say what an objective criterion is. The customer's own real readings "
            "are taken for one, for a year at most. A measurement at the site may be a better one."
        ),
        message("The power that should have been contracted, where it is not that on record."),
        message("The article does not mention the energy already billed. It is deducted here."),
    ),
)
_SPAIN_FAULT = replace(
    _USUAL,
    citation="Real Decreto 1955/2000, art. 96.2",
    fixed={"look_back_months": 12},
    not_computed=(
        message("The official test of the meter, and the error that it finds."),
        message("The customer may pay in as many months as the error lasted, a year at most."),
    ),
)
_INDIA_FRAUD = replace(
    _USUAL,
    citation="Electricity Act 2003, s. 126(5), (6)",
    fixed={"look_back_months": _NO_LIMIT_MONTHS},
    months_without_start=12,
    price_factor=2,
    not_computed=(
        message(
            "The assessing officer decides the period and the energy. A fall in the bills is taken "
            "here as a known start, and no state's formula by connected load is applied."
        ),
        message("Twice the fixed charges, and the higher tariff of another use of the supply."),
        message("The provisional order, the hearing, and the final order within thirty days."),
    ),
)
_INDIA_FAULT = replace(
    _USUAL,
    not_computed=(
        message(
            "Section 126 does not cover a fault, so the tariff is not doubled. "
            "Your state's supply code sets the method and the limit."
        ),
    ),
)
_RULES = {
    "brazil": {"fraud": _BRAZIL_FRAUD, "fault": _BRAZIL_FAULT},
    "spain": {"fraud": _SPAIN_FRAUD, "fault": _SPAIN_FAULT},
    "india": {"fraud": _INDIA_FRAUD, "fault": _INDIA_FAULT},
}


def rules_for(regulator: Regulator | None, outcome: str) -> Rules:
    """For a 'fault', or else for a fraud. Without a regulator, our own."""
    return _RULES[regulator]["fault" if outcome == "fault" else "fraud"] if regulator else _USUAL
