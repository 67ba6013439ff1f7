"""Reads and bills to a monthly series. No I/O."""
