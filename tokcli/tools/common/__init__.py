"""What the public functions share: their arguments, their outputs and their results."""
