"""A folder that has a tokenizer.json, whose own pipeline runs whatever its class would build."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from tokcli.engine import spec as s
from tokcli.engine.errors import TokcliError
from tokcli.engine.formats.classes.build import build, unlisted
from tokcli.engine.formats.classes.choice import Choice, choose, full_name, values_of
from tokcli.engine.formats.classes.evidence import differing_text
from tokcli.engine.formats.classes.settings import Settings
from tokcli.engine.formats.classes.table import GENERIC, RECIPES, UNMATCHED
from tokcli.engine.formats.json_fields import short_repr
from tokcli.engine.formats.limits import Malformed
from tokcli.engine.formats.vocab_tables import ids_by_token
from tokcli.engine.spec.patterns import PATTERNS, split_by
from tokcli.engine.util.filenames import CONFIG, MODEL_CONFIG

_MISTRAL_TYPES = (None, "mistral", "mistral3", "ministral", "pixtral", "voxtral")


def auto_class(files: Mapping[str, bytes], spec: s.Spec) -> str:
    """The name of the class that AutoTokenizer takes, if `spec` is the folder's tokenizer.json."""
    return full_name(_choice(files, spec).name or GENERIC)


def as_auto_tokenizer(files: Mapping[str, bytes], spec: s.Spec) -> s.Spec | None:
    """What AutoTokenizer runs if `spec` is the folder's tokenizer.json. None if it is unknown."""
    choice = _choice(files, spec)
    recipe = RECIPES.get(choice.name, RECIPES[GENERIC])
    if choice.has_own_code or choice.name in UNMATCHED or recipe.in_python:
        return None
    try:
        file = replace(spec, format="tokenizer.json")
        theirs = build(recipe, file, Settings(files, recipe.defaults))
    except Malformed:
        return None
    if theirs.pre_tokenizers and _fixes_mistral_regex(files, theirs):
        tekken = split_by(PATTERNS["tekken"])
        return replace(theirs, pre_tokenizers=(tekken, *theirs.pre_tokenizers[1:]))
    return theirs


def _fixes_mistral_regex(files: Mapping[str, bytes], spec: s.Spec) -> bool:
    """Whether transformers puts Tekken's pattern in place of the first pre-tokenizer.

    It does so on request, for a large vocabulary of a Mistral model that its version 4 saved.
    """
    model = values_of(files, MODEL_CONFIG)
    return (
        bool(values_of(files, CONFIG).get("fix_mistral_regex"))
        and len(spec.model.tokens) > 100_000
        and MODEL_CONFIG in files
        and model.get("model_type") in _MISTRAL_TYPES
        and str(model.get("transformers_version") or 4).startswith("4")
    )


def disagreement(files: Mapping[str, bytes], spec: s.Spec) -> str | None:
    """Says how AutoTokenizer's IDs differ from those of `spec` as the folder's tokenizer.json.

    It is None unless a difference shows on the built-in probes, or the class is one that does not
    run a tokenizer.json at all.
    """
    start = f"AutoTokenizer loads this folder as {auto_class(files, spec)}, which"
    theirs = as_auto_tokenizer(files, spec)
    try:
        if theirs is not None:
            text = differing_text(spec, theirs)
            return text and f"{start} gives other IDs for texts such as {short_repr(text)}."
    except TokcliError:  # its pipeline has no well-defined IDs
        pass
    return f"{start} does not run its tokenizer.json, and may give other IDs."


def _choice(files: Mapping[str, bytes], spec: s.Spec) -> Choice:
    steps = (*spec.pre_tokenizers, *spec.decoders)
    return choose(files, any(isinstance(one, s.ByteLevel | s.ByteLevelDecoder) for one in steps))


def check_tokenizer_json(spec: s.Spec, files: Mapping[str, bytes]) -> s.Spec:
    """Keeps the pipeline, adds the special tokens that only the config names, and may warn."""
    theirs = as_auto_tokenizer(files, spec)
    if theirs is not None:
        # The class's own special tokens join too, if nothing else keeps the IDs apart. They are
        # numbered among those of the config, so the class gives the IDs of both.
        known = {token.text for token in spec.added}
        more = [token for token in theirs.added if token.text not in known]
        if more and {token.id for token in more}.isdisjoint(token.id for token in spec.added):
            whole = with_named_tokens(replace(spec, added=(*spec.added, *more)), files)
            if not disagreement(files, whole):
                return whole
    spec = with_named_tokens(spec, files)
    if problem := disagreement(files, spec):
        return replace(spec, advisories=(f"{problem} tokcli runs its tokenizer.json.",))
    return spec


def with_named_tokens(spec: s.Spec, files: Mapping[str, bytes]) -> s.Spec:
    """Adds the special tokens that only the configs name. New ones follow the highest ID."""
    settings = Settings(files, {})
    vocab = ids_by_token(spec.model)
    added = {token.text: token for token in spec.added}
    free = max([len(spec.model.tokens), *(token.id + 1 for token in spec.added)])
    for token in unlisted(RECIPES[GENERIC], spec, settings, spec.added):
        if token.text not in vocab:
            vocab[token.text], free = free, free + 1
        added[token.text] = replace(token, id=vocab[token.text])
    roles = {role: id for role, id in spec.roles.items() if not settings.denies(role)}
    for role in s.ROLES:
        if text := settings.text(f"{role}_token"):
            roles[role] = added[text].id
    return replace(
        spec,
        added=tuple(sorted(added.values(), key=lambda token: token.id)),
        roles={role: roles[role] for role in s.ROLES if role in roles},
    )
