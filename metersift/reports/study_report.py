# FORWARD
from metersift.reports.study import study_report, study_verdict  # noqa
