"""Extends a tokenizer in memory, and measures what that changed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tokcli.engine.conversion.convert import Conversion, convert_exactly
from tokcli.engine.conversion.samples import NAMED_SAMPLES
from tokcli.engine.conversion.targets import target_of
from tokcli.engine.conversion.token_bytes import token_bytes
from tokcli.engine.conversion.verify import Mismatch, Tokenization, try_encode
from tokcli.engine.documents.reader import Documents
from tokcli.engine.errors import Message, Option, OptionError
from tokcli.engine.formats.model_folder.source import Source
from tokcli.engine.formats.tokenizer_json.reader import JsonModel
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.util.files import is_folder
from tokcli.tools.chat.templates import BuiltIn
from tokcli.tools.extend.additions import add_tokens, check_named
from tokcli.tools.extend.builder import VocabBuilder
from tokcli.tools.extend.chat_format import chat_format
from tokcli.tools.extend.corpus import PretokenCorpus
from tokcli.tools.extend.loaders import loader_problems
from tokcli.tools.extend.padding import padded
from tokcli.tools.extend.renaming import read_renames, with_new_names
from tokcli.tools.extend.result import ExtendResult, ExtensionToken, Saving, SideEffects
from tokcli.tools.extend.script_filter import ANY, Script, main_script
from tokcli.tools.extend.trainer import ContinuedTrainer

_MAX_EXAMPLES = 5


@dataclass(frozen=True, kw_only=True)
class ExtendOptions:
    """The keywords of `extend`, with its lists of tokens read and its corpora listed."""

    add: Sequence[str] = ()
    special: Sequence[str] = ()
    rename: Sequence[str] = ()
    chat_template: str | None = None
    pad_to: int | None = None
    rows: int = 0  # of the model's embedding matrix, if there is one
    portable: bool = False
    corpus: Documents | None = None
    new: int = 0
    script: str | None = None
    min_count: int = 2
    eval: Documents | None = None
    lossy: bool = False
    model_type: str | None = None  # that of the config.json which will be beside the tokenizer


@dataclass(frozen=True)
class Extension:
    """Nothing is on disk until `conversion.write`."""

    conversion: Conversion[Tokenizer]
    result: ExtendResult
    template: BuiltIn | None = None

    def inheriting(self, source: Source) -> Source:
        """`source`, with the new names and stop tokens that its configs must be given."""
        names, chat = {one.old: one.new for one in self.result.renamed}, self.result.chat
        return replace(source, new_names=names, chat_stops=chat.stops if chat else ())


def build_extension(
    source: Tokenizer, path: str, options: ExtendOptions, observer: Observer = SILENT
) -> Extension:
    """Learns tokens, adds the named ones, and converts to the format that `path` names."""
    check_named([*options.add, *options.special])
    script = None if options.script in (None, ANY) else Script(options.script)
    base = source
    if renamed := read_renames(options.rename, source):
        base = Tokenizer.from_spec(with_new_names(source.spec, renamed), source.name)
    if target_of(path) == "hf" and not isinstance(source.spec.model, JsonModel):
        as_json = convert_exactly(base, path, options.lossy, observer, _other_format(".model"))
        base = Tokenizer.from_spec(as_json.spec, source.name)
    chat, special = None, options.special
    if options.chat_template is not None:
        chat = chat_format(options.chat_template, base.spec, special, observer)
        special = [*special, *chat.missing_from(base.spec)]

    builder = VocabBuilder(base)
    savings: tuple[Saving, ...] = ()
    if options.corpus is not None:
        corpus = PretokenCorpus(options.corpus, base, Option("corpus"))
        texts = {"corpus": corpus}
        if options.eval is not None:
            texts["held-out text"] = PretokenCorpus(options.eval, base, Option("eval"))
        if options.script is None:
            script = main_script(corpus.characters())
        before = builder.engine()
        ContinuedTrainer(builder, corpus, script, options.min_count, observer).train(options.new)
        after = builder.engine()
        savings = tuple(
            Saving(name, text.count(before), text.count(after), text.floor, text.words)
            for name, text in texts.items()
        )
    learned = len(builder.tokens)
    extended = add_tokens(builder, options.add, special, options.portable)
    if options.corpus is not None and not extended.old_ids:
        raise OptionError(
            "The corpus holds nothing new{} that occurs {} times or more. "
            "Add text, or see {} and {}.",
            f" in {script.name}" if script else "",
            options.min_count,
            Option("script"),
            Option("min_count"),
        )

    spec, setup = chat.applied(extended.spec) if chat else (extended.spec, None)
    if chat:  # a single file has no place for a template, so `extend` saves it beside that
        has_place = is_folder(path) or target_of(path) == "gguf"
        spec = replace(spec, chat_templates={"default": chat.template.source} if has_place else {})
    spec, reserved = padded(spec, options.pad_to, options.rows) if options.pad_to else (spec, ())

    in_memory = Tokenizer.from_spec(spec, f"{source.name}, once extended,")
    better = _other_format(".json")
    if target_of(path) == "gguf" and options.add and not options.portable:
        better = Message("use {}", Option("portable", True))
    conversion = convert_exactly(in_memory, path, options.lossy, observer, better)
    tokenizer, vocabulary = conversion.converted, conversion.converted.vocabulary
    _warn_of_spaces(base, tokenizer, options.add, observer)
    problems = loader_problems(base, tokenizer, extended, options.model_type, bool(learned))
    result = ExtendResult(
        source=source,
        tokenizer=tokenizer,
        paths=conversion.paths,
        tokens=tuple(
            ExtensionToken(id, vocabulary.text(id), vocabulary.kind(id), old_ids)
            for id, old_ids in extended.old_ids.items()
        ),
        requested=options.new,
        learned=learned,
        script=script.name if script else None,
        already_present=tuple(extended.already_present),
        renamed=renamed,
        reserved=reserved,
        chat=setup,
        savings=savings,
        changed=_side_effects(source, tokenizer),
        loaders=tuple(problems) if conversion.target == "hf" else (),
        skipped_files=options.corpus.skipped_files if options.corpus else (),
    )
    return Extension(conversion, result, chat.template if chat else None)


def _other_format(extension: str) -> Message:
    return Message("name a {} for {}", extension, Option("output"))


def _warn_of_spaces(
    old: Tokenizer, new: Tokenizer, words: Sequence[str], observer: Observer
) -> None:
    """Warns once if a text with one of `words` round-tripped before, and no longer does."""
    for text in (template.format(word) for word in words for template in ("a {} b", "a {}, b")):
        before, after = (one.decode(try_encode(one, text.encode()) or ()) for one in (old, new))
        if before == text and after != text:
            observer.warning(
                Message(
                    "This kind of tokenizer does not keep the spaces around an added token: "
                    "{} now decodes as {}. A word added with {} or learned with {} keeps them.",
                    repr(text),
                    repr(after),
                    Option("portable", True),
                    Option("corpus"),
                )
            )
            return


def _side_effects(old: Tokenizer, new: Tokenizer) -> SideEffects:
    def changed(text: bytes) -> bool:
        is_utf8 = text.decode(errors="ignore").encode() == text
        return is_utf8 and try_encode(old, text) != try_encode(new, text)

    texts = list(filter(changed, token_bytes(old).values()))
    examples = tuple(
        Mismatch(text.decode(), Tokenization.of(old, text), Tokenization.of(new, text))
        for text in texts[:_MAX_EXAMPLES]
    )
    samples = tuple(name for name, text in NAMED_SAMPLES.items() if changed(text.encode()))
    return SideEffects(samples, len(texts), examples)
