"""Counts the pre-tokens of a corpus: in memory, on disk, in parts or on Ray."""
