"""Pages, charts and the crews' files, a module a page. None loads from the network."""
