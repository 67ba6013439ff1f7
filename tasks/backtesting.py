"""The stages of a backtest, as tasks."""

from metersift.pipelines.train import backtest as backtesting
from metersift.tasks.runners import io_step, step

replay_history = step(backtesting.replay_history)
measure = step(backtesting.measure)
write_backtest = io_step(backtesting.write_backtest)
