"""Adds the tokens that the user names."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

import regex

from tokcli import _native
from tokcli.engine import spec as s
from tokcli.engine.compiler.pipeline import build_pipeline
from tokcli.engine.conversion.verify import try_encode
from tokcli.engine.errors import Option, OptionError, TokcliError
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.training.special_tokens import parse_specials
from tokcli.tools.extend.builder import NewToken, VocabBuilder
from tokcli.tools.extend.portable import add_pieces, marked_forms

MAX_NAMED_TOKENS = 100_000
MAX_NAMED_BYTES = 1_000
_WORD_EDGE = regex.compile(r"\A\w|\w\Z")


@dataclass(frozen=True)
class ExtendedSpec:
    spec: s.Spec
    old_ids: dict[int, tuple[int, ...]]  # for each new ID, the old tokens of its text
    already_present: list[str]  # what was asked for, and is a token already
    entries: set[bytes]  # the words' forms that are now one token of the model, and were not


def check_named(texts: Sequence[str]) -> None:
    if len(texts) > MAX_NAMED_TOKENS:
        raise OptionError(
            "{} tokens are named, and the limit is {}. To learn tokens from a text, use {}.",
            f"{len(texts):,}",
            f"{MAX_NAMED_TOKENS:,}",
            Option("corpus"),
        )
    for text in texts:
        if not text or text.encode(errors="ignore").decode() != text:
            raise TokcliError(f"{text!r:.60} cannot be a token: it is empty or not UTF-8.")
        if len(text.encode()) > MAX_NAMED_BYTES:
            raise OptionError(
                "{}… is over {} bytes, the limit for a token. "
                "Put one on each line, or learn tokens from a text with {}.",
                repr(text[:40]),
                f"{MAX_NAMED_BYTES:,}",
                Option("corpus"),
            )


def add_tokens(
    builder: VocabBuilder, words: Sequence[str], specials: Sequence[str], portable: bool
) -> ExtendedSpec:
    """Vocabulary entries come first, so that added tokens keep the last IDs, as is usual."""
    base, spec = builder.base, builder.base.spec
    pipeline = build_pipeline(spec.added, spec.normalizers, spec.pre_tokenizers)
    chosen = parse_specials(specials)
    if both := set(words) & set(chosen.tokens):
        names = Option("add"), Option("special")
        raise OptionError("{} is given to both {} and {}. Choose one.", repr(min(both)), *names)

    added_by_text = {token.text: token for token in spec.added}
    words = list(dict.fromkeys(words))
    forms = {
        word: _forms(builder, pipeline, word, portable)
        for word in words
        if word not in added_by_text
    }
    pieces = list(dict.fromkeys(piece for listed in forms.values() for piece in listed))
    fresh = add_pieces(builder, pieces) if portable else _add_entries(builder, pieces)
    known = set(builder.pieces())
    already_present, unnumbered = [], []
    for word in words:
        if forms.get(word):
            if fresh.isdisjoint(forms[word]):
                already_present.append(word)
        elif word in added_by_text or _is_token(builder, word, known):
            already_present.append(word)
        else:
            unnumbered.append(_added_token(word, spec, portable))
    for text in chosen.tokens:
        if text in added_by_text and added_by_text[text].special:
            already_present.append(text)
        elif (
            text in added_by_text
            or text.encode() in known
            or base.vocabulary.id_of(text) is not None
        ):
            raise TokcliError(
                f"{text!r} is an ordinary token, and text that holds it would change its IDs. "
                "Spell the special one differently, as in <|name|>."
            )
        else:
            unnumbered.append(s.AddedToken(0, text))

    model = builder.model()
    if fresh and not portable and isinstance(model, s.MergeBpe):
        model = replace(model, ignore_merges=True)
    added = [replace(token, id=id) for id, token in enumerate(unnumbered, builder.next_id)]
    added_by_text |= {token.text: token for token in added}
    roles = {role: added_by_text[text].id for role, text in chosen.role_texts.items()}
    old_ids = {id: builder.old_ids(id) for id in range(builder.first_id, builder.next_id)}
    old_ids |= {token.id: _old_ids(base, token.text.encode()) for token in added}
    extended = replace(
        spec, added=(*spec.added, *added), model=model, roles={**spec.roles, **roles}
    )
    return ExtendedSpec(extended, old_ids, already_present, fresh)


def _old_ids(base: Tokenizer, text: bytes) -> tuple[int, ...]:
    return tuple(try_encode(base, text) or ())


def _is_token(builder: VocabBuilder, word: str, pieces: Container[bytes]) -> bool:
    old_ids = _old_ids(builder.base, word.encode())
    if len(old_ids) == 1 and old_ids[0] != builder.base.unk_id:
        return True
    return not builder.is_byte_level and word.encode() in pieces


def _forms(
    builder: VocabBuilder, pipeline: _native.Pipeline, word: str, portable: bool
) -> list[bytes]:
    """The pieces of the model that will stand for the word. With none, it is an added token."""
    if builder.is_byte_level:
        return _entries(builder, pipeline, word)
    return marked_forms(builder, pipeline, word) if portable and _has_word_edge(word) else []


def _add_entries(builder: VocabBuilder, entries: Sequence[bytes]) -> set[bytes]:
    """Returns those that were not one token, which only `ignore_merges` will find."""
    known = set(builder.pieces())
    old_ids = {entry: _old_ids(builder.base, entry) for entry in entries}
    builder.tokens += [NewToken(entry, old_ids[entry]) for entry in entries if entry not in known]
    return {entry for entry, ids in old_ids.items() if len(ids) != 1}


def _entries(builder: VocabBuilder, pipeline: _native.Pipeline, word: str) -> list[bytes]:
    """For byte-level BPE: the word with and without a space, where the split leaves it whole.

    Such an entry matches a whole pre-token or nothing, so `gene` leaves ` general` alone.
    """
    spec = builder.base.spec
    if builder.base.model != "bpe" or not builder.is_byte_level or builder.prefix or builder.suffix:
        return []
    if _is_unspaced(word) or not spec.pre_tokenizers:
        return []
    forms = [word] if word[0].isspace() else [word, f" {word}"]
    splits = [pipeline.pre_tokenize(form.encode(), False) for form in forms]
    in_sentence = pipeline.pre_tokenize(f"a {word.strip()} b".encode(), False)
    if len(splits[0]) != 1 or len(in_sentence) < 3:
        return []
    return list(dict.fromkeys(split[0][0] for split in splits if len(split) == 1))


def _is_unspaced(word: str) -> bool:
    """Whether its script puts no spaces between words, where `single_word` would never match."""
    _, _, _, unspaced_letters = _native.find_words(word.encode())
    return unspaced_letters > 0


def _has_word_edge(word: str) -> bool:
    return bool(_WORD_EDGE.search(word)) and not _is_unspaced(word)


def _added_token(word: str, spec: s.Spec, portable: bool) -> s.AddedToken:
    if portable:  # llama.cpp looks for it in the raw text, whatever is around it
        return s.AddedToken(0, word, special=False)
    # A prepending normalizer would put a space before the token, and before the text after it.
    prepends = any(isinstance(n, s.Prepend | s.SentencePieceNormalizer) for n in spec.normalizers)
    return s.AddedToken(
        0,
        word,
        special=False,
        normalized=not prepends,
        single_word=_has_word_edge(word),
        rstrip=any(isinstance(step, s.Prepend) for step in spec.normalizers),
    )
