"""`tokcli encode`."""

from typing import Annotated, Literal

from tokcli.cli.jobs import encode as job
from tokcli.cli.options import command, output_flag, panel
from tokcli.cli.settings import Output, Specials, TokenizerChoice
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.errors import TokcliError
from tokcli.engine.ids.writers import FORMATS

length_flag = panel("Length")
sampling_flag = panel("Sampling")


@command(formats=FORMATS)
def encode(
    inputs: InputOptions,
    tokenizer: TokenizerChoice,
    specials: Specials,
    output: Output,
    offsets: Annotated[
        Literal["chars", "bytes"] | None,
        output_flag("--offsets", "JSON with each token's span, in chars or bytes.", "UNIT"),
    ] = None,
    max_length: Annotated[
        int | None, length_flag("--max-length", "Truncate each document to N tokens.", "N", min=1)
    ] = None,
    pad: Annotated[bool, length_flag("--pad", "Fill each document up to --max-length.")] = False,
    pad_id: Annotated[
        int | None, length_flag("--pad-id", "Pad with this ID, not the PAD token.", "ID", min=0)
    ] = None,
    sample: Annotated[bool, sampling_flag("--sample", "Draw a segmentation at random.")] = False,
    seed: Annotated[
        int | None, sampling_flag("--seed", "Make the draw of --sample repeatable.", "N")
    ] = None,
    dropout: Annotated[
        float | None,
        sampling_flag(
            "--dropout", "With --sample and BPE: the chance to skip a merge. Default: 0.1.", "P"
        ),
    ] = None,
    alpha: Annotated[
        float | None,
        sampling_flag(
            "--alpha", "With --sample and Unigram: lower is more varied. Default: 0.1.", "A"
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
    if pad_id is not None and not pad:
        raise TokcliError("--pad-id needs --pad.")
    if pad and not (max_length and max_length <= job.MAX_PADDED_IDS):
        raise TokcliError(f"--pad needs a --max-length, of at most {job.MAX_PADDED_IDS:,}.")
    if not sample and (seed, dropout, alpha) != (None, None, None):
        raise TokcliError("--seed, --dropout and --alpha need --sample.")
    if dropout is not None and not 0 <= dropout <= 1:
        raise TokcliError(f"--dropout is a chance from 0 to 1, not {dropout}.")
    if alpha is not None and not 0 <= alpha < float("inf"):
        raise TokcliError(f"--alpha is a number from 0 up, not {alpha}.")
    if sample and seed is None:
        from random import getrandbits

        seed = getrandbits(63)
    job.encode(
        inputs,
        tokenizer,
        specials,
        output,
        offsets=offsets,
        max_length=max_length,
        pad=pad,
        pad_id=pad_id,
        sample=None if seed is None else (seed, dropout, alpha),
    )
