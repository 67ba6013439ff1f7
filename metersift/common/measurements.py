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
    """What a past queue's visits found. `visits` and `frauds` leave out the random share."""

    queue: str
    visits: int
    frauds: int
    random_visits: int
    random_frauds: int
    faults: int
    no_access: int
    recovered_kwh: float
    hit_rate: float | None
    hit_rate_interval: tuple[float, float] | None
    base_rate: float | None
    lift: float | None
    lift_interval: tuple[float, float] | None
