"""Writes a tiktoken rank file, and the companion that holds what such a file cannot."""

from __future__ import annotations

import hashlib
import json
from binascii import b2a_base64

from tokcli.engine.formats.tiktoken.reader import COMPANION_FORMAT, COMPANION_VERSION
from tokcli.engine.spec import RankBpe, Spec, Split


def dump_rank_file(spec: Spec, name: str) -> tuple[bytes, bytes]:
    """The rank file and its companion, which names its parts as `tiktoken.Encoding` does."""
    match spec:
        case Spec(model=RankBpe(tokens), normalizers=(), pre_tokenizers=(Split(pattern),)):
            pass
        case _:
            raise ValueError("only rank BPE with one pattern makes a rank file")
    ranks = b"".join(
        b"%b %d\n" % (b2a_base64(token, newline=False), id)
        for id, token in enumerate(tokens)
        if token
    )
    companion = {
        "format": COMPANION_FORMAT,
        "version": COMPANION_VERSION,
        "name": name,
        "pat_str": pattern.text,
        "special_tokens": {token.text: token.id for token in spec.added},
        "roles": dict(spec.roles),
        "prefix": spec.post.prefix,
        "suffix": spec.post.suffix,
        "sha256": hashlib.sha256(ranks).hexdigest(),
    }
    return ranks, (json.dumps(companion, indent=2) + "\n").encode()
