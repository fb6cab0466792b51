"""The manifest: what was packed, how, and into which files."""

from __future__ import annotations

import json
import os
import re
import sys
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Any, Literal

import xxhash

from tokcli.engine.errors import TokcliError
from tokcli.engine.runtime.allowed import Allowed
from tokcli.engine.util.versioned_json import Count, read_versioned

FORMAT = "tokcli-pack"
VERSION = 1
SUFFIX = ".manifest.json"
MAX_MANIFEST_BYTES = 1 << 30  # enough for over ten million inputs

MAX_ROW_TOKENS = 1 << 24
LOSS_BIT = 1 << 31  # in the runs of conversations, it marks each ID that carries loss

ShardFormat = Literal["bin", "npy", "llmc", "megatron", "nanogpt", "parquet"]
Overlong = Literal["error", "drop", "truncate"]
# Why a conversation was not written whole. "truncated-no-loss" ones are dropped too.
Change = Literal["no-loss", "overlong", "truncated", "truncated-no-loss"]
IdType = Literal["uint16", "uint32", "int32"]
Split = Literal["train", "val"]
SPLITS: tuple[Split, ...] = ("train", "val")

# What follows the prefix in the name of a shard or of its index: split, unit, shard number.
SHARD_ENDING = re.compile(r"_(train|val)_\d{6}_\d{5}\.(bin|npy|parquet|idx|ends)\Z")
# nanoGPT fixes the names of its files, so its job's prefix is this name in their folder.
NANOGPT_NAME = "nanogpt"
NANOGPT_FILES = ("train.bin", "val.bin")


_ID_TYPES = {"megatron": ("uint16", "int32"), "nanogpt": ("uint16",), "parquet": ("int32",)}
_MERGED_KEYS = frozenset(
    ("shuffle", "shuffle_seed", "mix", "max_tokens", "seq_len", "chat", "overlong", "template")
) | {"rows", "sources", "conversations", "runs", "changes", "warnings"}


@dataclass(frozen=True)
class Options:
    """All that decides the shards' bytes, apart from the inputs and the tokenizer."""

    format: ShardFormat
    dtype: IdType
    bos_id: Count | None
    eos_id: Count | None
    allow_special: Allowed
    shard_size: Count
    unit_size: Count
    val_fraction: float
    seed: int
    field: str | None
    lines: bool
    separator: str | None
    charset: str | None
    raw: bool
    newlines: str
    skip_bad: bool
    input_format: str = "auto"
    # Those below are stored only if the job is merged.
    shuffle: bool = False
    shuffle_seed: int = 0
    mix: dict[str, float] | None = None
    max_tokens: Count | None = None
    seq_len: Count | None = None
    chat: bool = False
    overlong: Overlong = "error"
    template: str | None = None  # a digest of the chat template, the tools and the variables

    def __post_init__(self) -> None:
        if self.dtype not in _ID_TYPES.get(self.format, ("uint16", "uint32")):
            raise ValueError(f"{self.format} has no {self.dtype} IDs")
        if (self.chat or self.seq_len is not None) and self.format != "parquet":
            raise ValueError(f"{self.format} has no rows")

    @property
    def is_merged(self) -> bool:
        """Whether the units write runs, from which a second step writes the shards."""
        return bool(self.shuffle or self.mix or self.max_tokens or not self.has_index)

    @property
    def has_index(self) -> bool:
        """Whether a file beside each shard says where its documents end."""
        return self.format not in ("nanogpt", "parquet")

    @property
    def read_limit(self) -> int | None:
        """`max_tokens`, if the input need not be read past it. A draw needs all of the input."""
        return None if self.shuffle or self.val_fraction else self.max_tokens

    @property
    def width(self) -> int:
        return 2 if self.dtype == "uint16" else 4


@dataclass(frozen=True)
class File:
    path: str  # a name in the manifest's folder
    bytes: Count
    xxh128: str

    def __post_init__(self) -> None:
        if os.path.basename(self.path) != self.path or "\0" in self.path:
            raise ValueError("a shard must lie beside its manifest")


@dataclass(frozen=True)
class Shard(File):
    split: Split
    tokens: Count
    documents: Count  # that end in it
    index: File | None
    rows: Count | None = None  # of Parquet

    def __post_init__(self) -> None:
        super().__post_init__()
        ending = SHARD_ENDING.search(self.path)
        if self.path != f"{self.split}.bin" and (not ending or ending[1] != self.split):
            raise ValueError(f"that is not the name of a {self.split} shard")
        if self.index and os.path.splitext(self.index.path)[0] != os.path.splitext(self.path)[0]:
            raise ValueError("its index is another shard's")

    @property
    def files(self) -> list[File]:
        return [self, self.index] if self.index else [self]


@dataclass(frozen=True)
class Input:
    path: str
    bytes: Count | None  # None for a pipe
    version: str | None = None  # stored only for a URL: its ETag, or else its time


@dataclass(frozen=True)
class SkippedCount:
    """The files that were skipped for one reason."""

    files: Count
    bytes: Count
    first: str


@dataclass(frozen=True)
class SourceShare:
    """What one source gave to the training split."""

    path: str  # "" for all the input of a job with no mix
    weight: float
    input_tokens: Count | None  # what it holds for training; None if it was not read to its end
    wanted_tokens: Count
    tokens: Count
    documents: Count
    is_cut: bool  # its last document was cut short

    @property
    def epochs(self) -> float | None:
        """How often it was used: above 1 it was repeated, and below 1 some was left out."""
        return self.tokens / self.input_tokens if self.input_tokens else None


@dataclass(frozen=True)
class Changed:
    """The conversations that were dropped or cut for one reason."""

    count: Count
    first: str  # its location


@dataclass(frozen=True)
class Conversations:
    """The conversations that were written, in all splits, and those that were not."""

    loss_tokens: Count
    shortest: Count
    median: Count
    longest: Count
    histogram: list[tuple[Count, Count]]  # how many lengths round up to each power of two
    changes: dict[Change, Changed]

    def __post_init__(self) -> None:
        if not any(count for _, count in self.histogram):
            raise ValueError("its histogram is empty")


@dataclass(frozen=True, kw_only=True)
class Manifest:
    format: str = FORMAT
    version: int = VERSION
    tokenizer: str
    fingerprint: str
    options: Options
    tokens: Count
    documents: Count
    skipped: Count  # bad records and files
    skipped_files: dict[str, SkippedCount] | None = None  # by reason; 0.1.0 wrote none
    sources: list[SourceShare] | None = None  # with `mix` or `max_tokens`
    conversations: Conversations | None = None
    inputs: list[Input]
    shards: list[Shard]  # in the order of their names

    def __post_init__(self) -> None:
        if any(one.path >= other.path for one, other in pairwise(self.shards)):
            raise ValueError("its shards are repeated or out of order")
        is_parquet = self.options.format == "parquet"
        for shard in self.shards:
            if bool(shard.index) != self.options.has_index or bool(shard.rows) != is_parquet:
                raise ValueError(f"{shard.path} is not listed as a shard of its format")

    @property
    def files(self) -> list[File]:
        return [file for shard in self.shards for file in shard.files]

    def to_bytes(self) -> bytes:
        # `asdict` is slow, and there may be millions of inputs.
        inputs = [vars(i) if i.version else {"path": i.path, "bytes": i.bytes} for i in self.inputs]
        fields = stored(replace(self, inputs=[])) | {"inputs": inputs}
        return json.dumps(fields, indent=1).encode() + b"\n"


def stored(value: Any) -> dict[str, Any]:
    """The fields of a manifest or a unit record. A job that is not merged has fewer."""
    unused = () if value.options.is_merged else _MERGED_KEYS
    return asdict(value, dict_factory=lambda items: {k: v for k, v in items if k not in unused})


def read_manifest(path: str) -> Manifest:
    what = "a manifest of tokcli pack"
    if os.path.getsize(path) > MAX_MANIFEST_BYTES:
        raise TokcliError(
            f"{path} is too large to be {what}: the limit is {MAX_MANIFEST_BYTES >> 30} GiB."
        )
    with open(path, "rb") as file:
        start = file.read(1 << 12)
        # A shard or a data set may be given by mistake, so read on only if the format is named.
        data = start + file.read() if FORMAT.encode() in start.replace(b"\0", b"") else b""
    return read_versioned(data, Manifest, path=path, format=FORMAT, version=VERSION, what=what)


def checksum(path: str, size: int = sys.maxsize, header: bytes = b"") -> str:
    """What `xxhsum -H2` prints, for the first `size` bytes with `header` written over them."""
    hasher, buffer = xxhash.xxh3_128(header), memoryview(bytearray(1 << 19))
    with open(path, "rb", buffering=0) as file:
        size -= file.seek(len(header))
        while length := file.readinto(buffer[:size]):
            hasher.update(buffer[:length])
            size -= length
    return hasher.hexdigest()
