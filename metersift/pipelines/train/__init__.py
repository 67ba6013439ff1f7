"""From inspection outcomes to a registered model, a backtest or a study."""
