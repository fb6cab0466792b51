"""Encodes a document the way a stream does."""

from array import array


def in_parts(engine, data, allow_special, draw):
    """The IDs of a document that arrives a little at a time, and the number of cuts."""
    ids, start, end, cuts = array("I"), 0, 0, 0
    while end < len(data):
        end += draw.randint(1, 120) + (end - start) * 2
        part = data[start:end]
        if cut := len(part) if end >= len(data) else engine.last_cut(part, allow_special):
            edges = {"open_start": start > 0, "open_end": end < len(data)}
            ids.frombytes(engine.encode_block(part[:cut], allow_special=allow_special, **edges).ids)
            start, cuts = start + cut, cuts + (end < len(data))
    return ids.tolist(), cuts
