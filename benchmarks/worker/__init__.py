"""Code that runs inside the measured process, in the environment of the library on trial.

It may import only the standard library, NumPy and that library, and as little as it can.
"""
