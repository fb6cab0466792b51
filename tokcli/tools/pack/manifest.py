"""The manifest: what was packed, how, and into which files."""

from __future__ import annotations

import json
import os
import re
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Literal

import xxhash

from tokcli.engine.errors import TokcliError
from tokcli.engine.runtime.allowed import Allowed
from tokcli.engine.util.versioned_json import Count, read_versioned

FORMAT = "tokcli-pack"
VERSION = 1
SUFFIX = ".manifest.json"
MAX_MANIFEST_BYTES = 1 << 30  # enough for over ten million inputs

ShardFormat = Literal["bin", "npy", "llmc", "megatron"]
IdType = Literal["uint16", "uint32", "int32"]
Split = Literal["train", "val"]

# What follows the prefix in the name of a shard or of its index: split, unit, shard number.
SHARD_ENDING = re.compile(r"_(train|val)_\d{6}_\d{5}\.(bin|npy|idx|ends)\Z")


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

    def __post_init__(self) -> None:
        if self.dtype == ("uint32" if self.format == "megatron" else "int32"):
            raise ValueError(f"{self.format} has no {self.dtype} IDs")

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
    index: File

    def __post_init__(self) -> None:
        super().__post_init__()
        ending = SHARD_ENDING.search(self.path)
        if not ending or ending[1] != self.split:
            raise ValueError(f"that is not the name of a {self.split} shard")
        if os.path.splitext(self.index.path)[0] != os.path.splitext(self.path)[0]:
            raise ValueError("its index is another shard's")


@dataclass(frozen=True)
class Input:
    path: str
    bytes: Count | None  # None for a pipe


@dataclass(frozen=True)
class SkippedCount:
    """The files that were skipped for one reason."""

    files: Count
    bytes: Count
    first: str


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
    inputs: list[Input]
    shards: list[Shard]  # in the order of their names

    def __post_init__(self) -> None:
        if any(one.path >= other.path for one, other in pairwise(self.shards)):
            raise ValueError("its shards are repeated or out of order")

    @property
    def files(self) -> list[File]:
        return [file for shard in self.shards for file in (shard, shard.index)]

    def to_bytes(self) -> bytes:
        # `asdict` is slow, and there may be millions of inputs.
        fields = asdict(replace(self, inputs=[])) | {"inputs": list(map(vars, self.inputs))}
        return json.dumps(fields, indent=1).encode() + b"\n"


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


def checksum(path: str) -> str:
    """What `xxhsum -H2` prints."""
    hasher, buffer = xxhash.xxh3_128(), memoryview(bytearray(1 << 19))
    with open(path, "rb", buffering=0) as file:
        while length := file.readinto(buffer):
            hasher.update(buffer[:length])
    return hasher.hexdigest()
