"""Reads Mistral's Tekken files: ranks in JSON, shifted past a block of special tokens."""

from __future__ import annotations

from binascii import a2b_base64

from tokcli.engine.formats.json_fields import Fields
from tokcli.engine.formats.limits import MAX_ADDED_TOKENS, Malformed, check_count, check_size
from tokcli.engine.formats.roles import infer_roles
from tokcli.engine.formats.tiktoken.reader import check_bytes, rank_split
from tokcli.engine.spec import AddedToken, PostProcessor, RankBpe, Spec

# Files up to version 7 do not list their special tokens.
_EARLY_VERSIONS = ("v1", "v2", "v3", "v7")
_EARLY_SPECIALS = (
    "<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS] "
    "[/TOOL_RESULTS] [TOOL_CALLS] [IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] "
    "[SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]"
)


def read_tekken(file: Fields) -> Spec:
    config = file.child("config")
    reserved = config.count("default_num_special_tokens")
    size = config.count("default_vocab_size", minimum=reserved + 1)
    check_size(size)
    check_count(reserved, MAX_ADDED_TOKENS, "special tokens")

    if "special_tokens" not in file and config.get("version", str) in _EARLY_VERSIONS:
        names = _EARLY_SPECIALS.split()
    else:
        names = [entry.get("token_str", str) for entry in file.children("special_tokens")]
    names += [f"<SPECIAL_{id}>" for id in range(len(names), reserved)]
    if not len(names) == len(set(names) - {""}) == reserved:
        raise Malformed(f"special_tokens must hold at most {reserved:,} tokens, all different.")

    added = tuple(AddedToken(id, name, typeable=False) for id, name in enumerate(names))
    roles = infer_roles(added, PostProcessor(), {})
    return Spec(
        added=added,
        pre_tokenizers=(rank_split(config.get("pattern", str)),),
        model=RankBpe((None,) * reserved + _ranks(file, size - reserved)),
        post=PostProcessor((roles["bos"],) if "bos" in roles else ()),
        roles=roles,
        format="Tekken",
    )


def _ranks(file: Fields, count: int) -> tuple[bytes, ...]:
    """The first `count` tokens. The file holds more than the model uses."""
    tokens = []
    for rank, entry in enumerate(file.get("vocab", list)[:count]):
        try:
            token = a2b_base64(entry["token_bytes"], strict_mode=True)
            valid = bool(token) and entry["rank"] == rank
        except (KeyError, TypeError, ValueError):
            valid = False
        if not valid:
            raise Malformed(f"vocab[{rank}] must have rank {rank}, and token_bytes in base64.")
        tokens.append(token)
    if len(set(tokens)) < count:
        raise Malformed(f"vocab must hold {count:,} different tokens, not {len(set(tokens)):,}.")
    check_bytes(tokens)
    return tuple(tokens)
