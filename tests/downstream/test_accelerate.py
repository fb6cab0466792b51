"""Programs built on transformers give the same results when their tokenizer is accelerated."""

import copy
import functools
import subprocess
import sys

import chonkie
import datasets
import pytest
import torch
import transformers
from datasets.fingerprint import Hasher
from langchain_text_splitters import RecursiveCharacterTextSplitter
from sentence_transformers import SentenceTransformer
from transformers import AutoTokenizer

from tests import real
from tokcli.compat.transformers import accelerate, status

SQUAD = "distilbert/distilbert-base-cased-distilled-squad"
SMOLLM2 = real.HUB["smollm2"]


@functools.cache
def sentences():
    paths = real.ntrex()
    return [
        line for code in ("eng", "deu", "hin") for line in paths[code].read_text().splitlines()[:60]
    ]


def with_each(name, job):
    """What `job` gives with the stock tokenizer and with the accelerated one, which it must use."""
    fast = accelerate(AutoTokenizer.from_pretrained(name))
    results = job(AutoTokenizer.from_pretrained(name)), job(fast)
    assert status(fast).fast_calls
    return results


def test_pytorch_tensors():
    def job(tokenizer):
        options = {"return_offsets_mapping": True, "return_length": True, "return_tensors": "pt"}
        batch = tokenizer(sentences()[:70], padding=True, **options).to("cpu")
        batch["input_ids"].resize_(len(sentences()) * 500)[70:] = 0  # its memory is its own
        return {key: (value.dtype, value.shape, value.tolist()) for key, value in batch.items()}

    stock, fast = with_each(SQUAD, job)
    assert fast == stock


def test_datasets_map_in_two_processes():
    def columns(tokenizer):
        def tokenize(rows):
            before = status(tokenizer).fast_calls
            batch = tokenizer(rows["text"], truncation=True, max_length=32, padding="max_length")
            is_fast = [status(tokenizer).fast_calls > before] * len(rows["text"])
            return {**batch, "is_fast": is_fast}

        data = datasets.Dataset.from_dict({"text": sentences()})
        return data.map(tokenize, batched=True, num_proc=2).to_dict()

    stock = columns(AutoTokenizer.from_pretrained(SQUAD))
    fast = columns(accelerate(AutoTokenizer.from_pretrained(SQUAD)))
    assert all(fast.pop("is_fast")) and not any(stock.pop("is_fast"))
    assert fast == stock


def test_the_fingerprint_of_datasets_follows_the_tokenizer_alone():
    fast = accelerate(AutoTokenizer.from_pretrained(SQUAD))
    fingerprint = Hasher.hash(fast)
    program = (
        "from datasets.fingerprint import Hasher; from transformers import AutoTokenizer;"
        "from tokcli.compat.transformers import accelerate;"
        f"print(Hasher.hash(accelerate(AutoTokenizer.from_pretrained({SQUAD!r}))))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", program], text=True).strip() == fingerprint
    )
    fast(sentences(), truncation=True, padding=True, return_offsets_mapping=True).word_ids()
    assert Hasher.hash(fast) == fingerprint
    fast.add_tokens(["<new>"])
    assert Hasher.hash(fast) != fingerprint


def test_question_answering_by_offsets_and_overflow():
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(SQUAD)
    context = " ".join([*sentences()[:4], "The café was opened by Zoë Müller.", *sentences()[4:6]])

    def answer(tokenizer):
        windows = tokenizer(
            "Who opened the café?",
            context,
            truncation="only_second",
            max_length=64,
            stride=16,
            padding=True,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
            return_tensors="pt",
        )
        offsets, samples = windows.pop("offset_mapping"), windows.pop("overflow_to_sample_mapping")
        outside = torch.tensor(
            [[at != 1 for at in windows.sequence_ids(row)] for row in range(len(samples))]
        )
        with torch.no_grad():
            output = model(windows["input_ids"], windows["attention_mask"])
        starts, ends = (logits.masked_fill(outside, -1e9).max(dim=1) for logits in output[:2])
        row = (starts.values + ends.values).argmax()
        start, end = offsets[row, starts.indices[row], 0], offsets[row, ends.indices[row], 1]
        return context[start:end], len(samples), starts.values.tolist()

    stock, fast = with_each(SQUAD, answer)
    assert fast == stock
    assert fast[0] == "Zoë Müller" and fast[1] > 2


def test_streamed_generation_in_a_pipeline():
    model = transformers.AutoModelForCausalLM.from_pretrained(SMOLLM2, dtype=torch.float32)

    def generate(tokenizer):
        streamer = transformers.TextIteratorStreamer(tokenizer, skip_prompt=True)
        pipeline = transformers.pipeline("text-generation", model=model, tokenizer=tokenizer)
        chat = [{"role": "user", "content": "Say “café” and a smiley."}]
        output = pipeline(chat, max_new_tokens=8, do_sample=False, streamer=streamer)
        return list(streamer), output

    stock, fast = with_each(SMOLLM2, generate)
    assert fast == stock
    assert "".join(fast[0]).strip()


def test_a_trainer_step(tmp_path):
    config = transformers.DistilBertConfig(
        vocab_size=28996, dim=16, hidden_dim=16, n_layers=1, n_heads=2
    )

    def train(tokenizer):
        data = datasets.Dataset.from_dict({"text": sentences()[:8], "label": [0, 1] * 4})
        transformers.set_seed(0)
        trainer = transformers.Trainer(
            transformers.DistilBertForSequenceClassification(config),
            transformers.TrainingArguments(tmp_path, max_steps=1, use_cpu=True, report_to=[]),
            train_dataset=data.map(lambda rows: tokenizer(rows["text"]), batched=True),
            processing_class=tokenizer,
        )
        loss = trainer.train().training_loss
        return loss, {path.name: path.read_bytes() for path in tmp_path.glob("*/tokenizer*")}

    stock, fast = with_each(SQUAD, train)
    assert fast == stock
    assert len(fast[1]) == 2


def test_sentence_transformers():
    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    texts = sentences()[::20]
    expected = model.encode(texts)
    model[0].processor = accelerate(model.tokenizer)
    assert (model.encode(texts) == expected).all()
    assert status(model.tokenizer).fast_calls


def test_a_processor():
    stock = transformers.AutoProcessor.from_pretrained("openai/whisper-tiny")
    tokenizer = accelerate(copy.deepcopy(stock.tokenizer))
    fast = transformers.WhisperProcessor(stock.feature_extractor, tokenizer)
    for processor in (stock, fast):
        processor.tokenizer.set_prefix_tokens(language="german", task="transcribe")
    text = " ".join(sentences()[60:66])
    ids = fast(text=text)["input_ids"]
    assert ids == stock(text=text)["input_ids"]
    assert fast.decode(ids, skip_special_tokens=True) == text
    assert status(tokenizer).fast_calls == 2


def langchain_chunks(tokenizer, text):
    splitter = RecursiveCharacterTextSplitter.from_huggingface_tokenizer
    return splitter(tokenizer, chunk_size=80, chunk_overlap=10).split_text(text)


def chonkie_chunks(tokenizer, text):
    kinds = chonkie.TokenChunker, chonkie.RecursiveChunker, chonkie.SentenceChunker
    chunks = [chunk for kind in kinds for chunk in kind(tokenizer, chunk_size=80)(text)]
    return [(chunk.text, chunk.start_index, chunk.token_count) for chunk in chunks]


@pytest.mark.parametrize("split", [langchain_chunks, chonkie_chunks])
def test_splitters(split):
    stock, fast = with_each(SMOLLM2, lambda tokenizer: split(tokenizer, "\n".join(sentences())))
    assert fast == stock
    assert len(fast) > 50
