"""The classes that transformers runs in Python, and whose steps tokcli has too.

Such a class reads no tokenizer.json. It cuts a text at its added tokens, which keep the IDs that
the folder lists, and tokenizes each part alone. Each function here takes the folder's main file.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from tokcli.engine import spec as s
from tokcli.engine.formats import vocab_files
from tokcli.engine.formats.classes.families import NFC, STRIP_SPACE, UNMARK, literal, regex
from tokcli.engine.formats.classes.settings import Settings
from tokcli.engine.formats.json_fields import parse_json, short_repr
from tokcli.engine.formats.limits import Malformed, check_size
from tokcli.engine.formats.vocab_tables import ids_by_token, tokens_by_id
from tokcli.engine.util.byte_level import to_byte_level

_UNPRINTABLE = regex(r"[\x00-\x08\x0b-\x1f\x{7f}-\x{a0}\x{ad}\x{200b}]")
_OTHER_SPACES = regex("[\u2002\u2003\u2005\u2008-\u200a\u202f\u3000\ufffc]")
_PYTHON_WHITESPACE = regex(r"[\s\x1c-\x1f]+")


def sentencepiece(data: bytes, settings: Settings) -> s.Spec:
    from tokcli.engine.formats.sentencepiece.reader import read_sentencepiece

    if not settings.stated.get("legacy", True):
        raise _unmatched("legacy set to false")
    file = read_sentencepiece(data)
    return replace(file, added=(*file.added, *settings.listed), decoders=(*UNMARK, STRIP_SPACE))


def gpt_sw3(data: bytes, settings: Settings) -> s.Spec:
    spec = sentencepiece(data, settings)
    cleaning = s.Replace(_UNPRINTABLE, ""), s.Replace(_OTHER_SPACES, " "), NFC
    return replace(spec, normalizers=(*cleaning, *spec.normalizers))


def esm(data: bytes, settings: Settings) -> s.Spec:
    """Every token is found as an added one. Each word that is left between them is unknown."""
    file = vocab_files.read_bare_wordpiece(data)
    vocab = ids_by_token(file.model)
    return s.Spec(
        added=(*_ordinary(vocab), *settings.listed),
        pre_tokenizers=(s.Split(_PYTHON_WHITESPACE, "removed"),),
        model=s.WordLevel(tokens_by_id(vocab, "the vocabulary"), _id_of("unk", vocab, settings)),
        format=file.format,
    )


def characters(data: bytes, settings: Settings) -> s.Spec:
    """A token for each character. A vocab.json of MMS holds a vocabulary for each language."""
    file = parse_json(data)
    language = settings.stated.get("target_lang")
    vocab = file.child(language).values if isinstance(language, str) else file.values
    tokens = tokens_by_id(vocab, "the vocabulary")
    check_size(len(tokens))
    return s.Spec(
        added=tuple(settings.listed),
        model=s.MergeBpe(tokens, (), _id_of("unk", vocab, settings)),
        decoders=(s.Fuse(),),
        format="vocab.json",
    )


def wav2vec2(data: bytes, settings: Settings) -> s.Spec:
    """A space is the delimiter. A longer token, such as <pad>, takes the whitespace around it."""
    if settings.flag("do_lower_case"):
        raise _unmatched("do_lower_case, which puts text in capitals")
    spec = characters(data, settings)
    vocab = ids_by_token(spec.model)
    delimiter_id = _id_of("word_delimiter", vocab, settings)
    delimiter = str(spec.model.tokens[delimiter_id])
    longer = _ordinary({text: id for text, id in vocab.items() if len(text) > 1})
    return replace(
        spec,
        added=(
            *_ordinary({delimiter: delimiter_id}),
            *spec.added,
            *(replace(token, lstrip=True, rstrip=True) for token in longer),
        ),
        normalizers=(s.Replace(literal(" "), delimiter),),
        decoders=(s.Replace(literal(delimiter), " "), s.Fuse()),
    )


def byt5(_: bytes, settings: Settings) -> s.Spec:
    return _bytes_after(("pad", "eos", "unk"), settings, strips=True)


def perceiver(_: bytes, settings: Settings) -> s.Spec:
    return _bytes_after(("pad", "bos", "eos", "mask", "cls", "sep"), settings, strips=False)


def _bytes_after(roles: tuple[str, ...], settings: Settings, strips: bool) -> s.Spec:
    """The 256 bytes follow the special tokens, which `strips` lets take whitespace by default."""
    first = []
    for id, role in enumerate(roles):
        key = f"{role}_token"
        if (token := settings.token(key)) is None:
            raise _unmatched(f"no {key}")
        if strips and not isinstance(settings.stated.get(key), dict):
            token = replace(token, lstrip=True, rstrip=True)
        first.append(replace(token, id=id))
    texts = [token.text for token in first]
    if len(set(texts)) < len(texts):
        raise _unmatched("one token in two roles")
    return s.Spec(
        added=(*first, *settings.listed),
        pre_tokenizers=(s.ByteLevel(use_regex=False),),
        model=s.MergeBpe((*texts, *to_byte_level(bytes(range(256)))), ()),
        decoders=(s.ByteLevelDecoder(),),
        format="a class with no vocabulary file",
    )


def number_added(
    spec: s.Spec, unlisted: Iterable[s.AddedToken], settings: Settings
) -> tuple[s.AddedToken, ...]:
    """Of two added tokens with one ID, the later counts. `unlisted` ones follow the vocabulary."""
    added = {token.id: token for token in spec.added}
    vocab = ids_by_token(spec.model) | {token.text: token.id for token in added.values()}
    for token in unlisted:
        if token.text not in vocab and len(vocab) in vocab.values():
            raise _unmatched(f"a gap in its IDs, and no ID for {short_repr(token.text)}")
        id = vocab.setdefault(token.text, len(vocab))
        added[id] = s.AddedToken(id, token.text)  # it is added by its text, without its options
    if any(token.single_word for token in added.values()):
        raise _unmatched("a single_word token")

    special = {token.text for _, token in settings.named()}
    special.update(token.text for token in (*spec.added, *added.values()) if token.special)
    special.discard(settings.text("word_delimiter_token") or "")  # any space gives it
    return tuple(
        replace(token, special=token.text in special, normalized=False)
        for _, token in sorted(added.items())
        if token.text
    )


def _ordinary(vocab: Mapping[str, int]) -> list[s.AddedToken]:
    return [s.AddedToken(id, text, special=False) for text, id in vocab.items()]


def _id_of(role: str, vocab: Mapping[str, int], settings: Settings) -> int:
    text = settings.text(f"{role}_token")
    if text is None or text not in vocab:
        raise Malformed(f"it lacks the {role}_token of its class, so it is cut or another model's.")
    return vocab[text]


def _unmatched(setting: str) -> Malformed:
    return Malformed(
        f"tokcli cannot match its class with {setting}.\nUse transformers for this model."
    )
