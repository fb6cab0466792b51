"""Writes a GGUF file with a vocabulary and no tensors, from a `Spec` such as the reader gives."""

from __future__ import annotations

import io
from typing import cast

from tokcli.engine import spec as s
from tokcli.engine.errors import TokcliError, install_command
from tokcli.engine.formats.gguf.pre_tokenizers import PRE_TOKENIZERS
from tokcli.engine.formats.gguf.vocabulary import MASK_PRE_TOKENIZERS, PREFIX, ROLE_KEYS
from tokcli.engine.spec.byte_fallback import BYTE_TOKENS

try:
    from gguf import GGUFWriter, WriterState
except ImportError:
    raise TokcliError(f"Writing GGUF needs the gguf extra: {install_command('gguf')}") from None


def dump_gguf(spec: s.Spec) -> bytes:
    # llama.cpp wants an architecture that it knows, though it loads only the vocabulary.
    writer = GGUFWriter(None, "llama")
    if any(token.rstrip for token in spec.added):
        writer.add_name("Phi3")  # the name by which llama.cpp strips the space after added tokens
    _add_model(writer, spec)
    tokens, kinds = _entries(spec)
    writer.add_token_list(tokens)
    writer.add_token_types([int(kind) for kind in kinds])
    for role, id in spec.roles.items():
        writer.add_uint32(PREFIX + ROLE_KEYS[role], id)
    writer.add_add_bos_token(bool(spec.post.prefix))
    writer.add_add_eos_token(bool(spec.post.suffix) and not isinstance(spec.model, s.WordPiece))
    writer.add_chat_template(
        [{"name": name, "template": text} for name, text in spec.chat_templates.items()]
    )
    file = io.BytesIO()
    writer.fout, writer.state = [cast("io.BufferedWriter", file)], WriterState.EMPTY  # as if opened
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    return file.getvalue()


def _add_model(writer: GGUFWriter, spec: s.Spec) -> None:
    match spec.model, spec.normalizers:
        case s.MergeBpe(tokens, merges), _:
            name = _pre_tokenizer_name(spec)
            writer.add_tokenizer_model("gemma4" if name == "gemma4" else "gpt2")
            writer.add_tokenizer_pre(name)
            writer.add_token_merges([f"{tokens[left]} {tokens[right]}" for left, right in merges])
            # Otherwise llama.cpp drops the space before punctuation when it decodes.
            writer.add_bool(f"{PREFIX}clean_spaces", False)
        case s.WordPiece(), [s.BertNormalizer() as normalizer]:
            writer.add_tokenizer_model("bert")
            writer.add_bool(f"{PREFIX}normalizer.lowercase", normalizer.lowercase)
            writer.add_bool(f"{PREFIX}normalizer.strip_accents", normalizer.strip_accents)
        case s.ScoreBpe() | s.PieceUnigram() as model, [s.SentencePieceNormalizer() as normalizer]:
            writer.add_tokenizer_model("llama" if isinstance(model, s.ScoreBpe) else "t5")
            writer.add_token_scores(model.scores)
            writer.add_add_space_prefix(normalizer.add_dummy_prefix)
            writer.add_remove_extra_whitespaces(normalizer.remove_extra_whitespaces)
            writer.add_precompiled_charsmap(normalizer.charmap)
        case _:
            raise ValueError("Only what `to_gguf` gives can be written as GGUF.")


def _pre_tokenizer_name(spec: s.Spec) -> str:
    """The first name that stands for the pipeline of `spec`."""
    splits = tuple(step for step in spec.pre_tokenizers if not isinstance(step, s.ByteLevel))
    ignores = isinstance(spec.model, s.MergeBpe) and spec.model.ignore_merges
    strips_mask = any(token.lstrip for token in spec.added)
    return next(
        name
        for name, known in PRE_TOKENIZERS.items()
        if (known.normalizers, known.splits) == (spec.normalizers, splits)
        and known.ignore_merges == ignores
        and (spec.post.prefix or not known.forces_bos)
        and (name in MASK_PRE_TOKENIZERS or not strips_mask)
    )


def _entries(spec: s.Spec) -> tuple[list[str], list[s.Kind]]:
    """Each ID's text and type. GGUF allows no gap, so an unused token stands in each."""
    model = spec.model
    if isinstance(model, s.ScoreBpe | s.PieceUnigram):
        return list(model.tokens), list(model.kinds)
    entries: dict[int, tuple[str, s.Kind]] = {}
    byte_tokens = set(BYTE_TOKENS)
    for id, token in enumerate(model.tokens):
        if not isinstance(token, str):
            continue
        if isinstance(model, s.WordPiece):
            rest = token.removeprefix(model.continuing_prefix)
            entries[id] = rest if rest not in ("", token) else s.SPACE_MARK + token, s.Kind.NORMAL
        elif isinstance(model, s.MergeBpe) and model.byte_fallback and token in byte_tokens:
            entries[id] = token, s.Kind.BYTE
        else:
            entries[id] = token, s.Kind.NORMAL
    for added in spec.added:
        entries[added.id] = added.text, s.Kind.CONTROL if added.special else s.Kind.USER_DEFINED

    # Of two IDs with one text, the later keeps it.
    ids = {text: id for id, (text, _) in sorted(entries.items())}
    kept = {id: entries[id] for id in ids.values()}
    listed = [kept.get(id, (f"[PAD{id}]", s.Kind.UNUSED)) for id in range(max(entries) + 1)]
    return [text for text, _ in listed], [kind for _, kind in listed]
