"""A folder that has a tokenizer.json, whose own pipeline runs whatever its class would build."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from tokcli.engine import spec as s
from tokcli.engine.errors import TokcliError
from tokcli.engine.formats.classes.build import build, unlisted
from tokcli.engine.formats.classes.choice import Choice, choose, full_name
from tokcli.engine.formats.classes.evidence import differing_text
from tokcli.engine.formats.classes.settings import Settings
from tokcli.engine.formats.classes.table import GENERIC, RECIPES, UNMATCHED
from tokcli.engine.formats.json_fields import short_repr
from tokcli.engine.formats.limits import Malformed
from tokcli.engine.formats.vocab_tables import ids_by_token


def auto_class(files: Mapping[str, bytes], spec: s.Spec) -> str:
    """The name of the class that AutoTokenizer takes, if `spec` is the folder's tokenizer.json."""
    return full_name(_choice(files, spec).name or GENERIC)


def as_auto_tokenizer(files: Mapping[str, bytes], spec: s.Spec) -> s.Spec | None:
    """What AutoTokenizer runs if `spec` is the folder's tokenizer.json. None if it is unknown."""
    choice = _choice(files, spec)
    if choice.has_own_code or choice.name in UNMATCHED:
        return None
    recipe = RECIPES.get(choice.name, RECIPES[GENERIC])
    try:
        file = replace(spec, format="tokenizer.json")
        return build(recipe, file, Settings(files, recipe.defaults))
    except Malformed:
        return None


def disagreement(files: Mapping[str, bytes], spec: s.Spec, texts: Iterable[str] = ()) -> str | None:
    """Says how AutoTokenizer's IDs differ from those of `spec` as the folder's tokenizer.json.

    It is None unless a difference shows on `texts` or on built-in probes, or the class is one that
    does not run a tokenizer.json at all.
    """
    start = f"AutoTokenizer loads this folder as {auto_class(files, spec)}, which"
    theirs = as_auto_tokenizer(files, spec)
    try:
        if theirs is not None:
            text = differing_text(spec, theirs, texts)
            return text and f"{start} gives other IDs for texts such as {short_repr(text)}."
    except TokcliError:  # its pipeline has no well-defined IDs
        pass
    return f"{start} does not run its tokenizer.json, and may give other IDs."


def _choice(files: Mapping[str, bytes], spec: s.Spec) -> Choice:
    steps = (*spec.pre_tokenizers, *spec.decoders)
    return choose(files, any(isinstance(one, s.ByteLevel | s.ByteLevelDecoder) for one in steps))


def check_tokenizer_json(spec: s.Spec, files: Mapping[str, bytes]) -> s.Spec:
    """Keeps the pipeline, adds the special tokens that only the config names, and may warn."""
    spec = with_named_tokens(spec, files)
    theirs = as_auto_tokenizer(files, spec)
    if theirs is not None:
        # The class's own special tokens join too, if nothing else keeps the IDs apart.
        known = {token.text for token in spec.added}
        more = [token for token in theirs.added if token.text not in known]
        if more and {token.id for token in more}.isdisjoint(token.id for token in spec.added):
            whole = replace(spec, added=tuple(sorted([*spec.added, *more], key=_id)))
            if not disagreement(files, _without_digit_split(whole, theirs)):
                return whole
    if problem := disagreement(files, _without_digit_split(spec, theirs)):
        return replace(spec, warnings=(f"{problem}\ntokcli runs its tokenizer.json as it is.",))
    return spec


def _without_digit_split(spec: s.Spec, theirs: s.Spec | None) -> s.Spec:
    """GPT2Tokenizer drops the split at digits of SmolLM and StarCoder, which gets no warning.

    Their vocabularies join no digits, so this changes only whitespace before a number, and signs
    such as "½". The manual lists it.
    """
    if theirs and spec.pre_tokenizers == (s.Digits(individual=True), *theirs.pre_tokenizers):
        vocab = ids_by_token(spec.model)
        if not any(f"{lead}{digit}" in vocab for lead in "Ġ012" for digit in range(10)):
            return replace(spec, pre_tokenizers=theirs.pre_tokenizers)
    return spec


def _id(token: s.AddedToken) -> int:
    return token.id


def with_named_tokens(spec: s.Spec, files: Mapping[str, bytes]) -> s.Spec:
    settings = Settings(files, {})
    vocab = ids_by_token(spec.model)
    added = {token.text: token for token in spec.added}
    free = max([len(spec.model.tokens), *(token.id + 1 for token in spec.added)])
    for token in unlisted(RECIPES[GENERIC], spec, settings, spec.added):
        if token.text not in vocab:
            vocab[token.text], free = free, free + 1
        added[token.text] = replace(token, id=vocab[token.text])
    roles = dict(spec.roles)
    for role in s.ROLES:
        if text := settings.text(f"{role}_token"):
            roles.setdefault(role, added[text].id)
    return replace(
        spec,
        added=tuple(sorted(added.values(), key=_id)),
        roles={role: roles[role] for role in s.ROLES if role in roles},
    )
