import pickle
from dataclasses import FrozenInstanceError, replace

import pytest

from tokcli.engine.spec import Fuse, Lowercase, Strip


def test_values_are_equal_by_type_and_fields():
    assert {Strip(), Strip(True, right=True), pickle.loads(pickle.dumps(Strip()))} == {Strip()}
    assert replace(Strip(), left=False) == Strip(False) != Strip()
    assert Fuse() != Lowercase()
    assert repr(Strip(False)) == "Strip(left=False, right=True)"


@pytest.mark.parametrize("name", ["left", "other"])
def test_a_value_cannot_be_changed(name):
    with pytest.raises(FrozenInstanceError):
        setattr(Strip(), name, False)
    with pytest.raises(FrozenInstanceError):
        delattr(Strip(), name)
