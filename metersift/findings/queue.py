"""Findings about a queue: notes to its readers, in their language, and faults that stop it.

The report shows a note's sentence to the dispatcher. Settings and commands are the operator's, and
go in the remedy.
"""

from metersift.findings import Finding, Kind
from metersift.language import Language, message


def said_in(language: Language, kind: Kind, /, **values: object) -> Finding:
    """The finding with its sentence translated. Give numbers as `language` writes them."""
    return kind.variant(sentence=language.translate(kind.sentence))(**values)


UNCALIBRATED = Kind(
    "uncalibrated",
    "warning",
    message(
        "Uncalibrated: there is no champion model, and too few queued visits are back, so "
        "customers have a score and no probability."
    ),
)
NO_CHAMPION = Kind(
    "no_champion",
    "info",
    message(
        "No model is trained until visits have found {needed} frauds. The outcomes in hand hold "
        "{frauds}, in {visits} visits."
    ),
)
NO_CHAMPION_YET = NO_CHAMPION.variant(
    sentence=message("The outcomes of {visits} visits are in hand, but no model is champion."),
    remedy="'metersift run' trains one, and 'metersift models' says why any was not promoted.",
)
CREW_FINDS_TOO_LITTLE = Kind(
    "crew_finds_too_little",
    "warning",
    message(
        "One crew, '{crew}', lately found {found} frauds where {promised} were promised, clearly "
        "less than the other crews. Its clean visits that this queue gives to another crew: "
        "{rechecks}. Tell no crew."
    ),
)
GAPS_IGNORED = Kind(
    "gaps_ignored",
    "warning",
    message(
        "Only {share} of the inspected customers had a month missing; far more of these do. "
        "Missing months are filled in, and count for nothing."
    ),
)
MODEL_FROM_LATER = Kind(
    "model_from_later",
    "info",
    message("The model was trained on data through {month}, so this is no backtest."),
)
ORDERS_UNCHANGED = Kind(
    "orders_unchanged",
    "warning",
    message("This revision orders no visits: the month's orders stand. Do not send it to crews."),
)
REPLANNED = Kind(
    "replanned",
    "info",
    message(
        "This revision holds what is left to do. Orders already visited or cancelled: {closed}."
    ),
)
SHORT_QUEUE = Kind(
    "short_queue", "warning", message("Only {filled} of {capacity} visits can be filled.")
)
UNUSED_QUOTA = Kind(
    "unused_quota",
    "info",
    message("These zones have a quota and no entry; check their spelling: {zones}."),
)
MUST_VISITS_WAITING = Kind(
    "must_visits_waiting",
    "warning",
    message("Events and relapses may take {most} visits. Left for a later queue: {waiting}."),
    "To give them more, raise queue.must_visit_share.",
)
FAR_FROM_TRAINING = Kind(
    "far_from_training",
    "warning",
    message(
        "These customers differ widely from those the model learned from, in {listed}. "
        "Trust its probabilities less, and watch the random visits."
    ),
)
SHIFT_FROM_LAST_MONTH = Kind(
    "shift_from_last_month",
    "warning",
    message("Since the last queue there is a marked change in {listed}. Check the latest export."),
)
PILOT = Kind("pilot", "info", "{what_a_pilot_of_this_size_can_show}")
CUSTOMER_ERASED = Kind(
    "customer_erased",
    "info",
    message("A customer was erased after this queue was published, so it cannot be reproduced."),
)

# The suite in expectations/queue.json names these.
QUEUE_WITHOUT_ID = Kind("queue_without_id", "critical", "An entry has no customer id.")
QUEUE_REPEATS_CUSTOMER = Kind("queue_repeats_customer", "critical", "A customer is queued twice.")
QUEUE_OUT_OF_ORDER = Kind("queue_out_of_order", "critical", "Ranks do not increase.")
QUEUE_WITHOUT_SCORE = Kind("queue_without_score", "critical", "An entry has no score.")
QUEUE_BAD_PROBABILITY = Kind(
    "queue_bad_probability", "critical", "A probability is not between 0 and 1."
)
QUEUE_BAD_ENERGY = Kind(
    "queue_bad_energy", "critical", "An expected energy is negative or infinite."
)
QUEUE_WITHOUT_REASON = Kind("queue_without_reason", "critical", "An entry has no reason.")
QUEUE_WITH_EMPTY_REASON = QUEUE_WITHOUT_REASON.variant(sentence="An entry has an empty reason.")
