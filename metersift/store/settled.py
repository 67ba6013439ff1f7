# FORWARD
from metersift.store.history_cache import CachedHistory as SettledHistory  # noqa
from metersift.store.history_cache import keep_history, stored_history  # noqa
from metersift.store.history_cache import write_history_part as write_settled_part  # noqa
