"""Cells read as numbers, dates and words, in the notation that the file uses."""
