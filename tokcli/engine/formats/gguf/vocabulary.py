"""The part of a GGUF tokenizer that all its models share: tokens, their types, and roles."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tokcli.engine import spec as s
from tokcli.engine.formats.json_fields import Fields, check_strings, short_repr
from tokcli.engine.formats.limits import Malformed, check_size
from tokcli.engine.formats.sentencepiece.pieces import piece_kinds

PREFIX = "tokenizer.ggml."
TEMPLATE_KEY = "tokenizer.chat_template"
ROLE_KEYS = {
    "bos": "bos_token_id",
    "eos": "eos_token_id",
    "pad": "padding_token_id",
    "unk": "unknown_token_id",
    "mask": "mask_token_id",
    "cls": "cls_token_id",
    "sep": "seperator_token_id",  # spelt so in the format
}
# For each model that tokcli runs, the roles that llama.cpp assumes where a file is silent.
_USUAL_ROLES: dict[str, dict[str, int]] = {
    "gpt2": {},
    "gemma4": {},
    "whitespace": {},
    "rwkv": {},
    "llama": {"bos": 1, "eos": 2, "unk": 0},
    "t5": {"eos": 1, "pad": 0, "unk": 2},
    "bert": {"pad": 0, "unk": 100, "mask": 103, "sep": 102},
}
_NO_TOKENIZER = "it holds no tokenizer. Give the language model's own file, or its tokenizer.json."
PHI3_UNSTRIPPED = ("<unk>", "<s>", "<|endoftext|>")
MASK_PRE_TOKENIZERS = ("jina-v2-de", "jina-v2-es", "jina-v2-code", "mmbert")
_MASK_ARCHITECTURES = ("nomic-bert-moe", "jina-bert-v3")


class GgufVocabulary:
    """Without `corrected`, a file is read as release 0.1.0 read it."""

    def __init__(self, metadata: Mapping[str, Any], corrected: bool) -> None:
        own = {k.removeprefix(PREFIX): v for k, v in metadata.items() if k.startswith(PREFIX)}
        self.corrected = corrected
        self.header = Fields(metadata)
        self.fields = fields = Fields(own, PREFIX[:-1])
        if not own and self.header.get("split.no", int, 0):
            raise Malformed(
                "it is a later shard, and only the first holds the tokenizer. "
                "Put the file named -00001-of-… beside it, or give that."
            )
        if not own or own.get("model") in ("none", "no_vocab"):
            raise Malformed(_NO_TOKENIZER)
        self.model = fields.get("model", str)
        if self.model not in _USUAL_ROLES:
            raise Malformed(
                f"tokcli cannot run its tokenizer model, {short_repr(self.model)}. "
                f"It runs {', '.join(_USUAL_ROLES)}."
            )

        pieces = fields.get("tokens", list)
        check_size(len(pieces))
        check_strings(pieces, fields.path("tokens"))
        self.tokens: list[str] = [text or f"[EMPTY_{id}]" for id, text in enumerate(pieces)]
        self.ids = {token: id for id, token in enumerate(self.tokens)}
        self.kinds = piece_kinds(fields.get("token_type", list, [1] * len(self.tokens)))
        if not len(self.tokens) == len(self.kinds) == len(self.ids):
            raise Malformed("its tokens must all differ, and each must have a type.")

        stated = {role: fields.get(key, int) for role, key in ROLE_KEYS.items() if key in fields}
        roles = _USUAL_ROLES[self.model] | stated
        self.roles = {r: roles[r] for r in s.ROLES if 0 <= roles.get(r, -1) < len(self.tokens)}

    def added(self) -> tuple[s.AddedToken, ...]:
        """GGUF does not say which tokens swallow the space beside them. llama.cpp goes by names."""
        name = self.header.get("general.name", str, "").lower()
        phi3 = "phi-3" in name or "phi3" in name
        mask = self._stripping_mask(name) if self.corrected else None
        return tuple(
            s.AddedToken(
                id,
                text,
                special=kind is not s.Kind.USER_DEFINED,
                lstrip=text == mask,
                rstrip=phi3 and text not in PHI3_UNSTRIPPED,
            )
            for id, (text, kind) in enumerate(zip(self.tokens, self.kinds, strict=True))
            if kind in (s.Kind.CONTROL, s.Kind.UNKNOWN, s.Kind.USER_DEFINED)
        )

    def _stripping_mask(self, model_name: str) -> str | None:
        if self.model == "t5" and self.fields.get("remove_extra_whitespaces", bool, False):
            return None  # the normalizer strips that space anyway
        if self.fields.get("pre", str, "") in MASK_PRE_TOKENIZERS:
            return "<mask>"
        if self.header.get("general.architecture", str, "") in _MASK_ARCHITECTURES:
            return "<mask>"
        return "[MASK]" if "modern-bert" in model_name else None

    def post(self, *, bos: bool = False, eos: bool = False) -> s.PostProcessor:
        """`bos` and `eos` say whether each is added where the file does not."""

        def end(role: str, usual: bool) -> tuple[int, ...]:
            wanted = self.fields.get(f"add_{role}_token", bool, usual)
            return (self.roles[role],) if wanted and role in self.roles else ()

        return s.PostProcessor(end("bos", bos), end("eos", eos))

    def chat_templates(self) -> dict[str, str]:
        return {
            key.removeprefix(TEMPLATE_KEY)[1:] or "default": self.header.get(key, str)
            for key in self.header.values
            if f"{key}.".startswith(f"{TEMPLATE_KEY}.")
        }
