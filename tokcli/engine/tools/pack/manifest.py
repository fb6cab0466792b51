"""The manifest: what was packed, how, and into which files."""

from __future__ import annotations

import json
import os
import re
from dataclasses import asdict, dataclass
from typing import Literal

import xxhash

from tokcli.engine.stored import read_stored

FORMAT = "tokcli-pack"
VERSION = 1
SUFFIX = ".manifest.json"

Layout = Literal["bin", "npy", "llmc", "megatron"]
IdType = Literal["uint16", "uint32", "int32"]
Split = Literal["train", "val"]

# What follows the prefix in the name of a shard or of its index: the split, unit and place in it.
SHARD_ENDING = re.compile(r"_(train|val)_\d{6}_\d{5}\.(bin|npy|idx|ends)\Z")


@dataclass(frozen=True)
class Options:
    """All that decides the shards' bytes, apart from the inputs."""

    fingerprint: str
    format: Layout
    dtype: IdType
    bos_id: int | None
    eos_id: int | None
    allow_special: bool
    shard_size: int
    unit_size: int
    val_fraction: float
    seed: int
    field: str | None
    lines: bool
    separator: str | None
    charset: str | None
    raw: bool
    newlines: str
    skip_bad: bool

    @property
    def width(self) -> int:
        return 2 if self.dtype == "uint16" else 4


@dataclass(frozen=True)
class File:
    path: str  # a name in the manifest's folder
    bytes: int
    xxh128: str

    def __post_init__(self) -> None:
        if os.path.basename(self.path) != self.path or "\0" in self.path:
            raise ValueError("a shard must lie beside its manifest")


@dataclass(frozen=True)
class Shard(File):
    split: Split
    tokens: int
    documents: int  # that end in it
    index: File


@dataclass(frozen=True)
class Input:
    path: str
    bytes: int | None  # None for a pipe


@dataclass(frozen=True, kw_only=True)
class Manifest:
    format: str = FORMAT
    version: int
    tokenizer: str
    fingerprint: str
    options: Options
    tokens: int
    documents: int
    skipped: int  # bad records and files
    inputs: list[Input]
    shards: list[Shard]  # in the order of their names

    @property
    def files(self) -> list[File]:
        return [file for shard in self.shards for file in (shard, shard.index)]

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self), indent=1).encode() + b"\n"


def read_manifest(path: str) -> Manifest:
    with open(path, "rb") as file:
        start = file.read(1 << 12)
        # A shard given by mistake is not read to its end.
        data = start + file.read() if b"{" in start[:8] else b""
    what = "a manifest of tokcli pack"
    return read_stored(data, Manifest, path=path, format=FORMAT, version=VERSION, what=what)


def checksum(path: str) -> str:
    """What `xxhsum -H2` prints."""
    hasher, buffer = xxhash.xxh3_128(), memoryview(bytearray(1 << 19))
    with open(path, "rb", buffering=0) as file:
        while length := file.readinto(buffer):
            hasher.update(buffer[:length])
    return hasher.hexdigest()
