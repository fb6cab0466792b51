"""From IDs to text."""

from __future__ import annotations

import codecs
import os

from tokcli.engine.documents.sources import (
    KEYBOARD_NOTICE,
    STDIN,
    named_source,
    text_source,
    total_size,
)
from tokcli.engine.errors import TokcliError
from tokcli.engine.ids.decode import decode_source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from tokcli.cli.settings import Output, TokenizerChoice
    from tokcli.engine.documents.options import InputOptions
    from tokcli.engine.documents.sources import Source

_PACKED = (".manifest.json", ".bin", ".npy")  # names that `pack` may have given


def decode(
    inputs: InputOptions,
    choice: TokenizerChoice,
    output: Output,
    *,
    lines: bool = False,
    skip_special: bool = False,
) -> None:
    sources = _sources(inputs, output.format)
    observer = output.observer
    tokenizer = choice.load(observer)
    if sources[0].name == STDIN and os.isatty(0):
        observer.notice(KEYBOARD_NOTICE)
    ending = b"\n" if lines else b""

    def read(source: Source) -> Iterator[bytes]:
        if source.name.endswith(_PACKED) and output.format in ("ids", "json"):
            from tokcli.tools.pack.reader import decode_packed, is_packed

            if is_packed(source.name):
                return decode_packed(
                    tokenizer,
                    source.name,
                    ending=ending,
                    skip_special=skip_special,
                    observer=observer,
                )
        return decode_source(
            tokenizer,
            source,
            output.format,
            charset=inputs.charset,
            ending=ending,
            skip_special=skip_special,
            observer=observer,
        )

    texts = (text for source in sources for text in read(source))
    with output.open() as file:
        # In `encode | decode`, the bar is left to the command that knows the size.
        if size := total_size(sources):
            observer.begin("Decoding", size, "B")
        for text in _shown(texts) if output.is_terminal else texts:
            file.write(text)
            file.flush()
        observer.end()


def _sources(inputs: InputOptions, format: str) -> list[Source]:
    """Arguments are files if one of them exists or none looks like IDs."""
    arguments, text = inputs.paths, inputs.text
    for argument in arguments:
        if argument.startswith("-") and argument.lstrip("-")[:1].isalpha():
            raise TokcliError(f"No such option: {argument}\nSee tokcli decode --help.")
    if not any(map(os.path.exists, arguments)) and any(map(_looks_like_ids, arguments)):
        text = " ".join(arguments)
    if text is None:
        return [named_source(path) for path in arguments or ["-"]]
    if format not in ("ids", "json"):
        raise TokcliError(f"--format {format} is for files. Drop it to decode IDs as arguments.")
    return [text_source(text, "<arguments>")]


def _looks_like_ids(argument: str) -> bool:
    opens_list = argument.startswith(("[", "(", "{", "tensor(", "array("))
    return opens_list or (argument != "-" and not argument.strip("0123456789-,[]() \t\r\n"))


def _shown(texts: Iterable[bytes]) -> Iterator[bytes]:
    """A terminal gets control codes and stray bytes spelt out. Files and pipes get them exactly."""
    from tokcli.render.common.escapes import visible

    for text in codecs.iterdecode(texts, "utf-8", "backslashreplace"):
        yield visible(text.replace("\r\n", "\n"), keep="\n\t").encode()
