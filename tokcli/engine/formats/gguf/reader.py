"""Reads the tokenizer of a GGUF model, as llama.cpp runs it."""

from __future__ import annotations

from dataclasses import replace

from tokcli.engine import spec as s
from tokcli.engine.errors import Message, Option
from tokcli.engine.formats.gguf.metadata import read_metadata
from tokcli.engine.formats.gguf.pre_tokenizers import ADDS_BOS, IGNORES_MERGES, SPLITS, WRAPS
from tokcli.engine.formats.json_fields import Fields, check_strings, short_repr
from tokcli.engine.formats.limits import Malformed, check_size, refuse_pattern
from tokcli.engine.formats.sentencepiece.pieces import piece_kinds, piece_model
from tokcli.engine.formats.vocab_tables import merge_ids

_PREFIX = "tokenizer.ggml."
_ROLE_KEYS = {
    "bos": "bos_token_id",
    "eos": "eos_token_id",
    "pad": "padding_token_id",
    "unk": "unknown_token_id",
    "mask": "mask_token_id",
    "cls": "cls_token_id",
    "sep": "seperator_token_id",  # spelt so in the format
}
# What llama.cpp assumes where a file is silent.
_USUAL_ROLES: dict[str, dict[str, int]] = {
    "gpt2": {},
    "gemma4": {},
    "llama": {"bos": 1, "eos": 2, "unk": 0},
    "t5": {"eos": 1, "pad": 0, "unk": 2},
    "bert": {"pad": 0, "unk": 100, "mask": 103, "sep": 102},
}


def read_gguf(path: str, pattern: str | None) -> s.Spec:
    metadata = read_metadata(path)
    tokenizer = _GgufTokenizer(metadata)
    if tokenizer.family != "gpt2":
        refuse_pattern(pattern)
    if tokenizer.family == "gpt2":
        spec = tokenizer.byte_level(pattern)
    elif tokenizer.family == "gemma4":
        spec = tokenizer.gemma()
    elif tokenizer.family == "bert":
        spec = tokenizer.wordpiece()
    else:
        spec = tokenizer.sentencepiece()

    header = Fields(metadata)
    templates = {
        key.removeprefix("tokenizer.chat_template")[1:] or "default": header.get(key, str)
        for key in metadata
        if f"{key}.".startswith("tokenizer.chat_template.")
    }
    added = tokenizer.added(header.get("general.name", str, "").lower())
    roles = tokenizer.roles
    return replace(spec, added=added, roles=roles, chat_templates=templates, format="GGUF")


class _GgufTokenizer:
    def __init__(self, metadata: dict[str, object]) -> None:
        own = {k.removeprefix(_PREFIX): v for k, v in metadata.items() if k.startswith(_PREFIX)}
        if not own:
            raise Malformed("it holds no tokenizer. Of a model in parts, give the first.")
        self.fields = fields = Fields(own, _PREFIX[:-1])
        self.family = fields.choice("model", _USUAL_ROLES)

        pieces = fields.get("tokens", list)
        check_size(len(pieces))
        check_strings(pieces, fields.path("tokens"))
        self.tokens: list[str] = [text or f"[EMPTY_{id}]" for id, text in enumerate(pieces)]
        self.vocab = {token: id for id, token in enumerate(self.tokens)}
        self.kinds = piece_kinds(fields.get("token_type", list, [1] * len(self.tokens)))
        if not len(self.tokens) == len(self.kinds) == len(self.vocab):
            raise Malformed("its tokens must all differ, and each must have a type.")

        stated = {role: fields.get(key, int) for role, key in _ROLE_KEYS.items() if key in fields}
        roles = _USUAL_ROLES[self.family] | stated
        self.roles = {r: roles[r] for r in s.ROLES if 0 <= roles.get(r, -1) < len(self.tokens)}

    def added(self, model_name: str) -> tuple[s.AddedToken, ...]:
        # Phi-3's special tokens swallow the space after them. llama.cpp goes by the model's name.
        phi3 = "phi-3" in model_name or "phi3" in model_name
        return tuple(
            s.AddedToken(
                id,
                text,
                special=kind is not s.Kind.USER_DEFINED,
                rstrip=phi3 and text not in ("<unk>", "<s>", "<|endoftext|>"),
            )
            for id, (text, kind) in enumerate(zip(self.tokens, self.kinds, strict=True))
            if kind in (s.Kind.CONTROL, s.Kind.UNKNOWN, s.Kind.USER_DEFINED)
        )

    def _post(self, *, bos: bool = False, eos: bool = False) -> s.PostProcessor:
        def end(role: str, usual: bool) -> tuple[int, ...]:
            wanted = self.fields.get(f"add_{role}_token", bool, usual)
            return (self.roles[role],) if wanted and role in self.roles else ()

        return s.PostProcessor(end("bos", bos), end("eos", eos))

    def _merge_model(self) -> s.MergeBpe:
        merges = merge_ids(self.fields.get("merges", list), self.vocab)
        return s.MergeBpe(tuple(self.tokens), merges)

    def byte_level(self, pattern: str | None) -> s.Spec:
        name = self.fields.get("pre", str, "")
        if pattern is None and name not in SPLITS:
            problem = "names no pre-tokenizer"
            if name:
                problem = f"has the unknown pre-tokenizer {short_repr(name)}"
            raise Malformed(
                Message(
                    "it {}. Use the model's tokenizer.json, or give {} or {}.",
                    problem,
                    Option("split"),
                    Option("pattern"),
                )
            )
        patterns = SPLITS[name] if pattern is None else (pattern,)
        splits = [s.Split(s.Pattern(text, "tokenizers")) for text in patterns]
        return s.Spec(
            pre_tokenizers=(*splits, s.ByteLevel(use_regex=False)),
            model=replace(self._merge_model(), ignore_merges=name in IGNORES_MERGES),
            post=self._post(bos=name in ADDS_BOS | WRAPS, eos=name in WRAPS),
            decoders=(s.ByteLevelDecoder(),),
        )

    def gemma(self) -> s.Spec:
        return s.Spec(
            normalizers=(s.Replace(s.Pattern(" ", "literal"), s.SPACE_MARK),),
            pre_tokenizers=(s.Split(s.Pattern(r"\n+", "tokenizers")),),
            model=replace(self._merge_model(), unk=self.roles.get("unk"), byte_fallback=True),
            post=self._post(bos=True),
            decoders=(
                s.Replace(s.Pattern(s.SPACE_MARK, "literal"), " "),
                s.ByteFallback(),
                s.Fuse(),
            ),
        )

    def wordpiece(self) -> s.Spec:
        """GGUF stores `hello` and `##ble` as `▁hello` and `ble`."""

        def restored(text: str, kind: s.Kind) -> str:
            if kind is not s.Kind.NORMAL:
                return text
            return text[1:] if text.startswith(s.SPACE_MARK) else f"##{text}"

        tokens = tuple(map(restored, self.tokens, self.kinds))
        lowercase = self.fields.get("normalizer.lowercase", bool, True)
        strip_accents = self.fields.get("normalizer.strip_accents", bool, lowercase)
        first = self.roles.get("cls", self.roles.get("bos", self.vocab.get("[CLS]")))
        ends = [() if id is None else (id,) for id in (first, self.roles.get("sep"))]
        return s.Spec(
            normalizers=(s.BertNormalizer(strip_accents=strip_accents, lowercase=lowercase),),
            pre_tokenizers=(s.BertSplit(),),
            model=s.WordPiece(tokens, self.roles.get("unk")),
            post=s.PostProcessor(ends[0], ends[1]),
            decoders=(s.WordPieceDecoder(),),
        )

    def sentencepiece(self) -> s.Spec:
        bpe = self.family == "llama"
        # Converters also mark padding entries as unknown.
        kinds: list[s.Kind] = [
            s.Kind.CONTROL if kind is s.Kind.UNKNOWN else kind for kind in self.kinds
        ]
        if "unk" in self.roles:
            kinds[self.roles["unk"]] = s.Kind.UNKNOWN
        scores = self.fields.get("scores", list, [0.0] * len(kinds))
        prefix = self.fields.get("add_space_prefix", bool, bpe)
        trim = not bpe and self.fields.get("remove_extra_whitespaces", bool, False)
        charmap = b"" if bpe else self.fields.get("precompiled_charsmap", bytes, b"")
        return s.Spec(
            normalizers=(s.SentencePieceNormalizer(charmap, prefix, trim),),
            model=piece_model(s.ScoreBpe if bpe else s.PieceUnigram, self.tokens, scores, kinds),
            post=self._post(bos=bpe, eos=not bpe),
            decoders=(s.SentencePieceDecoder(prefix, trim),),
        )
