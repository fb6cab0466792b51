"""One trainer for each algorithm. Each takes pre-token counts, and returns a model."""
