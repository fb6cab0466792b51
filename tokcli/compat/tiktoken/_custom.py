"""Compiles the arguments of `Encoding`, or finds their image in the cache."""

from __future__ import annotations

from array import array

from tokcli import TokcliError
from tokcli.compat.tiktoken._bpe import CoreBpe, IncompleteBpe
from tokcli.engine.loading.image_cache import engine_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokcli.engine.spec import Spec

_BYTES = [bytes([byte]) for byte in range(256)]


def compile_bpe(pattern: str, ranks: dict[bytes, int], special: dict[str, int]) -> CoreBpe:
    """What tokcli cannot run exactly is a ValueError, as a bad pattern is in tiktoken."""
    ranks, special = dict(ranks), dict(special)  # later changes by the caller have no effect
    # These calls also refuse keys and IDs of the wrong type, with tiktoken's errors.
    identity = [
        b"tiktoken.Encoding",
        str.encode(pattern),
        *_flattened(list(ranks), list(ranks.values())),
        *_flattened(list(map(str.encode, special)), list(special.values())),
    ]
    missing = [byte for byte in _BYTES if byte not in ranks]
    try:
        engine = engine_for(identity, lambda: _spec(pattern, ranks, special, missing))
    except TokcliError as error:
        raise ValueError(f"Cannot make this encoding: {error}") from None
    bpe = (IncompleteBpe if missing else CoreBpe)(engine, special, lambda: pattern)
    bpe.ranks = ranks
    return bpe


def _flattened(tokens: list[bytes], ids: list[int]) -> list[bytes]:
    lengths = list(map(len, tokens))
    return [b"".join(tokens), array("I", lengths).tobytes(), array("I", ids).tobytes()]


def _spec(
    pattern: str, ranks: dict[bytes, int], special: dict[str, int], missing: list[bytes]
) -> Spec:
    from tokcli.engine.formats.limits import MAX_TOKENS, check_id
    from tokcli.engine.formats.tiktoken.reader import rank_split
    from tokcli.engine.spec import AddedToken, RankBpe, Spec
    from tokcli.engine.spec.patterns import pattern_name

    by_rank = {int(rank): token for token, rank in ranks.items()}
    if len(by_rank) < len(ranks):
        raise TokcliError("two tokens have the same rank.")
    split = rank_split(pattern)
    if b"" in ranks and pattern_name(split.pattern) is None:
        raise TokcliError("tiktoken gives the empty token for an empty match. Remove that token.")
    size = check_id(max(by_rank), "a rank") + 1
    # The image holds special tokens only to decode them, so it can do without any that do not fit.
    added = {
        int(id): AddedToken(int(id), text, typeable=False)
        for text, id in special.items()
        if id < MAX_TOKENS and id not in by_rank and not missing
    }
    return Spec(
        added=tuple(added[id] for id in sorted(added)),
        pre_tokenizers=(split,),
        model=RankBpe((*map(by_rank.get, range(size)), *missing)),
    )
