"""One folder for each command. Its `api.py` does the work, and returns a result to be drawn."""
