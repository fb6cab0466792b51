"""`tokcli.extend`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Unpack, get_args

from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents
from tokcli.engine.errors import Option, OptionError, check_choice, check_range, check_size
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.tokenizer.inheritance import with_its_settings
from tokcli.engine.weights.locate import open_weights
from tokcli.engine.weights.new_folder import check_folder
from tokcli.tools.chat.templates import save_template_beside
from tokcli.tools.common.arguments import (
    KEYWORDS,
    as_list,
    check_keywords,
    corpus_inputs,
    tokenizer_choice,
)
from tokcli.tools.common.destinations import check_not_tokenizer, check_output
from tokcli.tools.common.keywords import Keywords, Path, PathsLike, TokenizerLike
from tokcli.tools.common.token_files import read_tokens
from tokcli.tools.extend.extension import ExtendOptions, build_extension
from tokcli.tools.extend.loaders import model_type_in
from tokcli.tools.extend.resize import write_model
from tokcli.tools.extend.result import ExtendResult, Init

MAX_NEW_TOKENS = 1_000_000
MAX_PAD_TO = 65_536


def extend(
    tokenizer: TokenizerLike | None,
    output: Path,
    *,
    add: str | Iterable[str] | None = None,
    special: str | Iterable[str] | None = None,
    add_file: Path | Iterable[Path] | None = None,
    special_file: Path | Iterable[Path] | None = None,
    portable: bool = False,
    rename: str | Iterable[str] | Mapping[str, str] | None = None,
    chat_template: Path | None = None,
    pad_to: int | str | None = None,
    corpus: PathsLike | None = None,
    new: int | str | None = None,
    script: str | None = None,
    min_count: int | None = None,
    eval: Path | Iterable[Path] | None = None,
    weights: Path | None = None,
    init: Init | None = None,
    seed: int = 0,
    tensor: str | None = None,
    lossy: bool = False,
    model: str | None = None,
    threads: int | None = None,
    observer: Observer = SILENT,
    **options: Unpack[Keywords],
) -> ExtendResult:
    """Add tokens to a tokenizer, keep every ID that it has, and write the new one.

    Args:
        tokenizer: A `Tokenizer`, or anything that `load` takes.
        output: A folder, or a .json, .model or .tiktoken file. With `weights`, a new folder.
        add: Words or phrases.
        special: Special tokens, each as "TOKEN" or as "ROLE=TOKEN".
        add_file: Files with one more of `add` on each line.
        special_file: Files with one more of `special` on each line.
        portable: Build each of `add` from merges or as a piece, which every loader produces.
            Longer words that hold it may then change too.
        rename: Reserved tokens that get a new name and keep their ID, each as "OLD=NEW".
        chat_template: A built-in format such as "chatml", or a Jinja file. Its markers become
            special tokens, and EOS and PAD are set so that a fine-tuned model stops.
        pad_to: Add reserved tokens until the size is a multiple of this.
        corpus: Files or folders to learn tokens from. A string is a path.
        new: How many tokens to learn from `corpus`, at most.
        script: The Unicode script to learn, or "any". The default is the corpus's main one.
        min_count: Learn nothing that is rarer than this. The default is 2.
        eval: Files or folders of held-out text to measure the saving on. A string is a path.
        weights: A safetensors file, model folder or hub ID to copy, with a row for each new ID.
        init: A new row is the "mean" of its old tokens' rows, which is the default, or "random".
        seed: For random rows.
        tensor: The name of the embedding matrix, if it is unusual.
        lossy: Write it even if the format of `output` changes IDs.
        model: Use this model's tokenizer, if `tokenizer` is None.
        threads: How many read the corpus. The default is one for each core.
        observer: Hears of progress, notices and warnings.
        **options: The keywords of `load`, and those that say how `corpus` and `eval` are read,
            but for `raw` and `no_ignore`.

    Returns:
        The new tokenizer, its new tokens, what they save, and what else they change.

    Raises:
        TokcliError: There is nothing to add, a token cannot be added, the format would change an
            ID, or the weights do not fit the tokenizer. Nothing is then written.

    >>> import tokcli
    >>> result = tokcli.extend("gpt2", "extended.json", add="CRISPR", special="pad=<|pad|>")
    >>> result.tokenizer.encode("CRISPR"), result.tokenizer.roles["pad"]
    ([50257], 50259)
    """
    check_keywords("extend", options, KEYWORDS - {"raw", "no_ignore"})
    new = check_size("new", new, 1, MAX_NEW_TOKENS)
    pad_to = check_size("pad_to", pad_to, 1, MAX_PAD_TO)
    check_range("min_count", min_count, 1)
    check_range("seed", seed, 0)
    check_range("threads", threads, 1)
    check_choice("init", init, get_args(Init))
    words, specials = _tokens("add", add), _tokens("special", special)
    if isinstance(rename, Mapping):
        rename = [f"{old}={name}" for old, name in rename.items()]
    renames = _tokens("rename", rename)
    template = None if chat_template is None else os.fspath(chat_template)
    word_files, special_files = _path_names(add_file), _path_names(special_file)
    inputs, output = corpus_inputs(corpus, None, options).as_data_set(), os.fspath(output)
    eval_paths = _path_names(eval)
    reads = [*word_files, *special_files, *inputs.paths, *eval_paths, template]
    check_output("output", output, reads, inputs, makes_folders=True)

    has_corpus = inputs.names_files or (corpus is not None and inputs.is_given)
    is_named = words or specials or word_files or special_files or renames
    if not (is_named or template is not None or pad_to or has_corpus or new):
        names = map(Option, ("add", "special", "corpus", "new"))
        raise OptionError("There is nothing to add. Give {}, {}, or {} with {}.", *names)
    if has_corpus != bool(new):
        names = map(Option, ("corpus", "new"))
        example = Option("corpus", "tamil.txt"), Option("new", 2000)
        raise OptionError("{} and {} go together, as in {} with {}.", *names, *example)
    if not has_corpus and (script or min_count or eval is not None):
        names = map(Option, ("script", "min_count", "eval", "corpus"))
        raise OptionError("{}, {} and {} need {}.", *names)
    if weights is None and (init or tensor):
        raise OptionError("{} and {} need {}.", *map(Option, ("init", "tensor", "weights")))

    def documents(chosen: InputOptions) -> Documents:
        chosen = chosen.replace(items=None if chosen.names_files else ())
        return Documents(chosen, threads=threads, observer=observer)

    extend_options = ExtendOptions(
        add=[*words, *read_tokens(word_files, inputs.charset, observer)],
        special=[*specials, *read_tokens(special_files, inputs.charset, observer)],
        rename=renames,
        chat_template=template,
        pad_to=pad_to,
        portable=portable,
        corpus=documents(inputs) if has_corpus else None,
        new=new or 0,
        script=script,
        min_count=min_count or ExtendOptions.min_count,
        eval=None if eval is None else documents(inputs.held_out(eval_paths)),
        lossy=lossy,
    )
    choice = tokenizer_choice(tokenizer, options, model)
    source = choice.load(observer)
    check_not_tokenizer(source.name, [output])
    source, inherited = with_its_settings(
        source, output if weights is None else f"{output}/", observer
    )
    if weights is None:
        extend_options = replace(extend_options, model_type=model_type_in(output))
        extension = build_extension(source, output, extend_options, observer)
        extension.conversion.write(observer, extension.inheriting(inherited))
        if extension.template and extension.conversion.target != "gguf":
            save_template_beside(extension.template, output, observer)
        return extension.result

    check_folder(output)
    old_weights = open_weights(os.fspath(weights), tensor, choice.offline, observer)
    old_weights.check_fit(source, choice.offline)
    old_weights.check_resizable()
    source = old_weights.with_own_template(source)
    model_type, rows = old_weights.config.get("model_type"), old_weights.embeddings.shape[0]
    extend_options = replace(extend_options, model_type=model_type, rows=rows)
    extension = build_extension(source, output.rstrip("/") + "/", extend_options, observer)
    resized = write_model(old_weights, extension, init or "mean", seed, observer, inherited)
    return replace(extension.result, weights=resized)


def _tokens(name: str, values: str | Iterable[str] | None) -> list[str]:
    tokens = as_list(values)
    for token in tokens:
        if not isinstance(token, str):
            raise TypeError(f"{name} holds strings, not {type(token).__name__}")
    return tokens


def _path_names(paths: Path | Iterable[Path] | None) -> list[str]:
    return corpus_inputs(paths, None, {}).paths
