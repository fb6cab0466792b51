"""The signal that work must go to the stock backend. It never reaches a caller."""


class Unsupported(Exception):
    """Our engine cannot be sure to give the stock answer. The message is shown by `status`."""
