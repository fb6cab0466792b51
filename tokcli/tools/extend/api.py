"""An extension from start to end, and what it changed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from tokcli.engine.conversion.caveats import token_bytes
from tokcli.engine.conversion.convert import Conversion, convert, target_of
from tokcli.engine.conversion.samples import NAMED_SAMPLES
from tokcli.engine.conversion.verify import Mismatch, Tokenization, try_encode
from tokcli.engine.documents.reader import Documents
from tokcli.engine.errors import TokcliError
from tokcli.engine.formats.tokenizer_json.reader import JsonModel
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.extend.additions import add_tokens, check_named
from tokcli.tools.extend.builder import VocabBuilder
from tokcli.tools.extend.corpus import PretokenCorpus, TokenCount
from tokcli.tools.extend.script_filter import ANY, Script, main_script
from tokcli.tools.extend.trainer import ContinuedTrainer

_MAX_EXAMPLES = 5
_NEAR_FLOOR = 1.1
# Whole words and their punctuation come to less than this, so above it the split cuts words.
_HIGH_FLOOR = 1.8


@dataclass(frozen=True, kw_only=True)
class ExtendOptions:
    """Each field is the flag of that name."""

    add: Sequence[str] = ()
    special: Sequence[str] = ()
    corpus: Documents | None = None
    new: int = 0
    script: str | None = None
    min_count: int = 2
    eval: Documents | None = None
    lossy: bool = False


@dataclass(frozen=True)
class Saving:
    name: str
    before: TokenCount
    after: TokenCount
    floor: int  # the pieces that the split makes, each of which takes a token at least
    words: int | None

    @property
    def saved(self) -> int:
        return self.before.tokens - self.after.tokens

    @property
    def split_is_the_limit(self) -> bool:
        cuts_words = self.words is not None and self.floor > _HIGH_FLOOR * self.words
        return cuts_words and self.after.tokens <= _NEAR_FLOOR * self.floor


@dataclass(frozen=True)
class SideEffects:
    """What is now cut differently."""

    samples: list[str]  # the names of the built-in passages
    tokens: int  # how many of the old vocabulary's own texts
    examples: list[Mismatch]


@dataclass(frozen=True)
class Extension:
    """Nothing is on disk until `conversion.write`."""

    source: Tokenizer
    conversion: Conversion
    old_ids: dict[int, tuple[int, ...]]  # for each new ID, the old tokens of its text
    learned: int  # the first of them came from the corpus
    wanted: int
    script: str | None
    present: list[str]
    savings: list[Saving]
    changes: SideEffects

    @property
    def tokenizer(self) -> Tokenizer:
        return cast(Tokenizer, self.conversion.converted)


def extend(
    source: Tokenizer, path: str, options: ExtendOptions, observer: Observer = SILENT
) -> Extension:
    check_named([*options.add, *options.special])
    script = None if options.script in (None, ANY) else Script(options.script)
    base = source
    if target_of(path) == "hf" and not isinstance(source.spec.model, JsonModel):
        lowered = _verified(source, path, options, observer, "name a .model for -o, or add --lossy")
        base = Tokenizer.from_spec(lowered.spec, source.name)

    builder, savings = VocabBuilder(base), []
    if options.corpus is not None:
        texts = {"corpus": PretokenCorpus(options.corpus, base, "--corpus")}
        if options.eval is not None:
            texts["held-out text"] = PretokenCorpus(options.eval, base, "--eval")
        if options.script is None:
            script = main_script(texts["corpus"].characters())
        old = builder.engine()
        ContinuedTrainer(builder, texts["corpus"], script, options.min_count, observer).learn(
            options.new
        )
        new = builder.engine()
        savings = [Saving(n, t.cost(old), t.cost(new), t.floor, t.words) for n, t in texts.items()]
    learned = len(builder.tokens)
    grown = add_tokens(builder, options.add, options.special)
    if options.corpus is not None and not grown.old_ids:
        where = f" in {script.name}" if script else ""
        raise TokcliError(
            f"The corpus holds nothing new{where} that occurs {options.min_count} times or more. "
            "Add text, or see --script and --min-count."
        )

    extended = Tokenizer.from_spec(grown.spec, f"{source.name}, once extended,")
    conversion = _verified(extended, path, options, observer, "name a .json for -o, or add --lossy")
    _warn_of_spaces(base, cast(Tokenizer, conversion.converted), options.add, observer)
    return Extension(
        source,
        conversion,
        grown.old_ids,
        learned,
        options.new,
        script.name if script else None,
        grown.present,
        savings,
        _side_effects(source, cast(Tokenizer, conversion.converted)),
    )


def _verified(
    tokenizer: Tokenizer, path: str, options: ExtendOptions, observer: Observer, remedy: str
) -> Conversion:
    conversion = convert(tokenizer, path)
    if not conversion.exact:
        if not options.lossy:
            raise conversion.refusal(remedy)
        observer.warning(f"The new format is not exact. {conversion.reasons[0]}")
    for note in conversion.notes:
        observer.notice(note)
    return conversion


def _warn_of_spaces(
    old: Tokenizer, new: Tokenizer, words: Sequence[str], observer: Observer
) -> None:
    for text in (frame.format(word) for word in words for frame in ("a {} b", "a {}, b")):
        before, decoded = (one.decode(try_encode(one, text.encode()) or ()) for one in (old, new))
        if decoded != text == before:
            return observer.warning(
                f"This kind of tokenizer does not keep the spaces around an added token: "
                f"{text!r} now decodes as {decoded!r}. Tokens learned with --corpus keep them."
            )
    return None


def _side_effects(old: Tokenizer, new: Tokenizer) -> SideEffects:
    def changed(text: bytes) -> bool:
        is_text = text.decode(errors="ignore").encode() == text
        return is_text and try_encode(old, text) != try_encode(new, text)

    texts = list(filter(changed, token_bytes(old).values()))
    examples = [
        Mismatch(t.decode(), Tokenization.of(old, t), Tokenization.of(new, t))
        for t in texts[:_MAX_EXAMPLES]
    ]
    samples = [name for name, text in NAMED_SAMPLES.items() if changed(text.encode())]
    return SideEffects(samples, len(texts), examples)
