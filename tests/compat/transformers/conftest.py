import pytest

from tokcli.compat.transformers import outputs


@pytest.fixture(autouse=True)
def short_texts_take_the_engine(monkeypatch):
    """So that short examples test all of it. Stock is quicker for some, and would get those."""
    monkeypatch.setattr(outputs, "MIN_CHARACTERS", 0)
