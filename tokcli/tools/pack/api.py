"""`tokcli.pack`."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from operator import index
from typing import Any, Unpack

from tokcli.engine.distributed.units import UNIT_SIZE
from tokcli.engine.documents.skipped import SkippedFiles
from tokcli.engine.documents.urls import check_not_url
from tokcli.engine.errors import Option, OptionError, check_range
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.runtime.allowed import check_allowed
from tokcli.engine.runtime.readings import Readings
from tokcli.tools.common.amounts import parse_amount, parse_part
from tokcli.tools.common.arguments import KEYWORDS, check_keywords, corpus_inputs, tokenizer_choice
from tokcli.tools.common.choice import TokenizerChoice
from tokcli.tools.common.keywords import Keywords, Path, PathsLike, TokenizerLike
from tokcli.tools.common.mix import MixLike
from tokcli.tools.pack import verification
from tokcli.tools.pack.advice import notices_before
from tokcli.tools.pack.arguments import check_chat, choose_format, merge_options
from tokcli.tools.pack.job import Job
from tokcli.tools.pack.manifest import NANOGPT_NAME, Overlong, ShardFormat, read_manifest
from tokcli.tools.pack.options import SHARD_SIZE, choose_options
from tokcli.tools.pack.packer import Packer
from tokcli.tools.pack.result import PackResult


def pack(
    paths: PathsLike | None = None,
    tokenizer: TokenizerLike | None = None,
    *,
    output: Path | None = None,
    texts: Iterable[str] | None = None,
    format: ShardFormat | None = None,
    shard_size: int | str | None = None,
    val_fraction: float = 0.0,
    seed: int = 0,
    shuffle: bool = False,
    shuffle_seed: int | None = None,
    mix: MixLike | None = None,
    max_tokens: int | str | None = None,
    seq_len: int | str | None = None,
    chat: bool = False,
    overlong: Overlong = "error",
    template: Path | None = None,
    tools: Sequence[Any] | Path | None = None,
    set: Mapping[str, Any] | None = None,
    force: bool = False,
    verify: Path | None = None,
    eos: bool = True,
    bos: bool = False,
    eos_id: int | None = None,
    bos_id: int | None = None,
    allow_special: bool | Collection[str] = False,
    part: str | tuple[int, int] | None = None,
    ray: str | None = None,
    unit_size: int | str | None = None,
    model: str | None = None,
    threads: int | None = None,
    observer: Observer = SILENT,
    **options: Unpack[Keywords],
) -> PackResult:
    """Turn a data set into training shards, with a manifest. If stopped, the same call resumes.

    Args:
        paths: Files and folders. JSON Lines and Parquet files are read by their field "text".
        tokenizer: A `Tokenizer`, or anything that `load` takes.
        output: What the files' names start with, such as "shards/web". Its folder is created.
            For "nanogpt" it is the folder itself.
        texts: Documents, which are read lazily and once, after `paths`. Like a pipe, they cannot
            be resumed or given to `part` or `ray`, and packing to `output` again needs `force`.
        format: "bin", "npy", "llmc", "megatron", "nanogpt" or "parquet". The default is "bin", or
            "parquet" with `chat` or `seq_len`.
        shard_size: The tokens in a shard. The default is "100M".
        val_fraction: Each document's chance to go to the validation split.
        seed: Draws another validation split.
        shuffle: Write the documents of all the input in a random order.
        shuffle_seed: Draws another order. The default is 0.
        mix: Each source's weight, by its path. It sets the source's share of the training tokens,
            for which it may be repeated. A source in `paths` alone weighs 1.
        max_tokens: The most tokens for training. With `mix`, the default is what the sources hold.
        seq_len: Write rows of at most this many tokens. Conversations are packed whole, by best
            fit, and plain documents run on from row to row.
        chat: The records are conversations. Only their replies carry loss.
        overlong: What is done with a conversation over `seq_len`: "error", "drop" or "truncate".
        template: With `chat`: a Jinja file, or the name of a template.
        tools: With `chat`: the tools of conversations that have none, or a JSON file of them.
        set: With `chat`: variables of the template.
        force: Replace the shards of another job.
        verify: A manifest. Pack nothing, but check its shards, and its `tokenizer` if one is given.
        eos: End each document with the tokenizer's EOS.
        bos: Start each document with the tokenizer's BOS.
        eos_id: Use this ID as EOS.
        bos_id: Use this ID as BOS.
        allow_special: Read text such as "<|endoftext|>" as that special token: all of them if
            True, or only those in a set of texts.
        part: Do one part of the job, such as "3/64" or (3, 64). Parts count from 0.
        ray: The address of a Ray cluster, "local" or "auto". If this process has a Ray session
            already, give "auto": the job runs in that session, and leaves it open.
        unit_size: The bytes of input in a work unit. The default is "1G".
        model: Use this model's tokenizer.
        threads: The default is one for each core, or one for each task on Ray.
        observer: Receives progress, notices and warnings.
        options: How input is read, such as `field` or `lines`, and the keywords of `load`.

    Returns:
        The manifest's path, the shards, and what this call did.

    Raises:
        TokcliError: An option or a document is bad, `output` holds another job's shards, or the
            shards fail `verify`. Finished work units are kept.
        OSError: A shard cannot be written, as on a full disk, or the manifest cannot be read.

    >>> import tokcli
    >>> result = tokcli.pack("sample_corpora/prose.txt", "gpt2", output="shards/prose")
    >>> result.manifest, result.documents
    ('shards/prose.manifest.json', 1)
    >>> tokcli.pack(verify=result.manifest).tokens == result.tokens
    True
    >>> talk = '{"prompt": "What is 2 + 2?", "completion": "4"}'
    >>> result = tokcli.pack(texts=[talk] * 9, tokenizer="smollm2", output="sft/sums", chat=True)
    >>> result.shards[0].path, result.rows, result.first_row[1]
    ('sums_train_000000_00000.parquet', 9, ('4<|im_end|>\\n', True))
    """
    started = time.perf_counter()
    check_keywords("pack", options, KEYWORDS - {"no_ignore"})
    inputs = corpus_inputs(paths, texts, options).as_data_set()
    choice = tokenizer_choice(tokenizer, options, model)
    if verify is not None:
        if output or inputs.names_files or inputs.text is not None or texts is not None:
            raise OptionError(
                "{} checks one manifest, and packs nothing. Give it alone.", Option("verify")
            )
        return _verify(os.fspath(verify), choice, observer)

    format = choose_format(format, chat=chat, seq_len=seq_len, shard_size=shard_size)
    inputs, merged = merge_options(inputs, shuffle, shuffle_seed, mix, max_tokens, seq_len)
    check_chat(
        inputs,
        chat,
        overlong,
        seq_len,
        adds_ends=bool(bos or not eos) or (bos_id, eos_id) != (None, None),
    )
    templating = None
    if chat or set or (template, tools) != (None, None):
        from tokcli.tools.chat.templating import choose_templating  # slow to import

        templating = choose_templating(chat, template=template, tools=tools, set=set)
    check_range("threads", threads, 1)
    if eos_id is not None and not eos:
        raise OptionError(
            "{} and {} disagree. Give one of them.", Option("eos_id"), Option("eos", False)
        )
    bos_choice, eos_choice = _switch_or_id("bos", bos, bos_id), _switch_or_id("eos", eos, eos_id)
    prefix, chosen_part = _prefix(output, format), parse_part(part)
    loaded = choice.load(observer, allow_builtin=False)
    allowed = check_allowed(loaded, allow_special)
    if templating is not None:
        from tokcli.tools.chat.examples import ExampleEncoder  # slow to import

        templating = replace(templating, allow_special=allowed)
        encoder = ExampleEncoder(loaded, templating, inputs, threads=1, observer=SILENT)
        merged |= {"chat": True, "overlong": overlong, "template": encoder.template_digest}
        eos_choice = False
    job_options = choose_options(
        loaded,
        inputs,
        format,
        bos=bos_choice,
        eos=eos_choice,
        allow_special=allowed,
        shard_size=parse_amount("shard_size", shard_size, SHARD_SIZE),
        unit_size=parse_amount("unit_size", unit_size, UNIT_SIZE),
        val_fraction=float(val_fraction),
        seed=index(seed),
        **merged,
    )
    packer = Packer(loaded, inputs, job_options, prefix, threads, templating)
    job = Job(packer, force=force, observer=observer)
    for notice in notices_before(loaded, job_options, chose_eos=eos_id is not None):
        observer.notice(notice)
    return replace(job.run(chosen_part, ray), seconds=time.perf_counter() - started)


def _verify(path: str, choice: TokenizerChoice, observer: Observer) -> PackResult:
    fingerprint = choice.expect
    if choice.name or choice.model:
        readings = Readings.load(lambda: choice.load(observer), observer)
        fingerprint = (
            readings.bearing(read_manifest(path).fingerprint, path) or readings
        ).fingerprint
    manifest = verification.verify(path, fingerprint, observer)
    return PackResult(
        manifest=path,
        tokenizer=manifest.tokenizer,
        fingerprint=manifest.fingerprint,
        options=manifest.options,
        shards=tuple(manifest.shards),
        skipped=manifest.skipped,
        skipped_files=tuple(
            SkippedFiles(reason=reason, **vars(count))
            for reason, count in (manifest.skipped_files or {}).items()
        ),
        sources=tuple(manifest.sources or ()),
        conversations=manifest.conversations,
        verified=True,
    )


def _switch_or_id(role: str, switch: bool, id: int | None) -> bool | int:
    if not isinstance(switch, bool):
        raise OptionError(
            "{} is True or False. Give an ID as {}.", Option(role), Option(f"{role}_id")
        )
    return switch if id is None else index(id)


def _prefix(output: Path | None, format: ShardFormat) -> str:
    if output is None:
        raise OptionError(
            "pack writes files. Say how their names start, as in {}.",
            Option("output", "shards/web"),
        )
    prefix = os.fspath(output)
    check_not_url("output", prefix)
    if format == "nanogpt" and prefix:
        if os.path.isfile(prefix):
            raise OptionError(
                "{} is a file, and {} needs a folder.", prefix, Option("format", format)
            )
        return os.path.join(prefix, NANOGPT_NAME)
    if os.path.basename(prefix) in ("", os.curdir, os.pardir):
        raise OptionError(
            "{} is the start of the files' names, not a folder. Try {}.",
            Option("output"),
            Option("output", os.path.join(prefix, "data")),
        )
    return prefix
