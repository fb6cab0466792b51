"""`tokcli.train`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, Unpack

from tokcli.engine.errors import Option, OptionError, TokcliError, check_range
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.tokenizer.inheritance import inheriting
from tokcli.engine.training.config import DEFAULT_VOCAB, Path
from tokcli.tools.common.arguments import check_keywords, corpus_inputs
from tokcli.tools.common.keywords import InputFormat
from tokcli.tools.train import learner
from tokcli.tools.train.settings import Settings, make_config


class _Default(int):
    """Tells a size that was left out, which `like` then decides, from the same one given."""


_DEFAULT_VOCAB = _Default(DEFAULT_VOCAB)


class TrainKeywords(Settings, total=False):
    """The settings, and the reading keywords besides `lines` and `field`."""

    separator: str | None
    input_format: InputFormat
    skip_bad: bool
    charset: str | None
    raw: bool
    newlines: Literal["keep", "lf"]
    glob: str | Iterable[str] | None
    hidden: bool
    data_split: str | None
    files_from: Path | None


def train(
    paths: Path | Iterable[Path] | None = None,
    vocab: int | str = _DEFAULT_VOCAB,
    *,
    texts: Iterable[str] | None = None,
    lines: bool = False,
    field: str | None = None,
    chat_template: Path | None = None,
    threads: int | None = None,
    observer: Observer = SILENT,
    **settings: Unpack[TrainKeywords],
) -> Tokenizer:
    """Learn a tokenizer from files, folders or strings, as `tokcli train` does.

    It writes nothing: `Tokenizer.save` does that.

    Args:
        paths: Files and folders. A string is a path.
        vocab: Tokens in all, special ones too. A small corpus may give fewer, with a warning.
            The default is 32,000, or the size of `like`.
        texts: Strings, each a document, in place of `paths` or besides them. They are read lazily
            and once. Under `mix` and `balance` they are one source, which `mix` gives weight 1.
        lines: Each line is a document. This and the other reading keywords apply to `texts` too:
            `field`, `input_format`, `separator`, `skip_bad`, `charset`, `raw`, `newlines`, `glob`
            and `hidden`.
        field: The field of JSON Lines or Parquet to read. In files named so, it defaults to "text".
        chat_template: "chatml", "llama2", "llama3", "mistral", "gemma", "harmony" or a Jinja file.
            It gets that template, its special tokens, and "<|endoftext|>" as PAD, with the last ID.
            Save it as a folder to keep the template.
        threads: The default is one for each core. The result does not depend on it.
        observer: Receives progress, notices and warnings.
        algo: "bpe" (the default), "wordpiece", "unigram", "word", "char", or "shortest", which
            prunes a vocabulary of phrases for the fewest tokens.
        like: A tokenizer, or what `load` takes. The new one has its pipeline, kind of model,
            special tokens and chat template, and saves a folder with its settings.
        offline: Never use the network, for `like` or for a URL in `paths`.
        score: WordPiece merges by "gain" (the default), "ratio" or "frequency".
        alphabet: The base symbols, "bytes" (BPE's default) or "chars".
        byte_fallback: Spell unseen characters in bytes. It is Unigram's default.
        coverage: The share of the text that an alphabet of characters covers.
        end_of_word: A marker for each word's end, such as "</w>".
        superwords: Also learn tokens that span words.
        phrases: Also learn tokens that span words and punctuation, which gives fewer tokens.
        isolate_newlines: Let no token join a line break to other text.
        textbook: BPE as first published, for up to 2 MB of text. "</w>" is a symbol of its own,
            and a tie goes to the pair seen first, in sorted file order.
        split: "o200k", "cl100k", "gpt2", "llama3", "qwen", "whitespace", "bert",
            "sentencepiece" or "none".
        pattern: A regular expression to split by, in place of `split`.
        normalize: The Unicode form, "nfc" or "nfkc".
        lowercase: Fold text to lower case.
        digits: 1 leaves every digit alone. 3 cuts numbers into groups of three, and makes a token
            of each of the 1,110 strings of up to three digits.
        require: Texts that must each be one ordinary token, such as " the".
        require_file: Files with one more of `require` on each line.
        special: Special tokens, each as "TOKEN" or "ROLE=TOKEN".
        special_file: Files with one more of `special` on each line.
        reserve: How many spare special tokens to add, from "<|reserved_special_token_0|>" on.
        special_at: Whether special tokens take the IDs at the "start" (the default) or the "end".
        default_special: False leaves out "<|endoftext|>", or BERT's tokens.
        add_bos: Whether `add_special` and transformers put BOS or CLS before a text. By default
            they do, if there is one.
        add_eos: Likewise for EOS or SEP after it, but with `chat_template` the default is False.
            A model that continues a prompt needs False.
        max_merges: Stop after this many merges.
        min_count: Learn nothing that is rarer.
        max_token_length: The longest token, in the alphabet's bytes or characters.
        memory: A limit in bytes, or such as "2G". Rare pre-tokens are sampled to keep to it.
        mix: Each source's weight, by its path.
        balance: Sources' shares go by their size to this power. 0 makes them equal.
        fair: Give each merge to the source whose `eval` text takes the most tokens.
        eval: For `fair`, a held-out file for each source, named like it, or their folder.

    Returns:
        The new tokenizer.

    Raises:
        TokcliError: The settings do not go together, or the corpus is unreadable or has no text.
        TypeError: A keyword is unknown, or `texts` holds something other than strings.

    >>> import tokcli
    >>> tokcli.train("sample_corpora/prose.txt", vocab=1000).vocab_size
    1000
    >>> tokenizer = tokcli.train(texts=["low", "lower", "lowest"], max_merges=2)
    >>> [tokenizer.decode([id]) for id in tokenizer.encode("slow")]
    ['s', 'low']
    """
    # The first release also took `sweep` and `trace`, which change nothing that is returned.
    check_keywords("train", settings, {*TrainKeywords.__optional_keys__, "sweep", "trace"})
    check_range("threads", threads, 1)
    shaping = {key: value for key, value in settings.items() if key in Settings.__optional_keys__}
    config, template = make_config(
        None if vocab is _DEFAULT_VOCAB else vocab,
        shaping,
        chat_template=chat_template,
        charset=settings.get("charset"),
        observer=observer,
    )
    inputs = corpus_inputs(paths, texts, {"lines": lines, "field": field, **settings})
    if not inputs.names_files and texts is None and not config.mix:
        raise TokcliError("There is nothing to train on. Give files or folders, or texts.")
    if config.eval and not config.fair:
        raise OptionError(
            "{} names the dev sets of {}. Add that, or drop it.",
            Option("eval"),
            Option("fair", True),
        )
    spec = learner.from_corpus(inputs, config, threads, observer)().spec
    if template:
        spec = replace(spec, chat_templates={**spec.chat_templates, "default": template.source})
    trained = Tokenizer.from_spec(spec)
    return inheriting(trained, config.like.source_for(spec)) if config.like else trained
