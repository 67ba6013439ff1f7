"""Loading the heavy libraries quickly."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading_libraries() -> Iterator[None]:
    """Imports make millions of objects that live until exit. Spare the collector searching them."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
