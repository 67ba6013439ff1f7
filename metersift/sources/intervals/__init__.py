"""A smart meter's intervals, summed to one row a meter and day."""
