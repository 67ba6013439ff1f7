"""Closing a case and proving the return. No I/O."""
