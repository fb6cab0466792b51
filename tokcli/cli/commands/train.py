"""`tokcli train`."""

import os
from collections.abc import Iterator
from typing import Literal, cast

from tokcli.cli.config import overriding_setting
from tokcli.cli.flags import Annotated, command, panel
from tokcli.cli.misplaced import is_stored_tokenizer
from tokcli.cli.options import (
    CHAT_TEMPLATE_FLAG,
    PART_FLAG,
    RAY_FLAG,
    SPECIAL_FILE_FLAG,
    SPECIAL_FLAG,
    UNIT_SIZE_FLAG,
    Inputs,
    input_flag,
    machines_flag,
    may_be_tokenizer,
    special_flag,
)
from tokcli.cli.output import Output, output_flag
from tokcli.cli.pages import check_page, write_page
from tokcli.engine.errors import TokcliError
from tokcli.engine.training.config import Algorithm, AlphabetName, Form, Score, Side
from tokcli.engine.training.splitting import SplitName
from tokcli.tools.train import job
from tokcli.tools.train.outputs import DEFAULT_OUTPUT

model = panel("Algorithm")
text = panel("Splitting and normalizing")
limit = panel("Limits")
mixing = panel("Language mix")
watch = panel("Tracing and evaluating")

_SPLITS = (
    "How to split text into pre-tokens: o200k (default), cl100k, gpt2, llama3, qwen, "
    "whitespace, bert, sentencepiece or none."
)


@command(
    formats=("table", "json"),
    without=("path", "no_ignore"),
    common="--vocab --algo --output --like --special --field --json",
)
def train(
    vocab: Annotated[
        int | None,
        model(
            "--vocab --vocab-size",
            "The vocabulary's size, special tokens included. Default: 32000.",
            "N",
        ),
    ] = None,
    algo: Annotated[
        Algorithm | None,
        model(
            "--algo",
            "bpe (default), wordpiece, unigram, word, char, or shortest for the fewest tokens.",
            "NAME",
        ),
    ] = None,
    like: Annotated[
        str | None,
        model(
            "--like",
            "Copy this tokenizer's pipeline, special tokens and size, with a new vocabulary.",
            "REF",
        ),
    ] = None,
    score: Annotated[
        Score | None,
        model("--score", "How WordPiece ranks merges: gain (default), ratio or frequency.", "NAME"),
    ] = None,
    alphabet: Annotated[
        AlphabetName | None,
        model("--alphabet", "The base symbols: bytes (BPE's default) or chars.", "NAME"),
    ] = None,
    byte_fallback: Annotated[
        bool | None,
        model(
            "--byte-fallback/--no-byte-fallback",
            "Encode unseen characters as bytes. It is Unigram's default.",
        ),
    ] = None,
    coverage: Annotated[
        float | None,
        model(
            "--coverage",
            "Keep only the commonest characters, which cover this share of the text.",
            "SHARE",
        ),
    ] = None,
    end_of_word: Annotated[
        str | None,
        model("--end-of-word", "Mark the end of each word with this text, such as </w>.", "TEXT"),
    ] = None,
    superwords: Annotated[
        bool, model("--superwords", "Also learn tokens that span words.")
    ] = False,
    phrases: Annotated[
        bool, model("--phrases", "Also learn tokens that span words and punctuation.")
    ] = False,
    textbook: Annotated[
        bool, model("--textbook", "Use BPE as first published, with </w>. For up to 2 MB of text.")
    ] = False,
    isolate_newlines: Annotated[
        bool, text("--isolate-newlines", "Let no token join a line break to other text.")
    ] = False,
    split: Annotated[SplitName | None, text("--split", _SPLITS, "NAME")] = None,
    pattern: Annotated[
        str | None, text("--pattern", "The same as --split, by a regular expression.", "REGEX")
    ] = None,
    normalize: Annotated[
        Form | None,
        text("--normalize", "Normalize text to this Unicode form: nfc or nfkc.", "FORM"),
    ] = None,
    lowercase: Annotated[bool, text("--lowercase", "Convert text to lower case.")] = False,
    digits: Annotated[
        int | None,
        text(
            "--digits", "Split numbers into single digits (1), or into groups of three (3).", "1|3"
        ),
    ] = None,
    special: Annotated[list[str] | None, SPECIAL_FLAG] = None,
    special_file: Annotated[list[str] | None, SPECIAL_FILE_FLAG] = None,
    reserve: Annotated[
        int | None, special_flag("--reserve", "Add N spare special tokens.", "N")
    ] = None,
    special_at: Annotated[
        Side | None,
        special_flag(
            "--special-at", "Give special tokens the IDs at the start (default) or the end.", "SIDE"
        ),
    ] = None,
    no_default_special: Annotated[
        bool,
        special_flag("--no-default-special", "Leave out <|endoftext|>, or BERT's special tokens."),
    ] = False,
    add_bos: Annotated[
        bool | None,
        special_flag(
            "--add-bos/--no-add-bos",
            "Whether --add-special puts BOS before a text. Default: yes, if there is one.",
        ),
    ] = None,
    add_eos: Annotated[
        bool | None,
        special_flag(
            "--add-eos/--no-add-eos",
            "Whether --add-special puts EOS after a text. Default: yes, except for chat.",
        ),
    ] = None,
    chat_template: Annotated[str | None, CHAT_TEMPLATE_FLAG] = None,
    require: Annotated[
        list[str] | None, limit("--require", "Make this text one token. Repeatable.", "TEXT")
    ] = None,
    require_file: Annotated[
        list[str] | None,
        limit(
            "--require-file", "Read one --require from each line of this file. Repeatable.", "FILE"
        ),
    ] = None,
    max_merges: Annotated[int | None, limit("--max-merges", "Stop after N merges.", "N")] = None,
    min_count: Annotated[
        int, limit("--min-count", "Learn no token that occurs fewer than N times. Default: 1.", "N")
    ] = 1,
    max_token_length: Annotated[
        int | None,
        limit(
            "--max-token-length",
            "The longest token, in bytes or characters as --alphabet says.",
            "N",
        ),
    ] = None,
    memory: Annotated[
        str | None,
        limit(
            "--memory",
            "Keep memory under this size, such as 2G, by leaving out some rare pre-tokens.",
            "SIZE",
        ),
    ] = None,
    mix: Annotated[
        list[str] | None,
        mixing(
            "--mix",
            "Read this source, and weight its share of the text. Repeatable.",
            "PATH=WEIGHT",
        ),
    ] = None,
    balance: Annotated[
        float | None,
        mixing(
            "--balance",
            "Make each source's share its size to the power ALPHA. 0 makes them equal.",
            "ALPHA",
        ),
    ] = None,
    fair: Annotated[
        bool,
        mixing("--fair", "Give each merge to the source whose --eval text takes the most tokens."),
    ] = False,
    trace: Annotated[bool, watch("--trace", "Show the training, step by step.")] = False,
    html: Annotated[
        str | None, watch("--html", "Write the trace as a web page to step through.", "FILE")
    ] = None,
    sweep: Annotated[
        str | None, watch("--sweep", "Also compare these vocabulary sizes.", "N,N,...")
    ] = None,
    dim: Annotated[
        int | None,
        watch("--dim", "The embedding width that --sweep assumes. Default: 4096.", "N", min=1),
    ] = None,
    eval: Annotated[
        list[str] | None,
        watch("--eval", "Measure the result on this held-out text. Repeatable.", "PATH"),
    ] = None,
    part: Annotated[str | None, PART_FLAG] = None,
    save_counts: Annotated[
        str | None,
        machines_flag(
            "--save-counts", "Only count the corpus, and save the counts in this file.", "FILE"
        ),
    ] = None,
    counts: Annotated[
        list[str] | None,
        machines_flag(
            "--counts", "Learn from saved counts, in this file or folder. Repeatable.", "PATH"
        ),
    ] = None,
    ray: Annotated[str | None, RAY_FLAG] = None,
    unit_size: Annotated[str | None, UNIT_SIZE_FLAG] = None,
    offline: Annotated[bool, input_flag("--offline", "Never use the network.")] = False,
    *,
    inputs: Inputs,
    output: Output,
    target: Annotated[
        str | None,
        output_flag(
            "--output -o",
            "Save to this folder, or to this .json, .model or .tiktoken file.",
            "PATH",
        ),
    ] = None,
    force: Annotated[
        bool,
        output_flag(
            "--force", "Replace an existing ./tokenizer.json, or the file of --save-counts."
        ),
    ] = False,
) -> None:
    """Learn a tokenizer from a corpus, and save it as ./tokenizer.json.

    $ tokcli train corpus.txt --vocab 32000
    $ tokcli train data/ --algo unigram -o my-model/
    $ tokcli train data/ --like gpt2 --vocab 16000 -o my-gpt2/
    $ tokcli train toy.txt --textbook --trace --html steps.html
    $ tokcli train corpus.txt --sweep 4000,8000,16000 --eval held-out.txt
    $ tokcli train en.txt hi.txt th.txt --fair --eval parallel/
    $ tokcli train data/ --part 3/64 --save-counts counts/3  # then --counts counts/
    """
    inputs.offline = offline
    as_json = output.format == "json"
    for warning in _likely_slips(inputs.paths, special or []):
        output.observer.warning(warning)
    if html is not None:
        _check_page(html, algo, target, save_counts)
        mixed = [entry.rpartition("=")[0] for entry in mix or ()]
        files = [
            path for paths in (eval, counts, special_file, require_file) for path in paths or ()
        ]
        check_page(html, [*mixed, *files, chat_template], inputs, output)
    try:
        report = job.run(
            inputs,
            vocab,
            algo=algo,
            like=like,
            offline=offline,
            score=score,
            alphabet=alphabet,
            byte_fallback=byte_fallback,
            coverage=coverage,
            end_of_word=end_of_word,
            superwords=superwords,
            phrases=phrases,
            isolate_newlines=isolate_newlines,
            textbook=textbook,
            split=split,
            pattern=pattern,
            normalize=normalize,
            lowercase=lowercase,
            digits=cast("Literal[1, 3] | None", digits),
            require=require,
            require_file=require_file,
            special=special,
            special_file=special_file,
            reserve=reserve,
            special_at=special_at,
            default_special=not no_default_special,
            add_bos=add_bos,
            add_eos=add_eos,
            chat_template=chat_template,
            max_merges=max_merges,
            min_count=min_count,
            max_token_length=max_token_length,
            memory=memory,
            mix=mix,
            balance=balance,
            fair=fair,
            trace=trace or html is not None,
            sweep=sweep,
            dim=dim,
            eval=eval,
            part=part,
            save_counts=save_counts,
            counts=counts,
            ray=ray,
            unit_size=unit_size,
            output=target,
            force=force,
            threads=output.threads,
            observer=output.observer,
            preload=[] if as_json else ["tokcli.render.train.report"],
        )
    except BaseException:
        output.observer.hide_bars()  # the thread that learns may still be reporting progress
        raise
    if target is None and save_counts is None and (setting := overriding_setting()):
        output.observer.warning(
            f"{setting} names another tokenizer, so this one is not the default. "
            f"Use it with -t {DEFAULT_OUTPUT}."
        )
    if as_json:
        output.write_json(report.to_dict())
    else:
        from tokcli.render.train.report import drawings

        output.show(*drawings(report))
    if html is not None:
        from tokcli.render.train.page import trace_page
        from tokcli.tools.train.result import TrainReport

        assert isinstance(report, TrainReport) and report.trace
        write_page(html, output, trace_page(report, report.trace))


def _likely_slips(paths: list[str], specials: list[str]) -> Iterator[str]:
    for path in filter(is_stored_tokenizer, filter(may_be_tokenizer, paths)):
        yield f"{path} is a tokenizer, but is read here as text to learn from. -o names the output."
    for token in specials:
        if any(f"{end}{gap}" in token for end in ">]" for gap in (",", " <", " [")):
            yield f"--special {token!r} is one token. For several, give each its own --special."


def _check_page(html: str, algo: str | None, target: str | None, save_counts: str | None) -> None:
    if save_counts is not None:
        raise TokcliError("--save-counts learns nothing for --html to show. Give it to --counts.")
    if algo in ("word", "char"):
        raise TokcliError(f"--algo {algo} has no steps for --html to show. Drop one of them.")
    saved = target or DEFAULT_OUTPUT
    if os.path.realpath(html) in map(
        os.path.realpath, (saved, os.path.join(saved, DEFAULT_OUTPUT))
    ):
        raise TokcliError(f"--html names {html}, where the tokenizer goes. Give it another file.")
