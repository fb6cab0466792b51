"""Any pipeline gives the IDs and the text that `tokenizers` gives, whole or in parts."""

import json
import os
import random
from array import array

import pytest
from tokenizers import Tokenizer as Stock

from tests.oracles import pipelines
from tests.parts import in_parts
from tokcli import TokcliError, Tokenizer
from tokcli.engine import formats

SEEDS = range(int(os.environ.get("TOKCLI_TEST_PIPELINES", "200")))


def is_ambiguous(stock):
    """Whether an added token normalizes to nothing, or to the text of another."""
    added = [t.content for t in stock.get_added_tokens_decoder().values() if t.normalized]
    texts = set(map(stock.normalizer.normalize_str, added) if stock.normalizer else added)
    return len(texts - {""}) < len(added)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_pipeline(seed):
    draw = random.Random(seed)
    source = json.dumps(pipelines.document(draw))
    stock = Stock.from_str(source)
    if is_ambiguous(stock):
        with pytest.raises(TokcliError, match="normalizes to"):
            formats.read(source.encode())
        return
    ours = Tokenizer.from_spec(formats.read(source.encode()))
    special = set(ours.special_tokens.values())

    for text in [pipelines.text(draw) for _ in range(30)] + [pipelines.text(draw, 400)]:
        ids = stock.encode(text).ids
        assert ours.encode(text, add_special=True, allow_special=True) == ids, text

        spans = ours.spans(text, add_special=True, allow_special=True)
        assert [span.id for span in spans] == ids, text
        assert all(0 <= span.start <= span.end <= len(text) for span in spans), text

        assert not special & set(ours.encode(text)), text
        if ids:
            assert ours.decode(ids) == stock.decode(ids, skip_special_tokens=False), ids
        for skip_special in (False, True):
            stream, middle = (
                ours.stream_decoder(skip_special=skip_special),
                draw.randint(0, len(ids)),
            )
            parts = [stream.feed(array("I", part)) for part in (ids[:middle], ids[middle:])]
            whole = ours.decode_bytes(ids, skip_special=skip_special)
            assert b"".join(parts) + stream.finish() == whole, ids

    data = "".join(pipelines.text(draw) for _ in range(150)).encode()
    for allow_special in (False, True):
        streamed, _ = in_parts(ours.engine, data, allow_special, draw)
        assert streamed == ours.encode(data, allow_special=allow_special)
