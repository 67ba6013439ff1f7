"""Measurements that a queue's manifest keeps."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Shift:
    """Population stability indices: 0 for the same mix, 0.25 for a marked change."""

    name: str
    from_training: float | None
    from_last_month: float | None


@dataclass(frozen=True)
class QueueResult:
    """What a past queue's visits found. `visits` and `frauds` leave out the random share.

    Attributes:
        recovered_kwh: None where something was found and no energy was recorded for it.
        lift_interval: None where the random visits are too few for it to say anything.
        promised_frauds: The sum of the probabilities of `visits`; None for an uncalibrated queue.
        promised_interval: Where `frauds` falls 95 % of the time, if those probabilities hold.
        frauds_without_kwh: Frauds, the random ones too, that `recovered_kwh` knows nothing of.
        ordered: Its orders, less the cancelled and the reserve. `back` have a visit, and `open` are
            still awaited. 0 where the manifest does not say.
    """

    queue: str
    visits: int
    frauds: int
    random_visits: int
    random_frauds: int
    faults: int
    no_access: int
    recovered_kwh: float | None
    hit_rate: float | None
    hit_rate_interval: tuple[float, float] | None
    base_rate: float | None
    lift: float | None
    lift_interval: tuple[float, float] | None
    promised_frauds: float | None = None
    promised_interval: tuple[float, float] | None = None
    frauds_without_kwh: int = 0
    unconfirmed_frauds: int = 0
    ordered: int = 0
    back: int = 0
    open: int = 0
