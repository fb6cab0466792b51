"""What the engine raises."""


class TokcliError(Exception):
    """A fault that the user can act on: what, where and what to do, in one or two lines."""


class CheckFailed(TokcliError):
    """A check that the user asked for did not hold, such as `--expect`."""
