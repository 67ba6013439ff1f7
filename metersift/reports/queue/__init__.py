"""The files of a published queue. `files.py` writes them all, from a `QueueContents`."""
