"""Seeded damage to valid files. `TOKCLI_TEST_FUZZ=100` makes a hundred times the cases."""

import copy
import os
import random

EDGE_BYTES = [b"\0", b"\xff", b"\x80", b"\x7f", b"\n", b'"', b"\\", b"\xff" * 4, b"\xff" * 8]
EDGE_VALUES = [
    *(None, True, False, 0, -1, 1, 255, 2**31, 2**32, 2**64, 0.5, 1e308, float("nan")),
    *("", " ", "a", "a b", "\0", "\ud800", "é", "x" * 300, "(", "{"),
    *([], [[]], [None], [1, 2], ["a", "b"], {}, {"type": None}, {"type": "Nothing"}),
]


def _generators(cases):
    return map(random.Random, range(cases * int(os.environ.get("TOKCLI_TEST_FUZZ", "1"))))


def damaged_bytes(data, cases):
    """Copies of `data`, each with a few bytes changed, dropped, doubled or cut off."""
    for rng in _generators(cases):
        damaged = bytearray(data)
        for _ in range(rng.choice([1, 1, 2, 4])):
            start = rng.randint(0, len(damaged))
            end = start + rng.choice([1, 1, 2, 4, 8, 64])
            edge = rng.choice(EDGE_BYTES)
            start, end, replacement = rng.choice(
                [
                    (start, start + 1, rng.randbytes(1)),
                    (start, start + len(edge), edge),
                    (start, start, edge),
                    (start, end, b""),
                    (start, start, damaged[start:end]),
                    (start, len(damaged), b""),
                ]
            )
            damaged[start:end] = replacement
        yield bytes(damaged)


def damaged_json(value, cases):
    """Copies of a JSON object or array, each with one entry dropped, swapped or replaced."""
    for rng in _generators(cases):
        damaged = holder = copy.deepcopy(value)
        # A walk from the top gives a lone setting the same chance as a whole vocabulary.
        while True:
            keys = list(holder) if isinstance(holder, dict) else range(len(holder))
            key = rng.choice(keys)
            if not (holder[key] and isinstance(holder[key], dict | list) and rng.random() < 0.85):
                break
            holder = holder[key]
        change = rng.random()
        if change < 0.2:
            del holder[key]
        else:
            other = holder[rng.choice(keys)] if change < 0.35 else rng.choice(EDGE_VALUES)
            holder[key] = copy.deepcopy(other)
        yield damaged
