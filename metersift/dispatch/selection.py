# FORWARD
from metersift.ranking.selection import Pilot  # noqa
from metersift.ranking.selection import Plan  # noqa
from metersift.ranking.selection import called_visits  # noqa
from metersift.ranking.selection import contenders  # noqa
from metersift.ranking.selection import outlook  # noqa
from metersift.ranking.selection import select  # noqa
from metersift.ranking.selection import shortlist  # noqa
from metersift.ranking.selection import valued  # noqa
