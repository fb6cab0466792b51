"""Reads and writes rank files, through the cache that tiktoken keeps.

The cache is the folder TIKTOKEN_CACHE_DIR, or DATA_GYM_CACHE_DIR, or else `data-gym-cache` among
the temporary files. An empty name switches it off. A file's name in it is the SHA-1 of its address.
"""

from __future__ import annotations

import os

from tokcli import TokcliError
from tokcli.engine.util.filenames import RANK_FILES
from tokcli.engine.util.files import write_atomic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TIMEOUT_SECONDS = 60


def read_file(blobpath: str) -> bytes:
    """The content of a path or an address. Cloud storage needs the package `blobfile`."""
    if "://" not in blobpath:
        with open(blobpath, "rb") as file:
            return file.read()
    if not blobpath.startswith(("http://", "https://")):
        return bytes(_blobfile().read_bytes(blobpath))
    from urllib.request import urlopen

    from tokcli.engine.loading.openai import PUBLISHED

    name = blobpath.removeprefix(f"{PUBLISHED}/").removesuffix(".tiktoken")
    if name in RANK_FILES:
        return _read_published(name)
    with urlopen(blobpath, timeout=_TIMEOUT_SECONDS) as response:
        return bytes(response.read())


def check_hash(data: bytes, expected_hash: str) -> bool:
    """Whether `data` has this SHA-256."""
    from hashlib import sha256

    return sha256(data).hexdigest() == expected_hash


def read_file_cached(blobpath: str, expected_hash: str | None = None) -> bytes:
    """`read_file` through the cache. A file with another SHA-256 than expected is a ValueError.

    A local file is always read afresh, and its copy serves only once it is gone.
    """
    cached = _cache_path(blobpath)
    is_local = "://" not in blobpath and os.path.exists(blobpath)
    copy = read_file(cached) if cached and os.path.exists(cached) else None
    if copy is not None and (check_hash(copy, expected_hash) if expected_hash else not is_local):
        return copy
    data = read_file(blobpath)
    if expected_hash and not check_hash(data, expected_hash):
        raise ValueError(
            f"Hash mismatch: the SHA-256 of {blobpath} is not {expected_hash}. "
            "The file is cut or altered."
        )
    if cached and data != copy:
        try:
            os.makedirs(os.path.dirname(cached), exist_ok=True)
            write_atomic(cached, data)
        except OSError:
            if _chosen_cache():  # the default folder may be another user's
                raise
    return data


def load_tiktoken_bpe(tiktoken_bpe_file: str, expected_hash: str | None = None) -> dict[bytes, int]:
    """The rank of each token in a rank file. A bad line is a ValueError."""
    from binascii import a2b_base64

    ranks = {}
    for line in filter(None, read_file_cached(tiktoken_bpe_file, expected_hash).splitlines()):
        try:
            in_base64, digits = line.split()
            ranks[a2b_base64(in_base64)] = int(digits)
        except ValueError:
            raise ValueError(
                f"{tiktoken_bpe_file} has the line {line!r:.80}, "
                "which is not a base64 token and its rank."
            ) from None
    return ranks


def dump_tiktoken_bpe(bpe_ranks: dict[bytes, int], tiktoken_bpe_file: str) -> None:
    """Write a rank file. Cloud storage needs the package `blobfile`."""
    path = os.fspath(tiktoken_bpe_file)
    if "://" in path:
        _blobfile().write_bytes(path, _rank_lines(bpe_ranks))
    else:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        write_atomic(path, _rank_lines(bpe_ranks))


def data_gym_to_mergeable_bpe_ranks(
    vocab_bpe_file: str,
    encoder_json_file: str,
    vocab_bpe_hash: str | None = None,
    encoder_json_hash: str | None = None,
    clobber_one_byte_tokens: bool = False,
) -> dict[bytes, int]:
    """The ranks in GPT-2's two files, of merges and of IDs.

    The IDs must be the single bytes in GPT-2's order, and then the merges in theirs, or it is an
    AssertionError. With `clobber_one_byte_tokens`, the single bytes may have any IDs.
    """
    import json

    from tokcli.engine.util.byte_level import BYTE_OF

    lines = read_file_cached(vocab_bpe_file, vocab_bpe_hash).decode().split("\n")
    merged = [left + right for left, right in map(str.split, lines[1:-1])]
    ranks = {piece: rank for rank, piece in enumerate([*sorted(BYTE_OF), *merged])}
    stated = json.loads(read_file_cached(encoder_json_file, encoder_json_hash))
    for special in ("<|startoftext|>", "<|endoftext|>"):
        stated.pop(special, None)
    if clobber_one_byte_tokens:
        ranks |= {piece: id for piece, id in stated.items() if len(piece) == 1}
    if ranks != stated:
        raise AssertionError(f"The IDs of {encoder_json_file} do not follow the merges' order.")
    return {bytes(map(BYTE_OF.__getitem__, piece)): rank for piece, rank in ranks.items()}


def _chosen_cache() -> str | None:
    return os.environ.get("TIKTOKEN_CACHE_DIR", os.environ.get("DATA_GYM_CACHE_DIR"))


def _cache_path(address: str) -> str | None:
    from tokcli.engine.loading.openai import tiktoken_cache_path

    return None if _chosen_cache() == "" else tiktoken_cache_path(address)


def _is_cached(address: str) -> bool:
    return os.path.exists(_cache_path(address) or "")


def _read_published(name: str) -> bytes:
    """One of OpenAI's rank files, which tokcli may have already, or a mirror for."""
    from tokcli.engine.loading.openai import rank_file
    from tokcli.engine.loading.resolve import encoding_path
    from tokcli.engine.observer import SILENT

    try:
        return rank_file(name, encoding_path(name), offline=False, observer=SILENT)
    except TokcliError as error:
        raise ConnectionError(str(error)) from None


def _rank_lines(ranks: dict[bytes, int]) -> bytes:
    from base64 import b64encode

    in_order = sorted(ranks, key=ranks.__getitem__)
    return b"".join(b"%s %d\n" % (b64encode(token), ranks[token]) for token in in_order)


def _blobfile() -> Any:
    try:
        return __import__("blobfile")
    except ImportError:
        raise ImportError("Cloud storage needs blobfile. Run `pip install blobfile`.") from None
