"""Files and databases, each opened as a header and batches of cells."""
