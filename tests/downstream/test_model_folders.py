"""A model that was rewritten gives its old outputs, and one on a trained tokenizer generates."""

import functools
import shutil
from pathlib import Path

import pytest
import torch
from datasets import Dataset
from huggingface_hub import hf_hub_download
from sentence_transformers import CrossEncoder, SentenceTransformer
from transformers import (
    AutoModelForCausalLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    DataCollatorForLanguageModeling,
    LlamaConfig,
    LlamaForCausalLM,
)
from transformers.models.auto.tokenization_auto import tokenizer_class_from_name
from trl import SFTConfig, SFTTrainer

import tokcli
from tokcli.engine.formats.classes.table import GENERIC, RECIPES
from tokcli.engine.formats.model_folder.tokenizer_class import CLASS_SETTINGS

PROSE = Path(__file__).parents[2] / "sample_corpora" / "prose.txt"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = "How many people live in Berlin?"
ANSWER = (
    "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square "
    "kilometers."
)


def downloaded(repository, folder, *more):
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json", *more):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(hf_hub_download(repository, name), folder / name)
    return folder


@pytest.mark.parametrize("is_local", [False, True], ids=["hub", "folder"])
def test_a_reranker_scores_as_before(tmp_path, is_local):
    source = downloaded(RERANKER, tmp_path / "in", "model.safetensors") if is_local else RERANKER
    result = tokcli.extend(source, out := str(tmp_path / "out"), add="Kubernetes", weights=source)
    tokenizer = AutoTokenizer.from_pretrained(out)
    model = AutoModelForSequenceClassification.from_pretrained(out)
    score = model(**tokenizer(QUESTION, ANSWER, return_tensors="pt")).logits.item()
    assert score == pytest.approx(8.61, abs=0.005)
    assert CrossEncoder(out).predict([(QUESTION, ANSWER)])[0] == pytest.approx(8.61, abs=0.005)
    assert result.tokens[0].id in tokenizer("on Kubernetes").input_ids


def test_an_embedder_gives_its_old_vectors(tmp_path):
    result = tokcli.extend(EMBEDDER, tmp_path / "out", add="Kubernetes", weights=EMBEDDER)
    texts = [QUESTION, ANSWER * 40]  # the second is truncated
    old, new = (SentenceTransformer(name) for name in (EMBEDDER, str(tmp_path / "out")))
    vectors = new.encode(texts, convert_to_tensor=True)
    torch.testing.assert_close(vectors, old.encode(texts, convert_to_tensor=True))
    assert vectors.norm(dim=1).tolist() == pytest.approx([1, 1])
    assert result.tokens[0].id in new.tokenizer("Kubernetes").input_ids


@pytest.mark.parametrize("name", ["distilbert/distilgpt2", SMOLLM2])
def test_a_language_model_generates_as_before(tmp_path, name):
    tokcli.extend(name, tmp_path / "out", add="Kubernetes", weights=name)
    outputs = []
    for folder in (name, tmp_path / "out"):
        tokenizer = AutoTokenizer.from_pretrained(folder)
        model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
        prompt = "The capital of France is"
        if tokenizer.chat_template:
            turn = {"role": "user", "content": "What is the capital of France?"}
            prompt = tokenizer.apply_chat_template(
                [turn], add_generation_prompt=True, tokenize=False
            )
        inputs = tokenizer(prompt, return_tensors="pt")
        generated = model.generate(**inputs, max_new_tokens=12, do_sample=False)[0].tolist()
        outputs.append((generated, model(**inputs).logits))
    (old_ids, old_logits), (new_ids, new_logits) = outputs
    assert new_ids == old_ids
    torch.testing.assert_close(new_logits[..., : old_logits.shape[-1]], old_logits)
    assert new_logits.shape[-1] == len(tokenizer) > old_logits.shape[-1]
    if name == SMOLLM2:
        assert new_ids[-1] == tokenizer.eos_token_id


@pytest.mark.parametrize(
    "name",
    [
        *("openai-community/gpt2", "google-bert/bert-base-cased", "FacebookAI/roberta-base"),
        *("distilbert/distilbert-base-uncased", "google-t5/t5-small", EMBEDDER, SMOLLM2),
        *("sentence-transformers/all-mpnet-base-v2", "openai/whisper-tiny"),
    ],
)
def test_a_saved_folder_encodes_as_its_source(tmp_path, name):
    # `convert` writes the same files, after a verification that takes seconds.
    write = (
        functools.partial(tokcli.convert, name) if "bert-base" in name else tokcli.load(name).save
    )
    write(tmp_path)
    old, new = map(AutoTokenizer.from_pretrained, (name, tmp_path))
    more = {"return_offsets_mapping": True, "return_special_tokens_mask": True}
    calls = [
        ((QUESTION,), {}),
        ((QUESTION, ANSWER), more),
        ((ANSWER * 99,), {"truncation": True}),
        ((QUESTION, ANSWER), {"truncation": "only_second", "max_length": 20}),
    ]
    if old.pad_token:
        calls.append((([QUESTION, ANSWER],), {"padding": True}))
    for texts, options in calls:
        assert dict(new(*texts, **options)) == dict(old(*texts, **options))
    assert new.special_tokens_map == old.special_tokens_map
    assert (len(new), set(new.all_special_ids)) == (len(old), set(old.all_special_ids))
    ids = old(ANSWER + " It isn't small .").input_ids
    assert new.decode(ids) == old.decode(ids)


def test_the_defaults_of_each_class_are_known():
    generic = tokenizer_class_from_name(GENERIC)
    for name in RECIPES.keys() - {GENERIC, "LayoutLMv3"}:  # whose boxes only that class makes
        stock = tokenizer_class_from_name(f"{name}Tokenizer")
        keys = "model_input_names", "padding_side", "truncation_side"
        own = {key: getattr(stock, key) for key in keys}
        differing = {key: value for key, value in own.items() if value != getattr(generic, key)}
        assert CLASS_SETTINGS.get(name, {}) == differing, name


def test_a_trained_wordpiece_folder_gives_token_types(tmp_path):
    tokcli.train(PROSE, 500, algo="wordpiece").save(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path)("a", "b").token_type_ids == [0, 0, 0, 1, 1]


def test_a_model_on_a_trained_chat_folder_learns_to_stop(tmp_path):
    tokcli.train(PROSE, 500, chat_template="chatml").save(tmp_path)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes"}]
    text = tokenizer.apply_chat_template(turns, tokenize=False)
    batch = DataCollatorForLanguageModeling(tokenizer, mlm=False)([tokenizer(text), tokenizer("a")])
    assert batch["labels"][0].tolist().count(tokenizer.eos_token_id) == 2

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    ends = {f"{role}_token_id": getattr(tokenizer, f"{role}_token_id") for role in ("eos", "pad")}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=500, num_hidden_layers=1, **sizes, **ends))
    settings = SFTConfig(
        tmp_path / "run",
        max_steps=40,
        learning_rate=0.02,
        use_cpu=True,
        bf16=False,
        gradient_checkpointing=False,
        save_strategy="no",
        report_to="none",
    )
    data = Dataset.from_list([{"messages": turns}] * 2)
    SFTTrainer(model, settings, train_dataset=data, processing_class=tokenizer).train()

    prompt = tokenizer.apply_chat_template(turns[:1], add_generation_prompt=True, tokenize=False)
    inputs = tokenizer(prompt, return_tensors="pt")
    generated = model.eval().generate(**inputs, max_new_tokens=20)[0, inputs.input_ids.shape[1] :]
    assert tokenizer.decode(generated) == "Yes<|im_end|>"
