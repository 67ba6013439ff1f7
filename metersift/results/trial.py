# FORWARD
from metersift.results.pilot import Verdict  # noqa
from metersift.results.pilot import size_in_words  # noqa
from metersift.results.pilot import verdict_in_words  # noqa
from metersift.results.pilot import verdict_of  # noqa
