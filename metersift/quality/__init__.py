"""Checks on rows, on whole deliveries and on the queue. They return findings."""
