"""A tokenizer's files, found and read but not yet parsed.

A warm start stops here: the files' bytes are the key to the compiled image.
"""

from __future__ import annotations

import os

from tokcli.engine.errors import TokcliError
from tokcli.engine.util.filenames import (
    COMPANIONS_AND_MODEL_CONFIG,
    CONFIG,
    FAIRSEQ_MODEL,
    GGUF_MAGIC,
    KIMI_RANKS,
    MAIN_FILES,
    MAX_TOKENIZER_BYTES,
    MERGES,
    MODEL_CONFIG,
    MORE_TEMPLATES,
    PAIRS,
    RANK_COMPANION,
    UNFINISHED,
)
from tokcli.engine.util.files import is_pipe_or_device, read_limited

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection

    from tokcli.engine.spec import Spec


class Origin:
    """Where a tokenizer's main file is, and the `companions` that were read with it.

    Attributes:
        is_folder: The user named the folder, and not the file.
        is_remote: The folder is a copy of a repository on the hub.
        offline: The hub may not be asked for more of that repository's files.
    """

    is_remote = offline = False

    def __init__(self, path: str, companions: dict[str, bytes], *, is_folder: bool) -> None:
        self.path = os.path.abspath(path)
        self.companions = companions
        self.is_folder = is_folder


class TokenizerFiles:
    """`identity` is the cache key: all the bytes that decide the tokenizer. `read` parses them."""

    def __init__(
        self,
        name: str,
        identity: list[bytes],
        reader: Callable[[], Spec],
        uncorrected_reader: Callable[[], Spec | None] | None = None,
        origin: Origin | None = None,
    ) -> None:
        self.name = name
        self.origin = origin
        self.identity = identity
        self._reader = reader
        self._uncorrected_reader = uncorrected_reader or self.read
        self._spec: Spec | None = None

    def read(self) -> Spec:
        if self._spec is None:
            self._spec = self._reader()
        return self._spec

    def read_uncorrected(self) -> Spec | None:
        """The files as release 0.1.0 read them, with no class applied. None if it refused them.

        IDs that were stored with that reading's fingerprint need it to be decoded.
        """
        try:
            return self._uncorrected_reader()
        except TokcliError:
            return None


def _find_files(name: str, path: str, *, has_split: bool) -> tuple[str, dict[str, str]]:
    """The path of the main file, and the paths of its companions by their usual names."""
    if os.path.isdir(path):
        entries = _entries(path)
        main = os.path.join(path, _main_file(name, path, entries))
        companion_paths = {
            file: os.path.join(path, file)
            for file in COMPANIONS_AND_MODEL_CONFIG
            if file in entries
        }
        if MORE_TEMPLATES in entries:
            for file in _entries(os.path.join(path, MORE_TEMPLATES)):
                if file.endswith(".jinja") and not file.startswith("."):
                    companion_paths[f"{MORE_TEMPLATES}/{file}"] = os.path.join(
                        path, MORE_TEMPLATES, file
                    )
    else:
        main, companion_paths = path, {}
        if path.endswith(".gguf") and "-of-" in path:
            from tokcli.engine.loading.gguf_shards import first_shard

            main = first_shard(path)
        # These files do not say how text is prepared, so they are never read without the configs.
        is_kimi = os.path.basename(path) == KIMI_RANKS and not has_split
        if is_kimi or path.endswith(("vocab.txt", "vocab.json", MERGES)):
            for file in (CONFIG, MODEL_CONFIG):
                if os.path.exists(config := os.path.join(os.path.dirname(path), file)):
                    companion_paths[file] = config
    for vocab, merges in PAIRS.items():
        stem = main.removesuffix(vocab) if main.endswith(vocab) else main.removesuffix(merges)
        if stem != main and os.path.exists(stem + vocab) and os.path.exists(stem + merges):
            main, companion_paths[MERGES] = stem + vocab, stem + merges
    if os.path.isfile(main + RANK_COMPANION):
        companion_paths[RANK_COMPANION] = main + RANK_COMPANION
    return main, companion_paths


def from_path(name: str, path: str, split: str | None, pattern: str | None) -> TokenizerFiles:
    main, companion_paths = _find_files(name, path, has_split=(split, pattern) != (None, None))
    data = read_file(main, may_be_pipe=main == path)
    companions = {}
    for file, companion in companion_paths.items():
        try:
            companions[file] = read_file(companion, may_be_pipe=companion == path)
        except TokcliError:
            if file != MODEL_CONFIG:  # which may be any program's
                raise
    if any(companion.startswith(UNFINISHED) for companion in companions.values()):
        raise TokcliError(
            f"{name} is only partly written, and may mix old and new files.\n"
            "Run the command that writes it again, or wait until that has ended."
        )

    def read(by_class: bool = True) -> Spec:
        from tokcli.engine import formats

        spec = formats.read(
            data, main, companions=companions, split=split, pattern=pattern, by_class=by_class
        )
        if main.endswith(FAIRSEQ_MODEL) and not name.endswith(FAIRSEQ_MODEL):
            _check_shifted(name, spec)
        return spec

    options = repr((list(companions), split, pattern)).encode()
    identity = [data, *companions.values(), options]
    origin = Origin(main, companions, is_folder=os.path.isdir(path))
    return TokenizerFiles(name, identity, read, lambda: read(by_class=False), origin)


def _check_shifted(name: str, spec: Spec) -> None:
    from tokcli.engine.spec import PieceUnigram, ScoreBpe

    if isinstance(spec.model, PieceUnigram | ScoreBpe):  # so no class was applied
        raise TokcliError(
            f"{name} has only {FAIRSEQ_MODEL}, whose IDs such models shift in code. "
            "Use the model's tokenizer.json, or give that file itself for its own IDs."
        )


def refuse_by_class(name: str, config_paths: dict[str, str]) -> None:
    """For a folder with no file that tokcli reads: raises if its class is the reason."""
    from tokcli.engine.formats import classes

    if error := classes.refusal(_read_configs(config_paths)):
        raise TokcliError(f"{name}: {error}")


def config_as_main(config_paths: dict[str, str]) -> str | None:
    """Where a class such as ByT5's needs no vocabulary file, a config stands for one."""
    from tokcli.engine.formats import classes

    configs = _read_configs(config_paths)
    return next(iter(configs)) if classes.needs_no_vocabulary(configs) else None


def _read_configs(paths: dict[str, str]) -> dict[str, bytes]:
    present = (file for file in (CONFIG, MODEL_CONFIG) if os.path.isfile(paths.get(file, "")))
    return {file: read_file(paths[file]) for file in present}


def _entries(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError as error:
        raise TokcliError(f"Cannot read the folder {folder}: {error.strerror}.") from None


def _main_file(name: str, folder: str, entries: Collection[str]) -> str:
    for file in (*MAIN_FILES, "encoder.json"):
        if file in entries:
            return file
    others = [
        file
        for file in entries
        if file.endswith((".model", ".tiktoken", ".gguf", "-vocab.json")) or ".model.v" in file
        if not file.startswith(".")  # such as the ._ twin that macOS leaves on other disks
    ]
    if len(others) > 1:
        from tokcli.engine.loading.gguf_shards import one_for_each_model

        others = one_for_each_model(others)
    if len(others) == 1:
        return others[0]
    config_paths = {file: os.path.join(folder, file) for file in (CONFIG, MODEL_CONFIG)}
    if config := config_as_main(config_paths):
        return config
    refuse_by_class(name, config_paths)
    if others:
        raise TokcliError(f"{name} holds several tokenizers. Give one: {', '.join(others[:5])}")
    raise TokcliError(f"{name} holds no tokenizer. Expected one of {', '.join(MAIN_FILES)}.")


def read_file(path: str, *, may_be_pipe: bool = False) -> bytes:
    """A file's bytes. A GGUF file may be huge, so its start, size and times stand for it.

    Opening a pipe waits for a writer, so only one that the user has named is read.
    """
    if not may_be_pipe and is_pipe_or_device(path):
        raise TokcliError(f"{path} is a pipe or a device. Remove it, or put a file in its place.")
    try:
        with open(path, "rb") as file:
            if file.peek(4).startswith(GGUF_MAGIC):
                if not file.seekable():
                    raise TokcliError(f"{path}: GGUF cannot come through a pipe. Give its file.")
                status = os.fstat(file.fileno())
                stamps = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
                return file.read(4096) + repr(stamps).encode()
            if (data := read_limited(file, MAX_TOKENIZER_BYTES)) is not None:
                return data
    except OSError as error:
        raise TokcliError(f"Cannot read the tokenizer {path}: {error.strerror}.") from None
    raise TokcliError(
        f"{path} is over {MAX_TOKENIZER_BYTES >> 20} MiB, the limit for a tokenizer file. "
        "Give the tokenizer, not the weights or a corpus."
    )
