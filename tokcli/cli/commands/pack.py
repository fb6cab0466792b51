"""`tokcli pack`."""

from tokcli.cli.chat_options import ChatFlags, chat_flag
from tokcli.cli.flags import Annotated, Literal, command, panel
from tokcli.cli.options import (
    PART_FLAG,
    RAY_FLAG,
    UNIT_SIZE_FLAG,
    Inputs,
    OneTokenizer,
    Specials,
    special_flag,
)
from tokcli.cli.output import Output, output_flag
from tokcli.render.pack.summary import summary
from tokcli.tools.pack import api

shard_flag = panel("Shards")
order_flag = panel("Order and mix")

_FORMATS = (
    "Write shards as bin, npy, llmc, megatron, nanogpt or parquet. "
    "Default: bin, or parquet with --chat or --seq-len."
)


@command(
    without=("add_special", "no_ignore", "path", "add_generation_prompt"),
    common="--tokenizer --output --format --field --val-fraction --shuffle --chat --json",
)
def pack(
    prefix: Annotated[
        str | None,
        shard_flag(
            "--output -o",
            "The start of the shards' names, such as shards/web. For nanogpt, a folder.",
            "PREFIX",
        ),
    ] = None,
    shard_format: Annotated[
        Literal["bin", "npy", "llmc", "megatron", "nanogpt", "parquet", "json"] | None,
        shard_flag("--format -f", _FORMATS, "NAME"),
    ] = None,
    shard_size: Annotated[
        str | None,
        shard_flag("--shard-size", "The number of tokens in a shard. Default: 100M.", "N"),
    ] = None,
    seq_len: Annotated[
        str | None, shard_flag("--seq-len", "Write Parquet rows of at most N tokens.", "N")
    ] = None,
    val_fraction: Annotated[
        float,
        shard_flag(
            "--val-fraction",
            "Set aside this share of the documents for validation, such as 0.001.",
            "SHARE",
        ),
    ] = 0.0,
    seed: Annotated[
        int,
        shard_flag("--seed", "The seed that chooses the validation documents. Default: 0.", "N"),
    ] = 0,
    force: Annotated[bool, shard_flag("--force", "Replace the shards of another job.")] = False,
    verify: Annotated[
        str | None,
        shard_flag(
            "--verify",
            "Only check the shards that this manifest lists, and exit 1 if one is wrong.",
            "MANIFEST",
        ),
    ] = None,
    shuffle: Annotated[bool, order_flag("--shuffle", "Shuffle all the documents.")] = False,
    shuffle_seed: Annotated[
        int | None, order_flag("--shuffle-seed", "The seed of --shuffle. Default: 0.", "N")
    ] = None,
    mix: Annotated[
        list[str] | None,
        order_flag(
            "--mix",
            "Read this source, and weight its share of the tokens. Repeatable.",
            "PATH=WEIGHT",
        ),
    ] = None,
    max_tokens: Annotated[
        str | None,
        order_flag("--max-tokens", "Write at most N tokens for training, such as 10G.", "N"),
    ] = None,
    chat: Annotated[
        bool,
        chat_flag("--chat", "Read the records as conversations, with loss only on the replies."),
    ] = False,
    overlong: Annotated[
        Literal["error", "drop", "truncate"],
        chat_flag(
            "--overlong",
            "If a conversation is longer than --seq-len: error (default), drop or truncate.",
            "WHAT",
        ),
    ] = "error",
    eos: Annotated[
        bool, special_flag("--eos/--no-eos", "End each document with EOS. Default: on.")
    ] = True,
    bos: Annotated[bool, special_flag("--bos", "Start each document with BOS.")] = False,
    eos_id: Annotated[int | None, special_flag("--eos-id", "Use this ID as EOS.", "ID")] = None,
    bos_id: Annotated[int | None, special_flag("--bos-id", "Use this ID as BOS.", "ID")] = None,
    part: Annotated[str | None, PART_FLAG] = None,
    ray: Annotated[str | None, RAY_FLAG] = None,
    unit_size: Annotated[str | None, UNIT_SIZE_FLAG] = None,
    *,
    inputs: Inputs,
    tokenizer: OneTokenizer,
    specials: Specials,
    templating: ChatFlags,
    output: Output,
    as_json: Annotated[bool, output_flag("--json", "Print the summary as JSON.")] = False,
) -> None:
    """Turn a data set into training shards. If it is stopped, the same command resumes.

    $ tokcli pack data/ -t gpt2 -o shards/web --shuffle --val-fraction 0.001
    $ tokcli pack web/ --mix code/=0.5 --max-tokens 10G --shuffle -o shards/mix
    $ tokcli pack talks.jsonl --chat -t smollm2 --seq-len 2048 -o sft/talks
    $ tokcli pack dump.jsonl.zst --field doc.body --format megatron -o shards/dump
    $ tokcli pack data/ -o shards/web --part 3/64  # or --ray HOST:6379
    $ tokcli pack --verify shards/web.manifest.json
    """
    result = api.pack(
        inputs,
        tokenizer,
        output=prefix,
        format=None if shard_format == "json" else shard_format,
        shard_size=shard_size,
        val_fraction=val_fraction,
        seed=seed,
        shuffle=shuffle,
        shuffle_seed=shuffle_seed,
        mix=mix,
        max_tokens=max_tokens,
        seq_len=seq_len,
        chat=chat,
        overlong=overlong,
        template=templating.template,
        tools=templating.tools,
        set=templating.variables(),
        force=force,
        verify=verify,
        eos=eos,
        bos=bos,
        eos_id=eos_id,
        bos_id=bos_id,
        allow_special=specials.allow_special,
        part=part,
        ray=ray,
        unit_size=unit_size,
        threads=output.threads,
        observer=output.observer,
    )
    # Here --format is the shards', so --json can go with it. `--format json` means --json.
    if as_json or shard_format == "json":
        output.write_json(result.to_dict())
        return
    output.write(summary(result, output.is_colored))
    if result.conversations:
        from tokcli.render.pack.conversations import conversations_view  # it imports rich

        output.show(conversations_view(result))
