"""Adds the tokens that the user names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import regex

from tokcli import _native
from tokcli.engine import spec as s
from tokcli.engine.compiler.pipeline import build_pipeline
from tokcli.engine.conversion.verify import try_encode
from tokcli.engine.errors import TokcliError
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.training.special_tokens import choose_specials
from tokcli.tools.extend.builder import NewToken, VocabBuilder

MAX_NAMED_TOKENS = 100_000
MAX_NAMED_BYTES = 1_000  # bytes
_WORD_EDGE = regex.compile(r"\A\w|\w\Z")


@dataclass(frozen=True)
class ExtendedSpec:
    spec: s.Spec
    old_ids: dict[int, tuple[int, ...]]  # for each new ID, the old tokens of its text
    present: list[str]  # what was asked for, and is a token already


def check_named(texts: Sequence[str]) -> None:
    if len(texts) > MAX_NAMED_TOKENS:
        raise TokcliError(
            f"{len(texts):,} tokens are named, and the limit is {MAX_NAMED_TOKENS:,}. "
            "To learn tokens from a text, use --corpus."
        )
    for text in texts:
        if not text or text.encode(errors="ignore").decode() != text:
            raise TokcliError(f"{text!r:.60} cannot be a token: it is empty or not UTF-8.")
        if len(text.encode()) > MAX_NAMED_BYTES:
            raise TokcliError(
                f"{text[:40]!r}… is over {MAX_NAMED_BYTES:,} bytes, the limit for a token. "
                "Put one on each line, or learn tokens from a text with --corpus."
            )


def add_tokens(
    builder: VocabBuilder, words: Sequence[str], specials: Sequence[str]
) -> ExtendedSpec:
    """Vocabulary entries come first, so that added tokens keep the last IDs, as is usual."""
    base, spec = builder.base, builder.base.spec
    pipeline = build_pipeline(spec.added, spec.normalizers, spec.pre_tokenizers)
    chosen = choose_specials(specials, like_bert=False, defaults=False, needs_unknown=False)
    if both := set(words) & set(chosen.tokens):
        raise TokcliError(f"{min(both)!r} is given to both --add and --special. Choose one.")

    ids = {spelling: id for id, spelling in enumerate(builder.spellings())}
    listed = {token.text: token for token in spec.added}
    present, matched, looks_up = [], [], False
    for word in dict.fromkeys(words):
        if word in listed:
            present.append(word)
        elif entries := _entries(builder, pipeline, word):
            fresh = [entry for entry in entries if entry not in ids]
            for entry in fresh:
                ids[entry] = builder.next_id
                builder.tokens.append(NewToken(entry, _old_ids(base, entry)))
            if any(len(_old_ids(base, entry)) != 1 for entry in entries):
                looks_up = True
            else:
                present.append(word)
        elif (len(old := _old_ids(base, word.encode())) == 1 and old[0] != base.unk_id) or (
            not builder.is_byte_level and word.encode() in ids
        ):
            present.append(word)
        else:
            matched.append(_added_token(word, spec))
    for text in chosen.tokens:
        if text in listed and listed[text].special:
            present.append(text)
        elif text in listed or text.encode() in ids or base.vocabulary.id_of(text) is not None:
            raise TokcliError(
                f"{text!r} is an ordinary token, and text that holds it would change its IDs. "
                "Spell the special one differently, as in <|name|>."
            )
        else:
            matched.append(s.AddedToken(0, text))

    model = builder.model()
    if looks_up and isinstance(model, s.MergeBpe):
        model = replace(model, ignore_merges=True)
    added = [replace(token, id=id) for id, token in enumerate(matched, builder.next_id)]
    listed |= {token.text: token for token in added}
    roles = {role: listed[chosen.tokens[place]].id for role, place in chosen.roles.items()}
    old_ids = {id: builder.old_ids(id) for id in range(builder.first_id, builder.next_id)}
    old_ids |= {token.id: _old_ids(base, token.text.encode()) for token in added}
    grown = replace(spec, added=(*spec.added, *added), model=model, roles={**spec.roles, **roles})
    return ExtendedSpec(grown, old_ids, present)


def _old_ids(base: Tokenizer, text: bytes) -> tuple[int, ...]:
    return tuple(try_encode(base, text) or ())


def _entries(builder: VocabBuilder, pipeline: _native.Pipeline, word: str) -> list[bytes]:
    """For byte-level BPE: the word with and without a space, where the split leaves it whole.

    Such an entry matches a whole piece or nothing, so `gene` never cuts ` general`.
    """
    spec = builder.base.spec
    if builder.base.model != "bpe" or not builder.is_byte_level or builder.prefix or builder.suffix:
        return []
    if _is_unspaced(word) or not spec.pre_tokenizers:
        return []
    forms = [word] if word[0].isspace() else [word, f" {word}"]
    cuts = [pipeline.pre_tokenize(form.encode(), False) for form in forms]
    running = pipeline.pre_tokenize(f"a {word.strip()} b".encode(), False)
    if len(cuts[0]) != 1 or len(running) < 3:
        return []
    return list(dict.fromkeys(cut[0][0] for cut in cuts if len(cut) == 1))


def _is_unspaced(word: str) -> bool:
    """In such a script a word has no edges, so a token that waited for them would never match."""
    _, _, _, unspaced_letters = _native.find_words(word.encode())
    return unspaced_letters > 0


def _added_token(word: str, spec: s.Spec) -> s.AddedToken:
    # Such a normalizer puts a space before the token itself, and before the text that follows it.
    prepends = any(isinstance(n, s.Prepend | s.SentencePieceNormalizer) for n in spec.normalizers)
    return s.AddedToken(
        0,
        word,
        special=False,
        normalized=not prepends,
        single_word=bool(_WORD_EDGE.search(word)) and not _is_unspaced(word),
        rstrip=any(isinstance(step, s.Prepend) for step in spec.normalizers),
    )
