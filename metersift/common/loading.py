"""Loading the heavy libraries quickly."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading_libraries() -> Iterator[None]:
    """Imports make millions of objects that live until exit. Spare the collector searching them."""
    loaded = len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        # What is frozen is never collected, so a long-lived process must not freeze at every job.
        if len(sys.modules) > loaded:
            gc.freeze()
        gc.enable()
