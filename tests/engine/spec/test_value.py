import pickle
from dataclasses import FrozenInstanceError, replace

import pytest

from tokcli.engine.spec import Fuse, Lowercase, Prepend, Spec, Strip, WordLevel


def test_values_are_equal_by_type_and_fields():
    assert {Strip(), Strip(True, right=True), pickle.loads(pickle.dumps(Strip()))} == {Strip()}
    assert replace(Strip(), left=False) == Strip(False) != Strip()
    assert Fuse() != Lowercase()
    assert repr(Strip(False)) == "Strip(left=False, right=True)"


@pytest.mark.parametrize(
    "make",
    [
        lambda: Prepend(),
        lambda: Strip(True, True, True),
        lambda: Strip(True, left=True),
        lambda: Strip(other=True),
        lambda: Spec((), model=WordLevel(("a",))),
    ],
    ids=["missing", "too many", "twice", "unknown", "keywords only"],
)
def test_wrong_arguments_are_refused(make):
    with pytest.raises(TypeError):
        make()


@pytest.mark.parametrize("name", ["left", "other"])
def test_a_value_cannot_be_changed(name):
    with pytest.raises(FrozenInstanceError):
        setattr(Strip(), name, False)
    with pytest.raises(FrozenInstanceError):
        delattr(Strip(), name)
