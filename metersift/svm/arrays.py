"""This package's own name for an array: it imports nothing from the rest of metersift."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
