"""Which special token is BOS, EOS and so on, where a file does not say."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from tokcli.engine.spec import ROLES, AddedToken, PostProcessor

# The likeliest spelling first.
_SPELLINGS = {
    "bos": ("<|begin_of_text|>", "<|startoftext|>", "<s>", "<bos>", "[BOS]", "<BOS_TOKEN>"),
    "eos": ("<|end_of_text|>", "<|endoftext|>", "</s>", "<eos>", "[EOS]", "<EOS_TOKEN>"),
    "pad": ("<pad>", "[PAD]", "<|pad|>", "<PAD>", "<|finetune_right_pad_id|>", "<|padding|>"),
    "unk": ("<unk>", "[UNK]", "<UNK>"),
    "mask": ("<mask>", "[MASK]"),
    "cls": ("[CLS]", "<cls>"),
    "sep": ("[SEP]", "<sep>"),
}


def infer_roles(
    added: Iterable[AddedToken], post: PostProcessor, stated: Mapping[str, int | None]
) -> dict[str, int]:
    """What the file states wins, then what it puts around a text, then the usual spellings."""
    special = {token.text: token.id for token in added if token.special}
    roles = {
        role: special[text]
        for role, spellings in _SPELLINGS.items()
        for text in reversed(spellings)
        if text in special
    }
    if len(post.prefix) == 1 and post.prefix[0] not in roles.values():
        roles["bos"] = post.prefix[0]
    if len(post.suffix) == 1 and post.suffix[0] not in roles.values():
        roles["eos"] = post.suffix[0]
    roles |= {role: id for role, id in stated.items() if id is not None}
    return {role: roles[role] for role in ROLES if role in roles}
