"""From documents to a file of IDs."""

from __future__ import annotations

from tokcli.engine.documents.raw_blocks import BLOCK_SIZE
from tokcli.engine.documents.reader import Documents
from tokcli.engine.errors import TokcliError
from tokcli.engine.ids.encode import encode_blocks, sampling
from tokcli.engine.ids.writers import BINARY_FORMATS, choose_writer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Literal

    from tokcli.cli.settings import Output, Specials, TokenizerChoice
    from tokcli.engine.documents.options import InputOptions
    from tokcli.engine.ids.encode import EncodedBlock
    from tokcli.engine.tokenizer import Tokenizer

MAX_PADDED_IDS = 1 << 23  # IDs in a block, even if each of its bytes is an empty line


def encode(
    inputs: InputOptions,
    choice: TokenizerChoice,
    specials: Specials,
    output: Output,
    *,
    offsets: Literal["chars", "bytes"] | None = None,
    max_length: int | None = None,
    pad: bool = False,
    pad_id: int | None = None,
    sample: tuple[int, float | None, float | None] | None = None,
) -> None:
    """`sample` is the seed, the dropout and the alpha."""
    if output.format == "npy" and output.path is None:
        raise TokcliError("--format npy needs a file. Add -o FILE.npy.")
    if output.format in BINARY_FORMATS and output.is_terminal:
        raise TokcliError(f"--format {output.format} is binary. Add -o FILE, or pipe it.")
    padded_to = max_length if pad else None
    block_size = min(BLOCK_SIZE, max(MAX_PADDED_IDS // (padded_to or 1), 1))
    observer = output.observer
    documents = Documents(inputs, threads=output.threads, observer=observer, block_size=block_size)
    tokenizer = choice.load(observer)
    writer = choose_writer(output.format, tokenizer, offsets=offsets, padded_to=padded_to)
    prefix, suffix = specials.prefix(tokenizer), specials.suffix(tokenizer)
    fitter = None
    if max_length is not None:
        from tokcli.engine.ids.padding import PadTruncate

        fitter = PadTruncate(
            max_length, prefix, suffix, _padding(tokenizer, pad_id) if pad else None
        )

    def render(encoded: EncodedBlock) -> tuple[EncodedBlock, Iterable[bytes]]:
        return encoded, () if fitter else writer.render(encoded)

    results = encode_blocks(
        tokenizer.engine,
        documents,
        render,
        allow_special=specials.allow,
        prefix=prefix,
        suffix=() if fitter else suffix,
        whole=pad and output.format == "json",
        offsets=offsets,
        sample=sample and sampling(tokenizer, *sample),
    )
    with output.open() as file:
        writer.start(file)
        for encoded, rendered in results:
            if fitter:  # how much of a document is left to keep is known only in order
                encoded = fitter.fit(encoded)
                rendered = writer.render(encoded)
            writer.write(encoded, rendered)
        writer.finish()
    if output.format in BINARY_FORMATS and documents.count > 1 and not (pad or prefix or suffix):
        observer.notice(
            f"--format {output.format} does not mark where each of the {documents.count:,} "
            "documents ends. `tokcli pack` does."
        )


def _padding(tokenizer: Tokenizer, pad_id: int | None) -> int:
    if pad_id is None:
        pad_id = tokenizer.roles.get("pad")
    if pad_id is None:
        eos = tokenizer.roles.get("eos")
        example = "" if eos is None else f", as in --pad-id {eos} for its EOS"
        raise TokcliError(f"{tokenizer.name} has no PAD token. Choose one with --pad-id{example}.")
    if pad_id > tokenizer.max_id:
        raise TokcliError(f"--pad-id {pad_id} is past the last ID, which is {tokenizer.max_id}.")
    return pad_id
