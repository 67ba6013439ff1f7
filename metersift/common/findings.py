# FORWARD
from metersift.findings import EXAMPLE_LINES, Example, Finding, Severity  # noqa
