"""Finding a file's header, and matching its columns to a table's."""
