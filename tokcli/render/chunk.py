"""A chunk as people check it: where it starts and ends, and how full it is."""

from collections.abc import Iterator

from rich.text import Text

from tokcli.engine.documents.blocks import Location
from tokcli.render.common.escapes import visible
from tokcli.render.common.layout import Drawing, Screen, heading
from tokcli.render.common.theme import SERIES_COLORS
from tokcli.render.common.wrapping import wrapped
from tokcli.tools.chunk.chunker import RawChunk


def chunk_view(place: Location, index: int, chunk: RawChunk, repeated: int, most: int) -> Drawing:
    """The first `repeated` characters, which the chunk before also holds, are pale."""

    def view(screen: Screen) -> Iterator[Text]:
        where = f"{visible(str(place))}, characters {chunk.start:,}–{chunk.end:,}"
        yield from heading(f"{chunk.tokens:,} of {most:,} tokens", screen, where)
        parts = [(chunk.text[:repeated], "muted"), (chunk.text[repeated:], "")]
        for line in wrapped(parts, screen.width - 2):
            yield Text.assemble(("│ ", f"series.{index % len(SERIES_COLORS)}"), line)

    return Drawing(view)
