"""A fact that may be given as a reason."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from metersift.common.arrays import Array

Inputs = Mapping[str, Array | float | str]
Sentence = Callable[[int], str]
# Topics that another part of an entry may have spoken of. An event's is its input column.
SHAPE, EARLIER_FRAUD = "shape", "earlier_fraud"


@dataclass(frozen=True)
class Cause:
    """`applies` marks the rows where the fact is true and unusual, and `sentence` says it of one.

    `otherwise` holds the inputs as they would be without it. Causes of one `topic` say much the
    same, so only the strongest is given. A fact that `is_shared` by a whole class of customers
    would fill the queue, so it is given only where nothing moves the score more.
    """

    topic: str
    applies: Array
    otherwise: Inputs
    sentence: Sentence
    is_shared: bool = False
