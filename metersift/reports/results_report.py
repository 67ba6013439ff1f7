# FORWARD
from metersift.reports.results import summary_in_words, write_results_files  # noqa
