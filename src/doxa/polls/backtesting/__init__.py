"""Walk-forward backtests of the poll model."""
