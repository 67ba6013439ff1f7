"""The words of the reasons, in English and Spanish."""

from metersift.common.arrays import Array
from metersift.common.months import DAYS_A_MONTH, Month

_LANGUAGES = ("en", "es")
_PHRASES = {
    "months": (
        "January February March April May June July August September October November December",
        "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    ),
    "month": ("{name} {year}", "{name} de {year}"),
    "fall": (
        "Use fell {share} % from {month}{stayed}; {peers}.",
        "El consumo bajó un {share} % desde {month}{stayed}; {peers}.",
    ),
    "stayed": (" and stayed down", " y no se recuperó"),
    "rise": (
        "Use rose from {before} to {after} kWh a month from {month}; {peers}.",
        "El consumo subió de {before} a {after} kWh al mes desde {month}; {peers}.",
    ),
    "peers_rose": ("similar customers rose {share} %", "en clientes similares subió un {share} %"),
    "peers_fell": ("similar customers fell {share} %", "en clientes similares bajó un {share} %"),
    "peers_same": ("similar customers did not change", "en clientes similares no cambió"),
    "level": (
        "Uses {own} kWh a month; similar customers use {peers}.",
        "Consume {own} kWh al mes; los clientes similares, {peers}.",
    ),
    "zeros": (
        "No use was recorded in {count} of {months} months.",
        "No se registró consumo en {count} de {months} meses.",
    ),
    "swings": (
        "Use swings between {low} and {high} kWh a month.",
        "El consumo oscila entre {low} y {high} kWh al mes.",
    ),
    "estimates": ("Estimated bills on record: {count}.", "Facturas estimadas: {count}."),
    "meter_swaps": ("Meter changes on record: {count}.", "Cambios de medidor: {count}."),
    "backward_reads": (
        "Reads where the register went back: {count}.",
        "Lecturas con retroceso del registro: {count}.",
    ),
    "gaps": ("Gaps between bills: {count}.", "Períodos sin facturar: {count}."),
    "odd_statuses": (
        "Reads with an unusual meter status: {count}.",
        "Lecturas con un estado anómalo del medidor: {count}.",
    ),
    "earlier_fraud": (
        "Earlier visits here that found fraud: {count}.",
        "Visitas anteriores que hallaron fraude aquí: {count}.",
    ),
    "neighbourhood": (
        "Past visits {place} found fraud {lift} times as often as usual.",
        "Las visitas anteriores {place} hallaron {lift} veces el fraude habitual.",
    ),
    "zone": ("in this zone", "en esta zona"),
    "transformer": ("on this transformer", "en este transformador"),
    "area": ("nearby", "en las cercanías"),
    "rating": (
        "The payment rating is {rating} of 5; {usual} is usual.",
        "La calificación de pago es {rating} de 5; lo habitual es {usual}.",
    ),
    "attribute": (
        "The model rates {name} '{value}' as riskier than the usual one.",
        "El modelo ve más riesgo en {name} '{value}' que en el valor habitual.",
    ),
    "no_attribute": (
        "The record has no {name}, which the model rates as risky.",
        "El registro no tiene {name}, lo que el modelo asocia con riesgo.",
    ),
    "name_zone": ("zone", "la zona"),
    "name_tariff": ("tariff", "la tarifa"),
    "name_property_type": ("property type", "el tipo de propiedad"),
}


class Phrasebook:
    def __init__(self, language: str) -> None:
        self._language = language
        self._phrases = {key: texts[_LANGUAGES.index(language)] for key, texts in _PHRASES.items()}

    def __call__(self, key: str, **values: object) -> str:
        return self._phrases[key].format(**values)

    def decimal(self, value: float) -> str:
        return f"{value:.1f}".replace(".", "," if self._language == "es" else ".")

    def fall(self, share: float, month: int, has_stayed: bool, peer_change: float) -> str:
        stayed = self("stayed") if has_stayed else ""
        peers = self._peers(peer_change)
        return self(
            "fall", share=round(100 * share), month=self._month(month), stayed=stayed, peers=peers
        )

    def rise(self, before: float, after: float, month: int, peer_change: float) -> str:
        amounts = {"before": self._kwh(before), "after": self._kwh(after)}
        return self("rise", **amounts, month=self._month(month), peers=self._peers(peer_change))

    def level(self, own: float, peers: float) -> str:
        return self("level", own=self._kwh(own), peers=self._kwh(peers))

    def swings(self, low: float, high: float) -> str:
        return self("swings", low=self._kwh(low), high=self._kwh(high))

    def neighbourhood(self, place: str, lifts: Array, row: int) -> str:
        return self("neighbourhood", place=self(place), lift=self.decimal(lifts[row]))

    def attribute(self, name: str, values: Array, row: int) -> str:
        title = self._phrases.get(f"name_{name}", name.replace("_", " "))
        if not values[row]:
            return self("no_attribute", name=title)
        return self("attribute", name=title, value=values[row])

    def _kwh(self, kwh_per_day: float) -> str:
        text = f"{kwh_per_day * DAYS_A_MONTH:,.0f}"
        return text.replace(",", ".") if self._language == "es" else text

    def _month(self, month: int) -> str:
        day = Month(month).first_day
        return self("month", name=self("months").split()[day.month - 1], year=day.year)

    def _peers(self, change: float) -> str:
        share = round(100 * change)
        key = "peers_same" if not share else "peers_rose" if share > 0 else "peers_fell"
        return self(key, share=abs(share))
