# FORWARD
from metersift.cases.case_file import CaseFile  # noqa
from metersift.cases.case_file import Choice  # noqa
from metersift.cases.case_file import bills_in  # noqa
from metersift.cases.case_file import reissued_since  # noqa
