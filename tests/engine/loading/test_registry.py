import pytest

import tokcli
from tokcli.engine.loading import registry

TYPOS = {"lama3": "llama3", "llama-3": "llama3", "gpt4o": "gpt-4o", "gtp2": "gpt2"}
TYPOS |= {"cl100k_bsae": "cl100k_base", "mistal": "mistral", "berrt": "bert", "qwen-3.5": "qwen3.5"}
TYPOS |= {"gemma": "gemma2 or gemma3 or gemma4", "google/gema-3-4b-it": "google/gemma-3-4b-it"}
OTHER_MODELS = "distilbert mbert bart deberta camembert byt5 umt5 flan-t5 gpt-j gpt-neo gpt-6 xlm "
OTHER_MODELS += "mixtral ministral llama1 phi3 qwen2 smollm3 falcon3 mbart50 google/gemma-3-1b-it"


@pytest.mark.parametrize("typed", TYPOS)
def test_a_typo_gets_the_name(typed):
    assert registry.suggestion(typed) == f"Did you mean {TYPOS[typed]}?"


@pytest.mark.parametrize("name", OTHER_MODELS.split())
def test_another_model_is_no_typo(name):
    assert "Did you mean" not in registry.suggestion(name)


def test_gpt_3_is_only_itself():
    assert registry.encoding_for("GPT-3") == "r50k_base"
    assert registry.encoding_for("gpt-3.5-turbo-0125") == "cl100k_base"
    assert registry.encoding_for("gpt-3-5-turbo") is None


@pytest.mark.parametrize("name", ["albert", "xlnet", "mt5", "mbart", "falcon", "gemma4", "glm"])
def test_a_short_name_is_known_though_not_cached(name):
    with pytest.raises(tokcli.TokcliError, match=r"is not cached.*Run once online\.$"):
        tokcli.load(f"{name}@absent", offline=True)
