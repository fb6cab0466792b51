"""Which of a folder's files are read, and why each of the others is not."""

from __future__ import annotations

from tokcli.engine.documents.binaries import SNIFF_BYTES, binary_kind
from tokcli.engine.documents.detect import COLUMNAR, refused_kind
from tokcli.engine.documents.folders.entries import Skipped, list_folder
from tokcli.engine.documents.locations import is_folder
from tokcli.engine.documents.sources import JSON_LINES, PARQUET, BadInput, Source
from tokcli.engine.documents.streams import peek

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tokcli.engine.documents.options import InputOptions

_NEVER_TEXT = {
    *(".avif", ".bmp", ".gif", ".heic", ".icns", ".ico", ".jpeg", ".jpg", ".png", ".psd", ".tif"),
    *(".tiff", ".webp", ".aac", ".avi", ".flac", ".m4a", ".mkv", ".mov", ".mp3", ".mp4", ".ogg"),
    *(".opus", ".wav", ".webm", ".eot", ".otf", ".ttc", ".ttf", ".woff", ".woff2"),
    *(".a", ".class", ".dll", ".dylib", ".exe", ".jar", ".o", ".pyc", ".pyd", ".rlib", ".so"),
    *(".wasm", ".whl", ".crc", ".ds_store", ".gguf", ".onnx", ".safetensors"),
}
_NEVER_TEXT_KINDS = ("picture", "media", "program")
_POINTER_SIZES = range(126, 145)  # in bytes: only its line ends and the digits of one number vary


class FolderFiles:
    """Sorts the entries of folders into `files` and `skipped`.

    `is_output(name)` tells the job's own output, which is in neither, so that a job lists the same
    when it resumes.
    """

    def __init__(
        self, inputs: InputOptions, is_output: Callable[[str], bool] | None = None
    ) -> None:
        self.files: list[Source] = []
        self.skipped: list[Skipped] = []
        self._inputs, self._is_output = inputs, is_output
        # UTF-16 and UTF-32 are full of the zero bytes that mark other files as binary.
        self._takes_any_bytes = inputs.raw or b"\0" in "a".encode(inputs.charset or "utf-8")
        # A job that needs the data reads its pointer, and so gets the error that a named one gets.
        self._skips_pointers = not (inputs.raw or inputs.must_be_complete or inputs.reads_records)

    def add_folder(self, location: str | Source) -> None:
        self.add(*list_folder(location, self._inputs))

    def add(self, files: list[Source], skipped: list[Skipped]) -> None:
        if self._is_output:
            files = [file for file in files if not self._is_output(file.name)]
            skipped = [entry for entry in skipped if not self._is_output(entry.name)]
        self.skipped += skipped
        prefixes = _pack_prefixes(files) if self._inputs.is_data_set else ()
        for file in files:
            if prefixes and file.name.startswith(prefixes):
                self.skip(file, "pack-output")
            elif not self._takes_any_bytes and (file.is_binary or _is_binary_without_zeros(file)):
                self._add_binary(file)
            elif self._skips_pointers and _is_pointer(file):
                self.skip(file, "binary", "lfs-pointer")
            else:
                self.files.append(file)

    def skip(self, file: Source, reason: str, kind: str | None = None) -> None:
        self.skipped.append(Skipped(reason, file.name, file.size or 0, kind))

    def _add_binary(self, file: Source) -> None:
        inputs = self._inputs
        if file.extension in _NEVER_TEXT:
            return self.skip(file, "binary")
        kind = binary_kind(_start(file), file.extension) or "zeros"
        if kind in COLUMNAR or file.extension == PARQUET:
            reason, is_read = "data", inputs.reads_records
        elif kind == "archive" and is_folder(file, inputs):
            return self._add_archive(file) if inputs.is_data_set else self.skip(file, "archive")
        elif kind.startswith("utf-"):  # reading it gives the error that a named file gets
            reason, is_read = "utf-16", inputs.must_be_complete
        elif file.extension in JSON_LINES:  # damaged, which reading it will report
            reason, is_read = "data", inputs.reads_records
        else:
            return self.skip(file, "binary", None if kind in _NEVER_TEXT_KINDS else kind)
        return self.files.append(file) if is_read else self.skip(file, reason, kind)

    def _add_archive(self, archive: Source) -> None:
        """A glob has chosen the archive itself, so only those that exclude apply inside it."""
        exclusions = [glob for glob in self._inputs.glob if glob.startswith("!")]
        members, skipped = list_folder(archive, self._inputs.replace(glob=exclusions))
        for member in members:
            member.relative = f"{archive.relative}/{member.relative}"
        self.add(members, skipped)


def _is_binary_without_zeros(file: Source) -> bool:
    """A PDF may start with no zero byte, and a picture may be a pointer of Git LFS."""
    is_suspect = file.extension in _NEVER_TEXT or file.extension == ".pdf"
    return is_suspect and binary_kind(_start(file)) is not None


def _is_pointer(file: Source) -> bool:
    try:
        return (file.size or 0) in _POINTER_SIZES and refused_kind(file) == "lfs-pointer"
    except BadInput:
        return False


def _start(file: Source) -> bytes:
    try:
        return peek(file, SNIFF_BYTES)
    except BadInput:
        return b""


def _pack_prefixes(files: list[Source]) -> tuple[str, ...]:
    """What the names start with of the manifests, shards and checkpoints that `pack` has left."""
    prefixes = set()
    for file in files:
        name = file.name
        if name.endswith(".manifest.json") and b'"tokcli-pack"' in _start(file)[:100]:
            prefixes.add(name.removesuffix(".manifest.json"))
        elif name.endswith(".receipt") and ".unfinished" in name:
            prefixes.add(name.rpartition(".unfinished")[0])
    endings = (".manifest.json", ".unfinished", "_train_0", "_val_0")
    folders = [prefix.removesuffix("nanogpt") for prefix in prefixes if prefix.endswith("nanogpt")]
    return (
        *(prefix + ending for prefix in prefixes for ending in endings),
        *(folder + name for folder in folders for name in ("train.bin", "val.bin")),
    )
