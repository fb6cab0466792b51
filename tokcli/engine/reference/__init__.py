"""Each algorithm in plain Python: to learn from, to explain with, and to test the engine by.

An encoder is given one pre-token in its model's spelling, such as "Ġlower". Its `steps` yields what
it does, and its `encode` returns the IDs.
"""
