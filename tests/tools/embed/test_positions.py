import math

import numpy as np
import pytest

from tokcli.tools.embed.positions import rotated, sinusoidal


def test_rope_dot_products_depend_only_on_distance():
    query, key = np.random.default_rng(0).normal(size=(2, 64)).astype(np.float32)
    queries, keys = (rotated(np.tile(one, (500, 1)), np.arange(500)) for one in (query, key))
    dots = queries @ keys.T
    for distance in (-7, 0, 1, 40):
        assert np.ptp(np.diagonal(dots, distance)) < 1e-4
    assert dots[0, 0] == pytest.approx(query @ key, rel=1e-5)
    assert abs(dots[0, 40] - dots[0, 1]) > 0.1


def test_sinusoids_follow_the_formula():
    waves = sinusoidal(np.arange(9), 6)
    angle = 8 / 10_000 ** (4 / 6)
    assert waves[8, 4:].tolist() == pytest.approx([math.sin(angle), math.cos(angle)])
    assert waves[0].tolist() == [0, 1, 0, 1, 0, 1]
