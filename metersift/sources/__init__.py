"""A utility's export, as it was saved, to the three tables."""
