"""Fetches a repository's tokenizer files, and nothing else, into a plain folder of our cache."""

from __future__ import annotations

import os
import shutil
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from tokcli.engine.errors import TokcliError
from tokcli.engine.loading.hub import Repository, cached_file, restore_revision
from tokcli.engine.loading.hub_ref import HubRef
from tokcli.engine.loading.local import TokenizerFiles, config_as_main, from_path, refuse_by_class
from tokcli.engine.observer import Observer
from tokcli.engine.util.filenames import (
    COMPANIONS,
    COMPANIONS_AND_MODEL_CONFIG,
    CONFIG,
    FETCHED_LIST,
    HUB_FILES,
    MAIN_FILES,
    MERGES,
    MODEL_CONFIG,
    MORE_TEMPLATES,
    PAIRS,
    RANK_COMPANION,
    TEMPLATE,
)
from tokcli.engine.util.files import write_atomic
from tokcli.engine.util.scratch import ScratchFolder

_WHOLE = MAIN_FILES[0]  # a folder's other vocabulary files are not read beside this one
# What release 0.1.0 looked for, in this order, until it found one. It kept no list.
_MAIN_FILES_OF_0_1_0 = (
    *("tokenizer.json", "tekken.json", "tokenizer.model", "spiece.model", "spm.model"),
    *("qwen.tiktoken", "vocab.json", "vocab.txt"),
)


def fetch(
    name: str,
    ref: HubRef,
    copy: str,
    split: str | None,
    pattern: str | None,
    offline: bool,
    observer: Observer,
) -> TokenizerFiles:
    """Downloads the files. If they parse, they stay in the folder `copy` for next time."""
    path = _download(name, ref, copy, offline, observer)
    files = None
    try:
        files = from_path(name, path, split, pattern)
        if path.startswith(copy):
            files.read()
    except TokcliError:
        # Files whose class is refused still decode old IDs, and the error comes again when read.
        if files is None or files.read_uncorrected() is None:
            shutil.rmtree(copy, ignore_errors=True)
            raise
    return files


def _download(name: str, ref: HubRef, copy: str, offline: bool, observer: Observer) -> str:
    """The path to read: in the new folder `copy`, or in the client's cache if none can be made."""
    earlier = next(filter(None, (cached_file(ref, file) for file in _main_files(ref))), None)
    observer.begin(f"Fetching {ref}", None, "files")
    try:
        remote = Repository(name, ref, offline, is_cached=earlier is not None)
        paths = _get_tokenizer(remote, observer)
        templates = _get_templates(remote, paths, observer)
        if remote.failed and earlier:
            restore_revision(ref, earlier)
            paths = _get_tokenizer(remote, observer)
    finally:
        observer.end()

    ref = remote.ref
    main = next((file for file in _main_files(ref) if file in paths), None)
    if main is None and not ref.file:
        main = config_as_main(paths)
    if main is None or (remote.failed and not earlier):
        if not remote.offline and not ref.file:
            refuse_by_class(name, paths)
        raise remote.no_tokenizer()
    if remote.offline:
        unknown = [file for file in _deciding_files(ref, main) if remote.is_unknown(file)]
        _warn(remote, unknown, observer)
    elif _store(paths | (templates or {}), copy, is_complete=templates is not None):
        return os.path.join(copy, ref.file) if ref.file else copy
    return paths[main] if ref.file else os.path.dirname(paths[main])


def complete(name: str, ref: HubRef, copy: str, offline: bool, observer: Observer) -> None:
    """Adds to `copy` the files that were not looked for when it was made. No file is replaced."""
    held = os.listdir(copy)
    main = next((file for file in _main_files(ref) if file in held), None)
    if main is None:  # it is damaged, which reading it will say
        return
    settled = {*held, *_looked_for(copy, main)}
    wanted = [file for file in _wanted_files(ref, main == _WHOLE) if file not in settled]
    remote = Repository(name, ref, offline, is_cached=True)
    observer.begin(f"Fetching {ref}", None, "files")
    try:
        paths = _get(remote, wanted, observer)
        templates = _get_templates(remote, held, observer)
        obstacle = remote.obstacle if remote.offline else None
    except TokcliError:  # the repository is gone or closed, and the copy still serves
        paths, templates, obstacle = {}, None, "the hub refuses them"
    finally:
        observer.end()

    lacking = [file for file in wanted if file not in paths and remote.is_unknown(file)]
    try:
        _write(paths | (templates or {}), copy, not lacking and templates is not None)
        Path(copy, FETCHED_LIST).touch()  # its time is that of the last attempt
    except OSError:
        lacking, obstacle = [*paths, *lacking], "the cache is read-only"
    if lacking := [file for file in _deciding_files(ref, main) if file in lacking]:
        observer.warning(
            f"The copy of {ref} was made without any {', '.join(lacking)}, and {obstacle}. "
            "Until a run can add to it, its IDs may differ from the model's."
        )


def _main_files(ref: HubRef) -> tuple[str, ...]:
    return (ref.file,) if ref.file else (*MAIN_FILES, "encoder.json")


def _wanted_files(ref: HubRef, has_whole: bool) -> list[str]:
    """The files that may be read. The folder's reader chooses among them, as it does on disk."""
    if ref.file:
        return [ref.file, *_other_half(ref.file), *COMPANIONS_AND_MODEL_CONFIG]
    return [_WHOLE, *COMPANIONS_AND_MODEL_CONFIG] if has_whole else list(HUB_FILES)


def _other_half(file: str) -> list[str]:
    """The merges that go with a vocabulary, or the reverse."""
    halves = [*PAIRS.items(), *((merges, vocab) for vocab, merges in PAIRS.items())]
    return [file.removesuffix(one) + other for one, other in halves if file.endswith(one)]


def _deciding_files(ref: HubRef, main: str) -> list[str]:
    """The files that would change the IDs of `main` if they were beside it."""
    settings = [file for file in COMPANIONS if "chat_template" not in file]
    if main == _WHOLE:
        return settings
    preferred = list(takewhile(lambda file: file != main, _main_files(ref)))
    likeliest = [CONFIG, *preferred[:1], MODEL_CONFIG, *_other_half(main)]
    return list(dict.fromkeys([*likeliest, *settings, *preferred]))


def _looked_for(copy: str, main: str) -> Collection[str]:
    with suppress(OSError):
        if listed := Path(copy, FETCHED_LIST).read_text(errors="replace").split():
            return listed
    earlier: tuple[str, ...] = _MAIN_FILES_OF_0_1_0
    if main in earlier:
        earlier = earlier[: earlier.index(main)]
    return [*COMPANIONS, *earlier, *([MERGES] if main == "vocab.json" else [])]


def _get_tokenizer(remote: Repository, observer: Observer) -> dict[str, str]:
    first = _get(remote, _main_files(remote.ref)[:1], observer)
    rest = _wanted_files(remote.ref, _WHOLE in first)[1:]
    paths = first | _get(remote, rest, observer)
    ranks = [file for file in paths if file.endswith((".model", ".tiktoken"))]
    return paths | _get(remote, (file + RANK_COMPANION for file in ranks), observer)


def _get_templates(
    remote: Repository, held: Collection[str], observer: Observer
) -> dict[str, str] | None:
    """The named chat templates, which are saved only beside a default one. None if not known."""
    if TEMPLATE not in held:
        return {}
    if (listed := remote.list_folder(MORE_TEMPLATES)) is None:
        return None
    paths = _get(remote, (file for file in listed if file.endswith(".jinja")), observer)
    return None if remote.offline else paths


def _get(remote: Repository, files: Iterable[str], observer: Observer) -> dict[str, str]:
    paths = {}
    for file in files:
        if path := remote.get(file):
            paths[file] = path
            observer.advance(1)
    return paths


def _warn(remote: Repository, unknown: list[str], observer: Observer) -> None:
    sentences = []
    if remote.failed:
        sentences.append(f"Using the cached files of {remote.ref}, since {remote.obstacle}.")
    if unknown:
        names = ", ".join(unknown[:3]) + (" or other such file" if len(unknown) > 3 else "")
        sentences.append(
            f"Any {names} of {remote.ref} is not cached, so its IDs may differ from the "
            f"model's. {remote.advice}"
        )
    if sentences:
        observer.warning("\n".join(sentences))


def _store(paths: Mapping[str, str], copy: str, is_complete: bool) -> bool:
    with suppress(OSError):  # the cache is read-only, or another process was quicker
        os.makedirs(os.path.dirname(copy), exist_ok=True)
        with ScratchFolder(os.path.dirname(copy)) as temporary:
            _write(paths, temporary, is_complete)
            os.rename(temporary, copy)
    return os.path.isdir(copy)


def _write(paths: Mapping[str, str], folder: str, is_complete: bool) -> None:
    for file, path in paths.items():
        target = os.path.join(folder, file)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        write_atomic(target, Path(path).read_bytes())
    if is_complete:
        write_atomic(os.path.join(folder, FETCHED_LIST), " ".join(HUB_FILES).encode())
