"""Metrics, baselines, the leak alarm, promotion and drift. No I/O."""
