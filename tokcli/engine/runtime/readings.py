"""Stored IDs whose tokenizer release 0.1.0 read in another way than we do.

That release gave some folders and GGUF files other IDs than their own libraries do. Correcting that
changed their fingerprints, and the IDs that were stored before still mean what they meant then.
The old reading is made only when a fingerprint does not match.
"""

from __future__ import annotations

from tokcli.engine.errors import NoLongerRead
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.runtime.base import BaseTokenizer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tokcli.engine.spec import Spec


class Readings:
    """A tokenizer as it is read today, or the error that refuses it, and as it was read before."""

    def __init__(self, today: BaseTokenizer | NoLongerRead, observer: Observer = SILENT) -> None:
        self.name = today.name
        self.fingerprint = "" if isinstance(today, NoLongerRead) else today.fingerprint
        self._today = today
        self._observer = observer
        self._old: BaseTokenizer | None = None

    @classmethod
    def load(cls, load: Callable[[], BaseTokenizer], observer: Observer) -> Readings:
        try:
            return cls(load(), observer)
        except NoLongerRead as refusal:
            return cls(refusal, observer)

    @classmethod
    def of(cls, tokenizer: BaseTokenizer | Readings, observer: Observer) -> Readings:
        return tokenizer if isinstance(tokenizer, Readings) else cls(tokenizer, observer)

    def today(self) -> BaseTokenizer:
        if isinstance(self._today, NoLongerRead):
            raise self._today
        return self._today

    def bearing(self, fingerprint: str, source: str) -> BaseTokenizer | None:
        """The reading with the fingerprint that the file `source` bears. The old one warns once."""
        if fingerprint == self.fingerprint:
            return self.today()
        if self._old is None and (old := _old_spec(self._today, fingerprint)):
            self._old = BaseTokenizer.from_spec(old, self.name)
            self._observer.warning(
                f"{source} was made by {self.name} {_since(self._today, old)}.\n"
                "Its IDs are read as they were meant, but may not be those that the model expects."
            )
        if self._old is not None and self._old.fingerprint == fingerprint:
            return self._old
        self.today()  # a refusal says more than a mismatch
        return None


def correction(today: BaseTokenizer | NoLongerRead, fingerprint: str) -> str | None:
    """If `fingerprint` is that of the old reading, words that name it and what was corrected."""
    old = _old_spec(today, fingerprint)
    return None if old is None else f"{today.name} {_since(today, old)}"


def _old_spec(today: BaseTokenizer | NoLongerRead, fingerprint: str) -> Spec | None:
    from tokcli.engine.spec.fingerprint import fingerprint as fingerprint_of

    old = today.uncorrected_spec if isinstance(today, NoLongerRead) else today._uncorrected_spec
    return old if old is not None and fingerprint_of(old) == fingerprint else None


def _since(today: BaseTokenizer | NoLongerRead, old: Spec) -> str:
    library = "llama.cpp" if old.format == "GGUF" else "transformers"
    if isinstance(today, NoLongerRead):
        return f"as tokcli 0.1.0 read it, before a correction refused it for not matching {library}"
    new = today.spec
    parts = {
        "vocabulary": old.model != new.model,
        "added tokens": set(old.added) != set(new.added),
        "normalizer": old.normalizers != new.normalizers,
        "split": old.pre_tokenizers != new.pre_tokenizers,
        "post-processor": (old.post.prefix, old.post.suffix) != (new.post.prefix, new.post.suffix),
    }
    *others, last = [part for part, differs in parts.items() if differs] or ["pipeline"]
    changed = f"{', '.join(others)} and {last}" if others else last
    return f"as tokcli 0.1.0 read it, before the correction of its {changed} to match {library}"
