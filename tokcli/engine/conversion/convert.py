"""A conversion from start to end: lower, write in memory, read back, prove, and save."""

from __future__ import annotations

import os
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tokcli.engine import formats
from tokcli.engine.conversion.caveats import Caveats
from tokcli.engine.conversion.to_json import to_json
from tokcli.engine.conversion.to_sentencepiece import to_sentencepiece
from tokcli.engine.conversion.to_tiktoken import to_tiktoken
from tokcli.engine.conversion.verify import CheckCounts, Mismatch, Verification
from tokcli.engine.documents.reader import Documents
from tokcli.engine.errors import TokcliError
from tokcli.engine.formats.saving import is_folder
from tokcli.engine.formats.tiktoken.writer import dump_rank_file
from tokcli.engine.formats.tokenizer_json.reader import JsonModel
from tokcli.engine.formats.tokenizer_json.writer import dump_tokenizer_json
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.runtime.base import BaseTokenizer
from tokcli.engine.spec import Spec
from tokcli.engine.util.filenames import RANK_COMPANION
from tokcli.engine.util.files import AtomicFile

Target = Literal["hf", "tiktoken", "sentencepiece"]

TITLES = {"hf": "tokenizer.json", "tiktoken": "a rank file", "sentencepiece": "a .model file"}
_EXTENSIONS: dict[str, Target] = {".tiktoken": "tiktoken", ".model": "sentencepiece"}
_FILE_NAMES = {"tiktoken": "tokenizer.tiktoken", "sentencepiece": "tokenizer.model"}
_CONVERTERS = {"hf": to_json, "tiktoken": to_tiktoken, "sentencepiece": to_sentencepiece}


def target_of(path: str | os.PathLike[str]) -> Target:
    """The format that a file's name asks for."""
    return "hf" if is_folder(path) else _EXTENSIONS.get(Path(path).suffix.lower(), "hf")


@dataclass(frozen=True)
class Conversion:
    """Nothing is on disk until `write`."""

    source: BaseTokenizer
    converted: BaseTokenizer  # as read back from what will be written
    target: Target
    path: str
    checks: list[CheckCounts]
    mismatch: Mismatch | None
    reasons: list[str]  # why it is not exact
    notes: list[str]
    spec: Spec  # as it will be written
    _files: dict[str, bytes]

    @property
    def exact(self) -> bool:
        return not self.reasons

    @property
    def paths(self) -> list[str]:
        return list(self._files)

    def refusal(self, remedy: str) -> TokcliError:
        where = f": {self.mismatch.text!a:.70} would change" if self.mismatch else ""
        return TokcliError(
            f"{self.source.name} does not convert exactly to {TITLES[self.target]}{where}.\n"
            f"{self.reasons[0]} Nothing was written; {remedy}."
        )

    def write(self, observer: Observer = SILENT) -> None:
        if self.target == "hf" and is_folder(self.path):
            formats.save(self.spec, self.path, observer)
            return
        if is_folder(self.path):
            os.makedirs(self.path, exist_ok=True)
        with ExitStack() as stack:  # no file is put in place before all are written
            for path, data in self._files.items():
                file = stack.enter_context(AtomicFile(path))
                file.write(data)
                file.flush()


def convert(
    source: BaseTokenizer,
    path: str | os.PathLike[str],
    target: Target | None = None,
    corpus: Documents | None = None,
) -> Conversion:
    path, target, caveats = os.fspath(path), target or target_of(path), Caveats()
    spec = _CONVERTERS[target](source, caveats)
    files = _serialise(spec, target, path)
    data, *companion = files.values()
    beside = {RANK_COMPANION: companion[0]} if companion else {}
    converted = source.from_spec(formats.read(data, path, companions=beside), path)

    verification = Verification(source, converted)
    verification.run(corpus)
    reasons = list(caveats.blockers)
    if not reasons and (extra := verification.extra_merges()):
        left, right, _ = map(converted.vocabulary.text, extra[0])
        reasons.append(f"That format would join {left!r} and {right!r}, as no merge here does.")
    if (difference := verification.mismatch) and not reasons:
        same_text = "".join(difference.before.tokens) == "".join(difference.after.tokens)
        likely = (
            caveats.likely_causes
            if same_text
            else caveats.likely_text_causes + caveats.likely_causes
        )
        reasons = likely[:1] or ["The two formats cut this text differently."]
    if converted.frame(True) != source.frame(True):
        caveats.notes.append("The file does not say which tokens --add-special puts around a text.")
    if source.spec.chat_templates and not (target == "hf" and is_folder(path)):
        caveats.notes.append("The chat template is left out: only a tokenizer.json folder has one.")
    found = verification.checks, verification.mismatch
    return Conversion(source, converted, target, path, *found, reasons, caveats.notes, spec, files)


def _serialise(spec: Spec, target: Target, path: str) -> dict[str, bytes]:
    if target == "hf":
        return {path: dump_tokenizer_json(spec)}
    if is_folder(path):
        path = os.path.join(path, _FILE_NAMES[target])
    if target == "tiktoken":
        ranks, companion = dump_rank_file(spec, Path(path).stem)
        return {path: ranks, path + RANK_COMPANION: companion}
    from tokcli.engine.formats.sentencepiece import (
        writer as piece_writer,  # protobuf is slow to import
    )

    return {path: piece_writer.dump_sentencepiece(spec)}


def save(tokenizer: BaseTokenizer, path: str | os.PathLike[str]) -> None:
    """`Tokenizer.save`. Only a change of format needs a proof."""
    if target_of(path) == "hf" and isinstance(tokenizer.spec.model, JsonModel):
        return formats.save(tokenizer.spec, path)
    conversion = convert(tokenizer, path)
    if not conversion.exact:
        raise conversion.refusal("`tokcli convert --lossy` writes it anyway")
    return conversion.write()
