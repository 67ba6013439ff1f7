# FORWARD
from metersift.reports.case import case_in_words, case_report  # noqa
