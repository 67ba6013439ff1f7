# FORWARD
from metersift.results.past_queues import queue_results  # noqa
from metersift.results.past_queues import result_in_words  # noqa
from metersift.fieldwork.tracing import traced_to_entries  # noqa
