"""Reads the files that came before tokenizer.json: vocab.json with merges.txt, and vocab.txt.

They hold no pipeline. It is GPT-2's or BERT's, unless the folder names a class: see `classes`.
"""

from __future__ import annotations

from collections.abc import Mapping

from tokcli.engine import spec as s
from tokcli.engine.errors import Message
from tokcli.engine.formats.json_fields import Fields, lines_of, parse_json, short_repr
from tokcli.engine.formats.limits import Malformed, check_size
from tokcli.engine.formats.roles import infer_roles
from tokcli.engine.formats.tokenizer_json.post_processors import bert_post, roberta_post
from tokcli.engine.formats.vocab_tables import merge_ids, tokens_by_id
from tokcli.engine.spec.patterns import PATTERNS, split_by
from tokcli.engine.util.byte_level import BYTE_OF, from_byte_level
from tokcli.engine.util.filenames import CONFIG

_LIKE_GPT2 = {"", "GPT2", "Roberta", "Bart", "Longformer", "LED", "CodeGen", "Deberta"}
_LIKE_BERT = {"", "Bert", "DistilBert", "Electra", "MobileBert", "ConvBert", "SqueezeBert"}
_BPE_FORMAT = "vocab.json and merges.txt"
_ROBERTA_SPECIALS = ("<s>", "</s>", "<pad>", "<unk>", "<mask>")
_BERT_SPECIALS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")


def _family(config: Fields) -> str:
    name = config.get("tokenizer_class", str, "")
    return name.removesuffix("Fast").removesuffix("Tokenizer")


def _unknown_class(config: Fields) -> Malformed:
    return Malformed(
        f"its pipeline is in the code of {short_repr(config.get('tokenizer_class', str))}, which "
        "tokcli does not know. Save it as tokenizer.json with transformers."
    )


def _added(specials: tuple[str, ...], vocab: Mapping[str, int]) -> tuple[s.AddedToken, ...]:
    found = sorted((vocab[text], text) for text in specials if text in vocab)
    return tuple(s.AddedToken(id, text, lstrip=text == "<mask>") for id, text in found)


def _is_byte_level(vocab: Mapping[str, int]) -> bool:
    return "Ġ" in vocab and "a</w>" not in vocab


def lone_vocabulary(vocab: Mapping[str, int]) -> Malformed:
    if _is_byte_level(vocab):
        return Malformed(
            "it holds a vocabulary only. Put its merges.txt beside it, and name it vocab.json."
        )
    return Malformed(
        "it holds a vocabulary only, and how text is split is in the model's code, as with "
        "wav2vec2 and Marian. It needs the model's config files beside it, undamaged."
    )


def _merge_model(vocab: Mapping[str, int], merges: bytes) -> tuple[s.MergeBpe, dict[str, int]]:
    """The model, and those of its tokens that no merge builds."""
    tokens = tokens_by_id(vocab, "the vocabulary")
    try:
        pairs = merge_ids(filter(None, lines_of(merges)), vocab)
    except Malformed as error:
        raise Malformed(Message("in its merges, {}", error)) from None
    # No merge builds a special token. If none builds an ordinary word either, some are missing.
    built = {f"{tokens[left]}{tokens[right]}" for left, right in pairs}
    unbuilt = {text: id for text, id in vocab.items() if text not in built and text not in BYTE_OF}
    if "a</w>" not in vocab:
        spaced = (text for text in unbuilt if text[:1] == "Ġ")
        words = [text for text in spaced if (from_byte_level(text) or b"").strip()]
    elif "Ġ" in vocab:  # CLIP marks a word's end in place of its start
        words = [text for text in unbuilt if text.endswith("</w>") and len(text) > len("a</w>")]
    else:
        words = []
    if words:
        raise Malformed(
            f"no merge builds {short_repr(words[0])}, so merges.txt is cut. Fetch it again."
        )
    return s.MergeBpe(tokens, pairs), unbuilt


def read_bare_bpe(data: bytes, merges: bytes) -> s.Spec:
    """The model alone, for a class that brings the rest."""
    model, _ = _merge_model(parse_json(data).values, merges)
    check_size(len(model.tokens))
    return s.Spec(model=model, format=_BPE_FORMAT)


def read_bpe(file: Fields, merges: bytes, config: Fields, pattern: str | None) -> s.Spec:
    vocab = file.values
    model, unbuilt = _merge_model(vocab, merges)
    if not _is_byte_level(vocab):
        raise Malformed(
            "it is not a byte-level vocabulary like GPT-2's, and does not say how text is split. "
            "Save it as tokenizer.json with transformers."
        )

    normalizers: tuple[s.Normalizer, ...] = ()
    if _family(config) == "Qwen2":
        normalizers, pattern = (s.UnicodeForm("nfc"),), pattern or PATTERNS["qwen"]
    elif pattern is None and _family(config) not in _LIKE_GPT2:
        raise _unknown_class(config)
    byte_level = s.ByteLevel(config.get("add_prefix_space", bool, False), pattern is None)
    split = () if pattern is None else (split_by(pattern),)

    added, post = _added(("<|endoftext|>",), unbuilt), s.PostProcessor()
    if unbuilt.get("<s>") == 0 and unbuilt.get("</s>") == 2 and _family(config) != "GPT2":
        added, post = _added(_ROBERTA_SPECIALS, unbuilt), roberta_post(0, 2)
    return s.Spec(
        added=added,
        normalizers=normalizers,
        pre_tokenizers=(*split, byte_level),
        model=model,
        post=post,
        decoders=(s.ByteLevelDecoder(),),
        roles=infer_roles(added, post, {}),
        format=_BPE_FORMAT,
    )


def _numbered_lines(data: bytes) -> dict[str, int]:
    lines = lines_of(data)
    check_size(len(lines))
    return {line: id for id, line in enumerate(lines)}


def read_bare_wordpiece(data: bytes) -> s.Spec:
    """The model alone, for a class that brings the rest."""
    tokens = tokens_by_id(_numbered_lines(data), "the vocabulary")
    return s.Spec(model=s.WordPiece(tokens, None), format="vocab.txt")


def read_wordpiece(data: bytes, config: Fields) -> s.Spec:
    if _family(config) not in _LIKE_BERT:
        raise _unknown_class(config)
    vocab = _numbered_lines(data)
    if "[UNK]" not in vocab:
        raise Malformed("it lacks [UNK], so it is cut or no vocabulary for BERT.")
    # An uncased vocabulary has no capitals, except in special tokens such as [CLS] and <S>.
    uncased = not any("A" <= token[:1] <= "Z" for token in vocab)
    lowercase = config.get("do_lower_case", bool, uncased)
    normalizer = s.BertNormalizer(
        pad_chinese=config.get("tokenize_chinese_chars", bool, True),
        strip_accents=config.get("strip_accents", bool, lowercase),
        lowercase=lowercase,
    )
    added = _added(_BERT_SPECIALS, vocab)
    roles = infer_roles(added, s.PostProcessor(), {})
    wraps = "cls" in roles and "sep" in roles
    return s.Spec(
        added=added,
        normalizers=(normalizer,),
        pre_tokenizers=(s.BertSplit(),),
        model=s.WordPiece(tokens_by_id(vocab, "the vocabulary"), roles["unk"]),
        post=bert_post(roles["cls"], roles["sep"]) if wraps else s.PostProcessor(),
        decoders=(s.WordPieceDecoder(),),
        roles=roles,
        format="vocab.txt",
        notices=() if "do_lower_case" in config else (_case_notice(uncased),),
    )


def _case_notice(uncased: bool) -> str:
    if uncased:
        guess = "has no capitals, so it is taken as uncased: text loses its case and its accents"
    else:
        guess = "has capitals, so it is taken as cased: text keeps its case and its accents"
    return (
        f"The vocabulary {guess}.\n"
        f'If that is wrong, put a {CONFIG} with {{"do_lower_case": {str(not uncased).lower()}}} '
        "beside it."
    )
