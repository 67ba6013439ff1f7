# FORWARD
from metersift.balance.sharing import suspects_of as claims_of  # noqa
