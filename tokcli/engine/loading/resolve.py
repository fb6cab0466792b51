"""Finds a tokenizer's files. An existing path comes first, then a known name, then the hub."""

from __future__ import annotations

import os

from tokcli.engine.errors import Message, Option, OptionError, TokcliError
from tokcli.engine.loading import registry
from tokcli.engine.loading.local import TokenizerFiles, from_path
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.util.filenames import RANK_FILES
from tokcli.engine.util.files import PACKAGE_FOLDER, cache_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokcli.engine.spec import Spec

_BUILTIN = os.path.join(PACKAGE_FOLDER, "data", "builtin.json.xz")
# What a file's name cannot hold on some system.
_ESCAPES = {ord(sign): f"%{ord(sign):02X}" for sign in '%/\\:*?"<>|'}
_EXTENSIONS = (".json", ".model", ".txt", ".tiktoken", ".gguf", ".bpe")


def resolve(
    ref: str | os.PathLike[str],
    *,
    split: str | None = None,
    pattern: str | None = None,
    offline: bool = False,
    observer: Observer = SILENT,
) -> TokenizerFiles:
    name = os.fspath(ref)
    offline = is_offline(offline)
    if name.startswith("hf:"):
        return _from_hub(name, name[3:], split, pattern, offline, observer)
    path = os.path.expanduser(name)
    if os.path.exists(path):
        return from_path(name, path, split, pattern)
    if not isinstance(ref, str) or _is_path(name):
        raise TokcliError(f"There is no tokenizer file or folder {name!r}. Check the path.")
    if name == "builtin":
        return _builtin(split, pattern)
    if encoding := registry.encoding_for(name):
        return _from_openai(name, encoding, split, pattern, offline, observer)
    if maker := registry.private_maker(name):
        raise OptionError(
            "{} does not publish the tokenizer of {}, so its IDs cannot be known. "
            "Count with the maker's API, or estimate with another, such as {}.",
            maker,
            name,
            Option("tokenizer", "o200k_base"),
        )
    short, at, revision = name.partition("@")
    repository = registry.REPOSITORIES.get(short.lower(), short)
    return _from_hub(name, repository + at + revision, split, pattern, offline, observer)


def is_offline(asked: bool) -> bool:
    return asked or os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE")


def repository_path(repository: str) -> str:
    """Where the tokenizer files of `owner/name[@revision]` are kept once fetched."""
    return cache_path("hub", "@" + repository.translate(_ESCAPES))


def encoding_path(encoding: str) -> str:
    return cache_path("encodings", f"{registry.ENCODINGS[encoding]}.tiktoken")


def _is_path(name: str) -> bool:
    id = name.partition("@")[0]
    return id[:1] in "./~" or id.endswith(("/", *_EXTENSIONS)) or id.count("/") > 1 or "\\" in id


def _builtin(split: str | None, pattern: str | None) -> TokenizerFiles:
    with open(_BUILTIN, "rb") as file:
        packed = file.read()

    def read() -> Spec:
        import lzma

        from tokcli.engine import formats

        return formats.read(lzma.decompress(packed), "builtin", split=split, pattern=pattern)

    return TokenizerFiles("builtin", [packed, repr((split, pattern)).encode()], read)


def _from_openai(
    name: str,
    encoding: str,
    split: str | None,
    pattern: str | None,
    offline: bool,
    observer: Observer,
) -> TokenizerFiles:
    def read() -> Spec:
        from tokcli.engine.formats.tiktoken.reader import chosen_pattern, read_rank_file
        from tokcli.engine.loading.openai import rank_file

        chosen = chosen_pattern(split, pattern)
        data = rank_file(registry.ENCODINGS[encoding], encoding_path(encoding), offline, observer)
        return read_rank_file(data, chosen, encoding)

    # The pinned hash stands for the file, so a warm start does not even read it.
    sha256 = RANK_FILES[registry.ENCODINGS[encoding]]
    return TokenizerFiles(name, [repr((sha256, encoding, split, pattern)).encode()], read)


def _from_hub(
    name: str,
    repository: str,
    split: str | None,
    pattern: str | None,
    offline: bool,
    observer: Observer,
) -> TokenizerFiles:
    cached = repository_path(repository)
    if not os.path.isdir(cached):
        from tokcli.engine.loading import hub

        return hub.fetch(name, repository, cached, split, pattern, offline, observer)

    def with_advice(error: TokcliError) -> TokcliError:
        advice = f"If the copy is damaged, delete {cached} to fetch {name} again."
        return TokcliError(Message("{}\n{}", error, advice))

    try:
        copy = from_path(name, cached, split, pattern)
    except TokcliError as error:
        raise with_advice(error) from None

    def read() -> Spec:
        try:
            return copy.read()
        except TokcliError as error:
            raise with_advice(error) from None

    return TokenizerFiles(name, copy.identity, read, copy.read_uncorrected)
