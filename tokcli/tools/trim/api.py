"""`tokcli.trim`."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Unpack

from tokcli.engine.conversion.convert import convert_exactly
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents
from tokcli.engine.errors import Message, Option, OptionError, TokcliError, check_range, check_size
from tokcli.engine.formats.model_folder.source import Source
from tokcli.engine.formats.model_folder.writer import dump_id_map
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.spec.renumber import renumbered
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.tokenizer.inheritance import with_its_settings
from tokcli.engine.util.filenames import GENERATION_CONFIG, ID_MAP, MODEL_CONFIG
from tokcli.engine.util.files import is_folder
from tokcli.engine.weights.locate import open_weights
from tokcli.engine.weights.model import ModelWeights
from tokcli.engine.weights.new_folder import check_folder
from tokcli.engine.weights.other_files import SENTENCE_CONFIG
from tokcli.tools.common.arguments import KEYWORDS, check_keywords, corpus_inputs, tokenizer_choice
from tokcli.tools.common.destinations import check_not_tokenizer, check_output
from tokcli.tools.common.keywords import Keywords, Path, PathsLike, TokenizerLike
from tokcli.tools.trim.corpus import Corpus, count_ids, measure, text_blocks
from tokcli.tools.trim.plan import make_plan
from tokcli.tools.trim.required import configured_ids, prompt_ids
from tokcli.tools.trim.resize import write_model
from tokcli.tools.trim.result import TrimResult


def trim(
    tokenizer: TokenizerLike | None,
    output: Path,
    *,
    corpus: PathsLike | None = None,
    texts: Iterable[str] | None = None,
    vocab: int | str | None = None,
    drop_characters: bool = False,
    eval: Path | Iterable[Path] | None = None,
    weights: Path | None = None,
    tensor: str | None = None,
    lossy: bool = False,
    model: str | None = None,
    threads: int | None = None,
    observer: Observer = SILENT,
    **options: Unpack[Keywords],
) -> TrimResult:
    """Drop the tokens that a corpus does not need, renumber the rest, and write the new tokenizer.

    Bytes, single characters, special and added tokens, and the chat template's tokens always stay.

    Args:
        tokenizer: A `Tokenizer`, or anything that `load` takes. If None, that of `weights`.
        output: A folder, or a .json, .model or .tiktoken file. With `weights`, a new folder.
        corpus: Files or folders of the text that the tokenizer is for. A string is a path.
        texts: That text as strings, each a document.
        vocab: The size of the result. Without it, the corpus keeps exactly its cuts, with as few
            tokens as that takes.
        drop_characters: Also drop the single characters that the corpus lacks.
        eval: Files or folders of held-out text to measure the cost on. A string is a path.
        weights: A safetensors file, model folder or hub ID to copy, with only the rows that stay.
        tensor: The name of the embedding matrix, if it is unusual.
        lossy: Write it even if the format of `output` changes IDs.
        model: Use this model's tokenizer, if `tokenizer` is None.
        threads: How many encode the corpus. The default is one for each core.
        observer: Hears of progress, notices and warnings.
        **options: The keywords of `load`, and those that say how `corpus` and `eval` are read,
            but for `raw` and `no_ignore`.

    Returns:
        The new tokenizer, the old ID of each of its tokens, and what the texts cost before and now.

    Raises:
        TokcliError: The corpus is empty, `vocab` is less than what must stay, the format would
            change a cut, or the weights do not fit the tokenizer. Nothing is then written.

    >>> import tokcli
    >>> result = tokcli.trim("gpt2", "small/", corpus="sample_corpora/prose.txt", vocab=1000)
    >>> len(result.tokenizer), result.id_map[-1]
    (1000, 50256)
    """
    check_keywords("trim", options, KEYWORDS - {"raw", "no_ignore"})
    size = check_size("vocab", vocab, 1)
    check_range("threads", threads, 1)
    inputs, output = corpus_inputs(corpus, texts, options).as_data_set(), os.fspath(output)
    if not (inputs.names_files or texts is not None):
        example = Option("corpus", "corpus.txt")
        raise OptionError("Give the text that the tokenizer is for, as in {}.", example)
    if tensor and weights is None:
        raise OptionError("{} needs {}.", Option("tensor"), Option("weights"))
    eval_paths = corpus_inputs(eval, None, {}).paths
    reads = [*inputs.paths, *eval_paths]
    check_output("output", output, reads, inputs, makes_folders=True)
    if weights is not None:
        check_folder(output)
        output = output.rstrip("/") + "/"
    map_path = _id_map_path(output)
    check_output("output", map_path, reads, inputs, makes_folders=True)

    choice = tokenizer_choice(tokenizer, options, model)
    old_weights = None
    if weights is not None:
        old_weights = open_weights(os.fspath(weights), tensor, choice.offline, observer)
        if choice.ref is None and choice.model is None:
            choice = choice.replace(ref=old_weights.home)
    old = choice.load(observer)
    check_not_tokenizer(old.name, [output])
    if old.model == "word":
        raise TokcliError(
            f"{old.name} is word-level, so nothing could stand in for a word that is dropped.\n"
            "Train a new one on the corpus instead."
        )
    old, source = with_its_settings(old, output, observer)
    if old_weights is not None:
        old_weights.check_fit(old, choice.offline)
        old_weights.check_resizable()
        old_weights.check_renumberable()
        old = old_weights.with_own_template(old)
    configured = _configured_ids(old, source, old_weights)
    tokenless = sorted(id for id in configured if id not in old.vocabulary)

    def documents(chosen: InputOptions) -> Documents:
        return Documents(chosen, threads=threads, observer=observer)

    text = documents(inputs)
    held_out = documents(inputs.held_out(eval_paths).replace(items=None)) if eval_paths else None
    with Corpus(text, old) as twice:
        counts = count_ids(twice.first(), old, text.threads)
        plan = make_plan(old, counts, configured - {*tokenless}, size, drop_characters, observer)
        trimmed = renumbered(old.spec, {id: new for new, id in enumerate(plan.ids)})
        in_memory = Tokenizer.from_spec(trimmed, f"{old.name}, once trimmed,")
        better = Message("name another format for {}", Option("output"))
        conversion = convert_exactly(in_memory, output, lossy, observer, better)
        new = conversion.converted
        costs = [measure("corpus", twice.again(), old, new, plan.ids, text.threads)]
    if len(plan.ids) >= plan.needed and not costs[0].same_cuts and not lossy:
        raise OptionError(
            "The trimmed tokenizer cuts the corpus differently, though it has all its tokens.\n"
            "Nothing was written; {}, or add {}.",
            better,
            Option("lossy", True),
        )
    if held_out is not None:
        blocks = text_blocks(held_out, old, "Evaluating")
        costs.append(measure("held-out text", blocks, old, new, plan.ids, text.threads))
        if not costs[-1].tokens_before:
            raise OptionError("{} holds no text.", Option("eval"))

    # A row that the configuration names stays even if it has no token, after those that have one.
    id_map = (*plan.ids, *tokenless)
    source = replace(source, new_ids={id: new for new, id in enumerate(id_map)})
    if not is_folder(output):
        conversion = replace(conversion, files={**conversion.files, map_path: dump_id_map(id_map)})
    resized = None
    if old_weights is None:
        conversion.write(observer, source)
    else:
        resized = write_model(output, conversion.spec, source, old_weights, id_map, observer)
    return TrimResult(
        source=old,
        tokenizer=new,
        paths=conversion.paths,
        id_map=id_map,
        id_map_path=map_path,
        requested=size,
        needed=plan.needed,
        kept=plan.kept,
        dropped_characters=plan.dropped_characters,
        costs=tuple(costs),
        weights=resized,
        skipped_files=text.skipped_files,
    )


def _id_map_path(output: str) -> str:
    if is_folder(output):
        return os.path.join(output, ID_MAP)
    return f"{os.path.splitext(output)[0]}.{ID_MAP}"


def _configured_ids(old: Tokenizer, source: Source, weights: ModelWeights | None) -> set[int]:
    names = (MODEL_CONFIG, GENERATION_CONFIG)
    if weights is not None:
        configs = [weights.read_config(name) or source.json(name) for name in names]
        prompts = prompt_ids(old, weights.config, weights.read_config(SENTENCE_CONFIG))
        return configured_ids(configs, weights.embeddings.shape[0]) | prompts
    configs = [source.json(name) for name in names]
    return {id for id in configured_ids(configs, None) if id in old.vocabulary}
