"""A conversion from start to end: convert the Spec, serialise it, read it back, and verify."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, TypeVar

from tokcli.engine import formats
from tokcli.engine.conversion.caveats import Caveats
from tokcli.engine.conversion.llama_cpp import as_llama_cpp_runs
from tokcli.engine.conversion.saving import save_json
from tokcli.engine.conversion.targets import TITLES, Target, target_of
from tokcli.engine.conversion.to_gguf import read_back_gguf, to_gguf
from tokcli.engine.conversion.to_json import to_json
from tokcli.engine.conversion.to_sentencepiece import to_sentencepiece
from tokcli.engine.conversion.to_tiktoken import to_tiktoken
from tokcli.engine.conversion.verify import CheckCounts, Mismatch, Verification
from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.urls import check_not_url
from tokcli.engine.errors import Call, Message, Option, TokcliError
from tokcli.engine.formats.model_folder.destination import Destination
from tokcli.engine.formats.model_folder.source import NO_SOURCE, Source
from tokcli.engine.formats.model_folder.writer import replace_files
from tokcli.engine.formats.tiktoken.writer import dump_rank_file
from tokcli.engine.formats.tokenizer_json.reader import JsonModel
from tokcli.engine.formats.tokenizer_json.writer import dump_tokenizer_json
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.runtime.base import BaseTokenizer
from tokcli.engine.spec import Spec
from tokcli.engine.util.file_sets import write_together
from tokcli.engine.util.filenames import RANK_COMPANION
from tokcli.engine.util.files import is_folder

TokenizerT = TypeVar("TokenizerT", bound=BaseTokenizer)

_FILE_NAMES = {
    "tiktoken": "tokenizer.tiktoken",
    "sentencepiece": "tokenizer.model",
    "gguf": "tokenizer.gguf",
}
_CONVERTERS = {
    "hf": to_json,
    "tiktoken": to_tiktoken,
    "sentencepiece": to_sentencepiece,
    "gguf": to_gguf,
}


@dataclass(frozen=True)
class Conversion(Generic[TokenizerT]):
    """A tokenizer in its new format, verified. Nothing is on disk until `write`."""

    source: TokenizerT
    converted: TokenizerT  # as read back from what will be written
    target: Target
    path: str
    checks: tuple[CheckCounts, ...]
    mismatch: Mismatch | None
    reasons: tuple[str, ...]  # why it is not exact
    exceptions: tuple[str, ...]  # rare texts that differ, though it counts as exact
    notes: tuple[str, ...]
    spec: Spec  # as it will be written
    files: dict[str, bytes]  # by path

    @property
    def exact(self) -> bool:
        return not self.reasons

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(self.files)

    def refusal(self, remedy: Message) -> Message:
        """The error's message for a conversion that is not exact."""
        example = f": {self.mismatch.text!a:.70} would change" if self.mismatch else ""
        return Message(
            "{} does not convert exactly to {}{}.\n{} Nothing was written; {}.",
            self.source.name,
            TITLES[self.target],
            example,
            self.reasons[0],
            remedy,
        )

    def write(self, observer: Observer = SILENT, source: Source = NO_SOURCE) -> None:
        """A folder for transformers inherits the settings of `source`."""
        if self.target == "hf" and is_folder(self.path):
            save_json(self.spec, self.path, observer, source)
            return
        if is_folder(self.path):
            files = {os.path.basename(path): data for path, data in self.files.items()}
            replace_files(Destination(Path(self.path), self.source.spec, source), files, observer)
            return
        paths = {Path(path): data for path, data in self.files.items()}
        guard = Path(self.path + RANK_COMPANION) if self.target == "tiktoken" else [*paths][-1]
        write_together(paths, guard)  # the last is the only file, or else trim's map of IDs


def convert(
    source: TokenizerT,
    path: str | os.PathLike[str],
    target: Target | None = None,
    corpus: Documents | None = None,
) -> Conversion[TokenizerT]:
    """Converts `source` in memory, to `target` or else to the format that `path` names."""
    path, target, caveats = os.fspath(path), target or target_of(path), Caveats()
    spec = _CONVERTERS[target](source, caveats)
    files = _serialise(spec, target, path)
    data, *companion = files.values()
    companions = {RANK_COMPANION: companion[0]} if companion else {}
    if target == "gguf":
        read_back = read_back_gguf(data, path)
    else:
        read_back = formats.read(data, path, companions=companions)
    keeps_templates = target == "hf" and is_folder(path)
    if keeps_templates:  # they are written as files of their own, beside `data`
        read_back = replace(read_back, chat_templates=spec.chat_templates)
    converted = source.from_spec(read_back, path)

    as_run = as_llama_cpp_runs(converted) if target == "gguf" else converted
    verification = Verification(source, as_run)
    verification.run(corpus)
    if converted.frame(True) != source.frame(True):
        caveats.notes.append(
            Message(
                "The file does not say which tokens {} puts around a text.", Option("add_special")
            )
        )
    if source.spec.chat_templates and not converted.spec.chat_templates:
        caveats.notes.append("The chat template is left out: only a tokenizer.json folder has one.")
    return Conversion(
        source=source,
        converted=converted,
        target=target,
        path=path,
        checks=tuple(verification.checks),
        mismatch=verification.mismatch,
        reasons=tuple(verification.reasons(caveats)),
        exceptions=tuple(caveats.exceptions),
        notes=tuple(caveats.notes),
        spec=spec,
        files=files,
    )


def convert_exactly(
    tokenizer: TokenizerT, path: str, lossy: bool, observer: Observer, better: Message
) -> Conversion[TokenizerT]:
    """As `convert`, but a change of IDs needs `lossy`. The refusal recommends `better`."""
    conversion = convert(tokenizer, path)
    if not conversion.exact:
        if not lossy:
            remedy = Message("{}, or add {}", better, Option("lossy", True))
            raise TokcliError(conversion.refusal(remedy))
        observer.warning(Message("The new format is not exact. {}", conversion.reasons[0]))
    for note in (*conversion.exceptions, *conversion.notes):
        observer.notice(note)
    return conversion


def _serialise(spec: Spec, target: Target, path: str) -> dict[str, bytes]:
    if target == "hf":
        return {path: dump_tokenizer_json(spec)}
    if is_folder(path):
        path = os.path.join(path, _FILE_NAMES[target])
    if target == "tiktoken":
        ranks, companion = dump_rank_file(spec, Path(path).stem)
        return {path: ranks, path + RANK_COMPANION: companion}
    if target == "gguf":
        from tokcli.engine.formats.gguf.writer import dump_gguf  # it needs an extra

        return {path: dump_gguf(spec)}
    # protobuf is slow to import
    from tokcli.engine.formats.sentencepiece.writer import dump_sentencepiece

    return {path: dump_sentencepiece(spec)}


def save(tokenizer: BaseTokenizer, path: str | os.PathLike[str], source: Source) -> None:
    """`Tokenizer.save`. Only a change of format needs verifying."""
    check_not_url("path", os.fspath(path))
    if target_of(path) == "hf" and isinstance(tokenizer.spec.model, JsonModel):
        return save_json(tokenizer.spec, path, SILENT, source)
    conversion = convert(tokenizer, path)
    if not conversion.exact:
        remedy = Message("{} writes it anyway", Call("convert", Option("lossy", True)))
        raise TokcliError(conversion.refusal(remedy))
    return conversion.write(SILENT, source)
