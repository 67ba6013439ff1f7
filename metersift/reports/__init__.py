"""HTML reports, charts and the crews' files. Nothing here loads from the network."""
