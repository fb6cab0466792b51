"""Each algorithm in plain Python: to learn from, to explain with, and to test the engine by.

An encoder is given one piece in its model's spelling, such as "Ġlower". It has `steps(piece)`,
which yields what it does, and `encode(piece)`, which returns the IDs.
"""
