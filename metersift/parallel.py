"""The one way that work is fanned out. Flows pass a mapper that runs it as Prefect tasks."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Mapper(Protocol):
    def __call__(
        self, name: str, work: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """Results in the order of `items`. `name` says what the work is, for people."""


def in_turn(name: str, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    return map(work, items)
