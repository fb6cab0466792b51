"""`tokcli encode`."""

from tokcli.cli.flags import Annotated, Literal, command, panel
from tokcli.cli.options import Inputs, OneTokenizer, Specials
from tokcli.cli.output import Output, output_flag
from tokcli.engine.errors import TokcliError
from tokcli.engine.ids.writers import BINARY_FORMATS, FORMATS
from tokcli.tools.encode import api

length_flag = panel("Length")
sampling_flag = panel("Sampling")


@command(
    formats=FORMATS,
    common="--tokenizer --text --output --format --json --lines --field --add-special",
    reworded=[
        output_flag(
            "--format", "Write ids (default), tokens, pieces, json, or binary u16, u32 or npy."
        )
    ],
)
def encode(
    inputs: Inputs,
    tokenizer: OneTokenizer,
    specials: Specials,
    output: Output,
    offsets: Annotated[
        Literal["chars", "bytes"] | None,
        output_flag(
            "--offsets", "Write JSON with each token's start and end, in chars or bytes.", "UNIT"
        ),
    ] = None,
    max_length: Annotated[
        int | None, length_flag("--max-length", "Truncate each document to N tokens.", "N", min=1)
    ] = None,
    truncate_side: Annotated[
        Literal["left", "right"] | None,
        length_flag("--truncate-side", "Truncate on the left or right. Default: right.", "SIDE"),
    ] = None,
    pad: Annotated[bool, length_flag("--pad", "Pad each document to --max-length.")] = False,
    pad_id: Annotated[
        int | None,
        length_flag("--pad-id", "Pad with this ID, in place of the PAD token.", "ID", min=0),
    ] = None,
    pad_side: Annotated[
        Literal["left", "right"] | None,
        length_flag("--pad-side", "Pad on the left or right. Default: right.", "SIDE"),
    ] = None,
    sample: Annotated[bool, sampling_flag("--sample", "Choose a segmentation at random.")] = False,
    seed: Annotated[
        int | None, sampling_flag("--seed", "Make --sample repeatable with this seed.", "N")
    ] = None,
    dropout: Annotated[
        float | None,
        sampling_flag(
            "--dropout", "With --sample and BPE, the chance to skip a merge. Default: 0.1.", "P"
        ),
    ] = None,
    alpha: Annotated[
        float | None,
        sampling_flag(
            "--alpha",
            "With --sample and Unigram, a lower value gives more variety. Default: 0.1.",
            "A",
        ),
    ] = None,
) -> None:
    """Turn text into token IDs, one line for each document.

    $ tokcli encode -t gpt2 --text "The quick brown fox"
    $ tokcli encode notes.txt --format tokens
    $ tokcli encode data.jsonl.gz --field text --format npy -o ids.npy
    $ tokcli encode -t bert --lines --add-special --max-length 128 --pad --json
    """
    if offsets and output.format != "json":
        if output.format_given:
            raise TokcliError(f"--offsets needs --format json, not {output.format}.")
        output.format = "json"
    if output.format == "npy" and output.path is None:
        raise TokcliError("--format npy needs a file. Add -o FILE.npy.")
    if output.format in BINARY_FORMATS and output.is_terminal:
        raise TokcliError(f"--format {output.format} is binary. Add -o FILE, or pipe it.")
    api.encode(
        inputs,
        tokenizer,
        output.open,
        format=output.format,
        add_special=specials.add_special,
        allow_special=specials.allow_special,
        offsets=offsets,
        max_length=max_length,
        pad=pad,
        pad_id=pad_id,
        truncate_side=truncate_side,
        pad_side=pad_side,
        sample=sample,
        seed=seed,
        dropout=dropout,
        alpha=alpha,
        threads=output.threads,
        observer=output.observer,
    )
