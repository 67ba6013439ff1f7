import gc
import weakref

from metersift.common.loading import loading_libraries


class Cycle:
    def __init__(self):
        self.itself = self


def test_a_block_that_loads_nothing_new_keeps_no_garbage_alive():
    cycle = Cycle()
    remains = weakref.ref(cycle)
    with loading_libraries():
        import json  # noqa: F401
    del cycle
    gc.collect()
    assert remains() is None
