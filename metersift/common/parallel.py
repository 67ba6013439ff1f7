"""The one way that work is fanned out. Flows pass a mapper that runs it as Prefect tasks."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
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


def read_ahead(items: Iterable[Item]) -> Iterator[Item]:
    """The items in order, with the next one being made on another thread meanwhile."""
    iterator = iter(items)
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, iterator, None)
        while (item := coming.result()) is not None:
            coming = reader.submit(next, iterator, None)
            yield item
