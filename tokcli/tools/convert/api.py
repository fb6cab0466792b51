"""`tokcli.convert`."""

from __future__ import annotations

import os
from typing import Unpack, get_args

from tokcli.engine.conversion import convert as engine
from tokcli.engine.conversion.targets import Target
from tokcli.engine.documents.reader import Documents
from tokcli.engine.errors import Message, Option, check_choice, check_range
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.tokenizer.inheritance import with_its_settings
from tokcli.tools.common.arguments import KEYWORDS, check_keywords, corpus_inputs, tokenizer_choice
from tokcli.tools.common.destinations import check_not_tokenizer, check_output
from tokcli.tools.common.keywords import Keywords, Path, PathsLike, TokenizerLike
from tokcli.tools.common.results import ErrorWithResult
from tokcli.tools.convert.result import ConvertResult


def convert(
    tokenizer: TokenizerLike | None,
    output: Path,
    *,
    to: Target | None = None,
    check: PathsLike | None = None,
    lossy: bool = False,
    model: str | None = None,
    threads: int | None = None,
    observer: Observer = SILENT,
    **options: Unpack[Keywords],
) -> ConvertResult:
    """Write a tokenizer in another format, and verify on many texts that its IDs stay the same.

    Args:
        tokenizer: A `Tokenizer`, or anything that `load` takes.
        output: The new file, or a folder if the name has no extension or ends in a slash.
        to: "hf", "tiktoken", "sentencepiece" or "gguf". By default `output`'s extension decides.
        check: Files or folders of text to verify on too. A string is a path.
        lossy: Write the nearest thing that the format can hold, even if IDs differ.
        model: Use this model's tokenizer, if `tokenizer` is None.
        threads: How many read `check`. The default is one for each core.
        observer: Hears of progress and of the result's notes.
        **options: The keywords of `load`, and those that say how `check` is read, but for `raw`.

    Returns:
        The new tokenizer, and what verification found.

    Raises:
        TokcliError: An input cannot be read, or `output` would replace one. Or the conversion is
            not exact and `lossy` is not set: then nothing is written, and the error's `result`
            says what differs.

    >>> import tokcli
    >>> result = tokcli.convert("gpt2", "gpt2.tiktoken", check="sample_corpora/prose.txt")
    >>> result.exact, result.tokenizer.encode("The quick brown fox")
    (True, [464, 2068, 7586, 21831])
    """
    check_keywords("convert", options, KEYWORDS - {"raw"})
    check_choice("to", to, get_args(Target))
    check_range("threads", threads, 1)
    inputs, output = corpus_inputs(check, None, options), os.fspath(output)
    check_output("output", output, inputs.paths, inputs, makes_folders=True)
    corpus = None
    if inputs.names_files or (check is not None and inputs.is_given):
        corpus = Documents(inputs, threads=threads, observer=observer)
    source = tokenizer_choice(tokenizer, options, model).load(observer)
    source, inherited = with_its_settings(source, output, observer, to)

    conversion = engine.convert(source, output, to, corpus)
    check_not_tokenizer(source.name, conversion.paths)
    writes = conversion.exact or lossy
    result = ConvertResult(
        source=source,
        tokenizer=conversion.converted,
        to=conversion.target,
        paths=conversion.paths if writes else (),
        checks=conversion.checks,
        first_difference=conversion.mismatch,
        reasons=conversion.reasons,
        notes=conversion.notes,
        exceptions=conversion.exceptions,
        skipped_files=corpus.skipped_files if corpus else (),
    )
    if not writes:
        remedy = Message("{} writes it anyway", Option("lossy", True))
        raise ErrorWithResult(conversion.refusal(remedy), result)
    conversion.write(observer, inherited)
    for note in conversion.notes:
        observer.notice(note)
    return result
