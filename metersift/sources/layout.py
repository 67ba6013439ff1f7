# FORWARD
from metersift.sources.headers.layout import layout_of, missing_columns  # noqa
