# FORWARD
from metersift.cases.back_billing import Account  # noqa
from metersift.cases.back_billing import back_billing  # noqa
from metersift.cases.back_billing import months_searched  # noqa
