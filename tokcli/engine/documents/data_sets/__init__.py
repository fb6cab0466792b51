"""A folder as a data set: its card, its splits, and the files that only describe it."""
