"""`tokcli train`."""

import os
import re
import time
from dataclasses import asdict
from typing import Annotated, Any

from tokcli.cli.options import command, output_flag, panel, special_flag
from tokcli.cli.settings import Output
from tokcli.engine import formats
from tokcli.engine.errors import TokcliError
from tokcli.engine.formats.saving import is_folder
from tokcli.engine.settings import LOCAL_FILE, overriding_setting
from tokcli.engine.streams.inputs import Inputs
from tokcli.engine.training import api
from tokcli.engine.training.cutting import SplitName
from tokcli.engine.training.learning import Learned
from tokcli.engine.training.recipe import (
    DEFAULT_VOCAB,
    Algorithm,
    AlphabetName,
    Form,
    Recipe,
    Score,
)
from tokcli.engine.training.summary import examples, summarize

model = panel("Model")
text = panel("Splitting and normalizing")
limit = panel("Limits")
mixing = panel("Language mix")
watch = panel("Watching and judging")

_SPLITS = "o200k (default), cl100k, gpt2, whitespace, bert, sentencepiece or none."


@command(formats=("table", "json"))
def train(
    vocab: Annotated[
        int | None, model("--vocab", "Tokens in all, special ones too. Default: 32000.", "N")
    ] = None,
    algo: Annotated[
        Algorithm, model("--algo", "bpe (default), wordpiece, unigram, word or char.", "NAME")
    ] = "bpe",
    score: Annotated[
        Score | None, model("--score", "WordPiece: gain (default), ratio or frequency.", "NAME")
    ] = None,
    alphabet: Annotated[
        AlphabetName | None, model("--alphabet", "bytes (BPE's default) or chars.", "NAME")
    ] = None,
    byte_fallback: Annotated[
        bool | None,
        model("--byte-fallback/--no-byte-fallback", "Spell unseen characters in bytes."),
    ] = None,
    coverage: Annotated[
        float | None, model("--coverage", "The share of the text that chars cover.", "SHARE")
    ] = None,
    end_of_word: Annotated[
        str | None, model("--end-of-word", "Mark each word's end, as with </w>.", "TEXT")
    ] = None,
    superwords: Annotated[bool, model("--superwords", "Learn tokens that span words.")] = False,
    split: Annotated[SplitName | None, text("--split", _SPLITS, "NAME")] = None,
    pattern: Annotated[str | None, text("--pattern", "Split by this pattern.", "REGEX")] = None,
    normalize: Annotated[Form | None, text("--normalize", "nfc or nfkc.", "FORM")] = None,
    lowercase: Annotated[bool, text("--lowercase", "Fold text to lower case.")] = False,
    special: Annotated[
        list[str] | None,
        special_flag(
            "--special", "Repeatable. Roles: bos eos pad unk mask cls sep.", "[ROLE=]TOKEN"
        ),
    ] = None,
    no_default_special: Annotated[
        bool, special_flag("--no-default-special", "Leave out <|endoftext|>, or BERT's tokens.")
    ] = False,
    max_merges: Annotated[int | None, limit("--max-merges", "Stop after N merges.", "N")] = None,
    min_count: Annotated[int, limit("--min-count", "Learn nothing that is rarer.", "N")] = 1,
    max_token_length: Annotated[
        int | None, limit("--max-token-length", "In the alphabet's bytes or chars.", "N")
    ] = None,
    memory: Annotated[
        str | None, limit("--memory", "A cap such as 2G; rare pieces are dropped.", "SIZE")
    ] = None,
    mix: Annotated[
        list[str] | None, mixing("--mix", "A source and its share. Repeatable.", "PATH=WEIGHT")
    ] = None,
    balance: Annotated[
        float | None, mixing("--balance", "Shares go by size^ALPHA; 0 is equal.", "ALPHA")
    ] = None,
    fair: Annotated[
        bool, mixing("--fair", "Give each merge to the source that does worst on --eval.")
    ] = False,
    trace: Annotated[bool, watch("--trace", "Show the learning, step by step.")] = False,
    sweep: Annotated[str | None, watch("--sweep", "Compare these sizes.", "N,N,...")] = None,
    eval: Annotated[
        list[str] | None, watch("--eval", "Held-out or parallel text. Repeatable.", "PATH")
    ] = None,
    *,
    inputs: Inputs,
    output: Output,
    path: Annotated[
        str | None, output_flag("--output -o", "The file, or a folder for transformers.", "PATH")
    ] = None,
    force: Annotated[bool, output_flag("--force", "Replace ./tokenizer.json.")] = False,
) -> None:
    """Learn a tokenizer from a corpus, and save it as ./tokenizer.json.

    $ tokcli train corpus.txt --vocab 32000
    $ tokcli train data/ --algo unigram -o my-model/
    $ tokcli train toy.txt --split whitespace --alphabet chars --trace
    $ tokcli train corpus.txt --sweep 4000,8000,16000 --eval held-out.txt
    $ tokcli train en.txt hi.txt th.txt --fair --eval parallel/
    """
    started = time.perf_counter()
    sizes = _sizes(sweep)
    recipe = Recipe(
        vocab=max(sizes, default=DEFAULT_VOCAB) if vocab is None else vocab,
        algo=algo,
        score=score,
        split=split,
        pattern=pattern,
        alphabet=alphabet,
        byte_fallback=byte_fallback,
        coverage=coverage,
        end_of_word=end_of_word,
        normalize=normalize,
        lowercase=lowercase,
        special=special or (),
        default_special=not no_default_special,
        max_merges=max_merges,
        min_count=min_count,
        max_token_length=max_token_length,
        memory=None if memory is None else _bytes(memory),
        mix=_weights(mix or []),
        balance=balance,
        fair=fair,
        eval=eval or (),
        superwords=superwords,
        trace=trace,
        sweep=sizes,
    )
    target = _destination(path, force, [*inputs.paths, *recipe.mix, *recipe.eval])
    output.path = None  # -o is the tokenizer's; the summary goes to stdout
    learned = api.run(inputs, recipe, output.threads, output.observer)
    formats.save(learned.spec, target, output.observer)
    if path is None and (setting := overriding_setting()):
        output.observer.warning(
            f"{setting} names another tokenizer, so this one is not the default. "
            f"Use it with -t {target}."
        )
    _report(learned, target, time.perf_counter() - started, output)


def _report(learned: Learned, target: str, seconds: float, output: Output) -> None:
    summary = summarize(learned)
    if output.format == "json":
        from tokcli.engine.fingerprint import fingerprint

        report: dict[str, Any] = {"path": target, "fingerprint": fingerprint(learned.spec)}
        report |= {**asdict(summary), "seconds": round(seconds, 3)}
        if learned.trace:
            report["trace"] = learned.trace.as_json()
        output.write_json(report)
        return
    from tokcli.render.train_summary import summary_view

    views = [summary_view(summary, examples(learned), learned.recipe, target, seconds)]
    if learned.trace:
        from tokcli.render.train_trace import trace_view

        views.insert(0, trace_view(learned.trace, learned.recipe, summary))
    output.show(*views)


def _destination(path: str | None, force: bool, sources: list[Any]) -> str:
    """Where the tokenizer will go. Whatever would stop that is refused before the long part."""
    if path == "-":
        raise TokcliError("-o - would mix the tokenizer with its summary. Name a file.")
    if path is None and os.path.lexists(LOCAL_FILE) and not force:
        raise TokcliError(f"./{LOCAL_FILE} exists. Replace it with --force, or use -o NAME.")
    target = path or LOCAL_FILE
    if is_folder(target):
        place = os.path.abspath(target)
        while not os.path.exists(place):
            place = os.path.dirname(place)
    elif os.path.exists(target) and not os.path.isfile(target):
        return target
    elif os.path.realpath(target) in map(os.path.realpath, sources):
        raise TokcliError(f"{target} is also an input, and would be replaced. Use another -o.")
    else:
        place = os.path.dirname(os.path.realpath(target))
    if not (os.path.isdir(place) and os.access(place, os.W_OK | os.X_OK)):
        raise TokcliError(f"Cannot write {target}: {place} is no writable folder. Use another -o.")
    return target


def _sizes(sweep: str | None) -> tuple[int, ...]:
    if sweep is None:
        return ()
    if not re.fullmatch(r"\s*[1-9]\d{0,9}(\s*,\s*[1-9]\d{0,9})*\s*", sweep):
        raise TokcliError(f"--sweep takes sizes with commas, as in 4000,8000,16000; not {sweep}.")
    return tuple(sorted(set(map(int, sweep.split(",")))))


def _bytes(size: str) -> int:
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?(?:([KMGT])I?)?B?", size.strip().upper())
    if not match:
        raise TokcliError(f"--memory takes a size such as 512M or 2G; not {size}.")
    return int(float(match[1]) * 1024 ** " KMGT".index(match[2] or " "))


def _weights(mix: list[str]) -> dict[Any, float]:
    weights = {}
    for entry in mix:
        path, _, weight = entry.rpartition("=")
        if not path or not re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE]-?\d+)?", weight):
            raise TokcliError(f"--mix takes PATH=WEIGHT, as in --mix de.txt=0.3; not {entry}.")
        if os.path.normpath(path) in weights:
            raise TokcliError(f"--mix names {path} twice. Give it one weight.")
        weights[os.path.normpath(path)] = float(weight)
    return weights
