# FORWARD
from metersift.reports.backtest import backtest_report, metrics_json, shown_populations, verdicts  # noqa
