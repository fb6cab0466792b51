"""Checks shards against their manifest, and reads them back as text."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from tokcli import _native
from tokcli.engine.documents.raw_blocks import BLOCK_SIZE
from tokcli.engine.errors import CheckFailed, TokcliError
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.pack import shard_formats
from tokcli.tools.pack.manifest import (
    SHARD_ENDING,
    SUFFIX,
    File,
    Manifest,
    Options,
    Shard,
    checksum,
    read_manifest,
)


def verify(path: str, fingerprint: str | None = None, observer: Observer = SILENT) -> Manifest:
    """Raises `CheckFailed` unless every file, count and checksum is as the manifest says."""
    manifest, errors = read_manifest(path), []
    if fingerprint not in (None, manifest.fingerprint):
        raise CheckFailed(f"{path} was packed with {manifest.fingerprint}, not {fingerprint}.")
    observer.begin("Verifying", sum(file.bytes for file in manifest.files), "B")
    for shard in manifest.shards:
        if error := _error(shard, os.path.dirname(path), manifest.options):
            errors.append(error)
        observer.advance(shard.bytes + shard.index.bytes)
    observer.end()
    if errors:
        more = f" {len(errors):,} of {len(manifest.shards):,} shards fail." * (len(errors) > 1)
        raise CheckFailed(f"{errors[0]}.{more}\nCopy it again, or pack again with --force.")
    if error := _total_error(manifest, path):
        raise CheckFailed(error)
    return manifest


def is_packed(path: str) -> bool:
    """Whether `path` is a manifest, or is named as a shard of one that lies beside it."""
    return os.path.isfile(_manifest_of(path)) and _manifest_of(path).endswith(SUFFIX)


def decode_packed(
    tokenizer: Tokenizer,
    path: str,
    *,
    ending: bytes = b"",
    skip_special: bool = False,
    observer: Observer = SILENT,
) -> Iterator[bytes]:
    """The text of a manifest's shards, or of one of them, with `ending` after each document."""
    manifest, folder = read_manifest(_manifest_of(path)), os.path.dirname(path)
    if manifest.fingerprint != tokenizer.fingerprint:
        raise TokcliError(
            f"{path} was packed with {manifest.tokenizer} ({manifest.fingerprint}), "
            f"not {tokenizer.name} ({tokenizer.fingerprint}).\nName that tokenizer with -t."
        )
    if error := _total_error(manifest, _manifest_of(path)):
        raise TokcliError(error)
    shards = _chosen(manifest, path)
    decoder = tokenizer.stream_decoder(skip_special=skip_special)
    observer.begin("Decoding", sum(shard.tokens for shard in shards), "tokens")
    for shard in shards:
        if error := _error(shard, folder, manifest.options):
            raise TokcliError(f"{error}. Copy it again, or pack again with --force.")
        texts, held = [], 0
        for ids, is_end in _id_runs(shard, folder, manifest.options):
            texts += (
                [decoder.feed(ids), decoder.finish(), ending] if is_end else [decoder.feed(ids)]
            )
            held += len(ids) + 4
            if held >= BLOCK_SIZE:
                yield b"".join(texts)
                observer.advance(held // 4)
                texts, held = [], 0
        yield b"".join(texts)
        observer.advance(held // 4)
    yield decoder.finish()


def _manifest_of(path: str) -> str:
    return SHARD_ENDING.sub(SUFFIX, path)


def _chosen(manifest: Manifest, path: str) -> Sequence[Shard]:
    if path == _manifest_of(path):
        return manifest.shards
    chosen = [shard for shard in manifest.shards if shard.path == os.path.basename(path)]
    if not chosen:
        raise TokcliError(f"{path} is not one of the shards that {_manifest_of(path)} lists.")
    return chosen


def _id_runs(shard: Shard, folder: str, options: Options) -> Iterator[tuple[bytes, bool]]:
    """u32 IDs, and whether a document ends with them."""
    with (
        open(os.path.join(folder, shard.path), "rb") as file,
        open(os.path.join(folder, shard.index.path), "rb") as index,
    ):

        def read(count: int, is_end: bool) -> Iterator[tuple[bytes, bool]]:
            for left in range(count, 0, -BLOCK_SIZE) or (0,):
                data = file.read(options.width * min(left, BLOCK_SIZE))
                ids = _native.widen_ids(data) if options.width == 2 else data
                yield ids, is_end and left <= BLOCK_SIZE

        file.seek(len(shard_formats.header(options, 0)))
        start = 0
        for end in shard_formats.read_ends(index, shard.documents, options.format):
            if not start <= end <= shard.tokens:
                raise TokcliError(f"{index.name} does not fit its shard. Pack again with --force.")
            yield from read(end - start, True)
            start = end
        yield from read(shard.tokens - start, False)


def _total_error(manifest: Manifest, path: str) -> str | None:
    for count in ("tokens", "documents"):
        stated, held = getattr(manifest, count), sum(getattr(s, count) for s in manifest.shards)
        if stated != held:
            return f"{path} states {stated:,} {count}, and its shards hold {held:,}."
    return None


def _error(shard: Shard, folder: str, options: Options) -> str | None:
    if error := _file_error(shard, folder) or _file_error(shard.index, folder):
        return error
    path = os.path.join(folder, shard.path)
    if shard.bytes != len(shard_formats.header(options, 0)) + shard.tokens * options.width:
        return f"{path} does not hold the {shard.tokens:,} tokens that the manifest states"
    if shard.index.bytes != shard_formats.index_size(options.format, shard.documents):
        return f"{path} does not hold the {shard.documents:,} documents that the manifest states"
    return None


def _file_error(file: File, folder: str) -> str | None:
    path = os.path.join(folder, file.path)
    if not os.path.isfile(path):
        return f"{path} is missing"
    if (size := os.path.getsize(path)) != file.bytes:
        return f"{path} has {size:,} bytes, not {file.bytes:,}"
    return None if checksum(path) == file.xxh128 else f"{path} does not match its checksum"
