"""Reads tiktoken's rank files: on each line a token in base64, and its ID.

Such a file holds no split pattern and no special tokens. The well-known ones are recognised by
their hash, Kimi's also by its folder's config, and those that tokcli writes have a companion file.
For any other, the user must say how to split.
"""

from __future__ import annotations

import hashlib
from binascii import a2b_base64
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable

from tokcli import _native
from tokcli.engine.errors import Message, Option, OptionError
from tokcli.engine.formats.json_fields import Fields, check_strings, parse_json, short_repr
from tokcli.engine.formats.limits import MAX_TOKENS, Malformed, check_id, check_lines
from tokcli.engine.formats.tiktoken import folder
from tokcli.engine.formats.tiktoken.known import (
    KIMI_SHA256,
    KnownEncoding,
    encoding_name,
    kimi_encoding,
    make_encoding,
)
from tokcli.engine.spec import ROLES, AddedToken, Pattern, PostProcessor, RankBpe, Spec, Split
from tokcli.engine.spec.patterns import PATTERNS
from tokcli.engine.util.format_header import NewerFormat, check_version

COMPANION_FORMAT = "tokcli-ranks"
COMPANION_VERSION = 1
WHOLE_TEXT = r"[\s\S]+"


def rank_split(pattern: str) -> Split:
    return Split(Pattern(pattern, "tiktoken"), "removed", invert=True)


def chosen_pattern(split: str | None, pattern: str | None) -> str | None:
    """The pattern that `split` names, or `pattern` itself."""
    if split is None:
        return pattern
    if pattern is not None:
        raise OptionError(
            "{} and {} both say how to split. Give one of them.", Option("split"), Option("pattern")
        )
    if split == "none":
        return WHOLE_TEXT
    if split not in PATTERNS:
        raise OptionError(
            "{} is no pattern to load a tokenizer with. Choose from {} and none, or give {}.",
            Option("split", split),
            ", ".join(PATTERNS),
            Option("pattern"),
        )
    return PATTERNS[split]


def read_rank_file(
    data: bytes,
    pattern: str | None = None,
    name: str | None = None,
    companion: tuple[str, bytes] | None = None,
    settings: tuple[Fields, Fields] | None = None,
) -> Spec:
    """Reads a rank file.

    Args:
        name: Chooses among the encodings that share a file, such as p50k_base and p50k_edit.
        companion: The name and content of the JSON file that tokcli writes beside the ranks.
        settings: The tokenizer_config.json and added_tokens.json of its folder.
    """
    tokens, sha256 = _read_tokens(data)
    if companion is not None:
        try:
            return _with_companion(tokens, sha256, parse_json(companion[1]), pattern)
        except (Malformed, NewerFormat) as error:
            raise Malformed(Message("in {}, {}", companion[0], error)) from None
    named = folder.named_tokens(*settings) if settings else {}
    if known := encoding_name(sha256):
        encoding = make_encoding(name or known)
        if pattern is not None:
            encoding = encoding._replace(pattern=pattern)
    elif pattern is not None:
        encoding = KnownEncoding(pattern, special={}, roles={})
    elif sha256 == KIMI_SHA256 or (settings and folder.is_kimi(settings[0])):
        encoding = kimi_encoding(len(tokens), named)
    else:
        raise Malformed(
            Message(
                "this rank file of {} tokens is cut, or none that tokcli knows, and it "
                "holds no split pattern. Give {} or {}.",
                f"{len(tokens):,}",
                Option("split", metavar="|".join(PATTERNS)),
                Option("pattern", metavar="REGEX"),
            )
        )

    special = folder.without_renamed(encoding.special, named)
    normalized = bool(encoding.normalizers)  # Qwen normalizes before it looks for them
    added = [AddedToken(id, text, normalized=normalized) for text, id in special.items()]
    ids = {**special, **named}
    roles = {role: ids[text] for role, text in encoding.roles.items() if text in ids}
    prefix = (roles.get("bos", min(encoding.special.values())),) if encoding.adds_bos else ()
    return Spec(
        added=tuple(sorted(added, key=lambda token: token.id)),
        normalizers=encoding.normalizers,
        pre_tokenizers=(rank_split(encoding.pattern),),
        model=RankBpe(tokens),
        post=PostProcessor(prefix),
        roles=roles,
        format="tiktoken rank file",
    )


def _with_companion(
    tokens: tuple[bytes | None, ...], sha256: str, file: Fields, pattern: str | None
) -> Spec:
    file.choice("format", [COMPANION_FORMAT], COMPANION_FORMAT)
    check_version(file.count("version", minimum=1), COMPANION_VERSION, "the format is of")
    if file.get("sha256", str, sha256) != sha256:
        raise Malformed(
            "sha256 is that of other ranks. The file is cut or changed: convert it again."
        )
    special, stated = file.child("special_tokens"), file.child("roles", {})
    check_strings(special.values, special.where)
    added = [AddedToken(special.token_id(text), text) for text in special.values]
    for token in added:
        if not token.text or (token.id < len(tokens) and tokens[token.id]):
            raise special.wrong(token.text, "a token with an ID of its own")
    roles = {role: stated.token_id(role) for role in ROLES if role in stated}
    prefix, suffix = (
        tuple(check_id(id, key) for id in file.get(key, list, [])) for key in ("prefix", "suffix")
    )
    return Spec(
        added=tuple(sorted(added, key=lambda token: token.id)),
        pre_tokenizers=(rank_split(file.get("pat_str", str) if pattern is None else pattern),),
        model=RankBpe(tokens),
        post=PostProcessor(prefix, suffix),
        roles=roles,
        format="tiktoken rank file",
    )


def _read_tokens(data: bytes) -> tuple[tuple[bytes | None, ...], str]:
    """The token of each rank, and the hash of the file as tiktoken would lay it out."""
    if tokens := _native.parse_ranks(data, MAX_TOKENS):
        sha256 = hashlib.sha256(data).hexdigest()
        if encoding_name(sha256):  # a known file is valid
            return tokens, sha256
        if not _native.repeated_tokens(tokens):
            check_bytes(list(filter(None, tokens)))
            return tokens, sha256
    # The file has another layout, or an error, which only this slower reading can name.
    check_lines(data)
    lines = data.removeprefix(BOM_UTF8).splitlines()
    tokens = _checked_tokens(map(bytes.split, lines))
    canonical = b"".join(b" ".join(line) + b"\n" for line in map(bytes.split, lines) if line)
    return tokens, hashlib.sha256(canonical).hexdigest()


def _checked_tokens(lines: Iterable[list[bytes]]) -> tuple[bytes | None, ...]:
    tokens: dict[int, bytes] = {}
    seen: set[bytes] = set()
    for number, line in enumerate(lines, 1):
        if not line or line[0] == b"=":  # Whisper's file ends with an empty token
            continue
        try:
            in_base64, digits = line
            token, rank = a2b_base64(in_base64, strict_mode=True), int(digits)
        except ValueError:
            raise Malformed(
                f"line {number:,} is not a base64 token and its rank. The file is cut or damaged."
            ) from None
        if check_id(rank, f"the rank on line {number:,}") in tokens or token in seen:
            raise Malformed(f"line {number:,} repeats a rank or token. The file is cut or damaged.")
        tokens[rank] = token
        seen.add(token)
    if not tokens:
        raise Malformed("it holds no token.")
    check_bytes(seen)
    return tuple(map(tokens.get, range(max(tokens) + 1)))


def check_bytes(tokens: Collection[bytes]) -> None:
    """A byte may lack a token, unless it is part of one: tiktoken would still merge it."""
    singles = b"".join(token for token in tokens if len(token) == 1)
    if unranked := b"".join(tokens).translate(None, singles):
        raise Malformed(
            f"the byte {short_repr(unranked[:1])} is part of a token but has no rank. "
            "The file is damaged."
        )
