"""Builds the tokenizer that a class builds, from its recipe and a file's vocabulary."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tokcli.engine import spec as s
from tokcli.engine.formats.classes import pieces, python_classes
from tokcli.engine.formats.classes.recipe import Recipe, chosen_steps
from tokcli.engine.formats.classes.settings import CLEAN_UP_BPE, Settings, special_tokens
from tokcli.engine.formats.limits import Malformed
from tokcli.engine.formats.tokenizer_json.reader import JsonModel, number_added
from tokcli.engine.formats.vocab_tables import ids_by_token

# `clean_up_tokenization_spaces` takes the spaces out of these, in the whole decoded text.
_SPACED = (" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're")


def build(recipe: Recipe, file: s.Spec, settings: Settings) -> s.Spec:
    """`file` is what the folder's main file holds. Of most classes, only its model counts."""
    if recipe.model is not None:
        spec = _pipeline(recipe, file, settings)
    elif file.format == "tokenizer.json":
        spec = file
    else:
        spec = pieces.generic_tokenizer(file, settings)
        for role in file.roles.keys() - {"pad"}:
            settings.stated.setdefault(f"{role}_token", file.model.tokens[file.roles[role]])
    assert isinstance(spec.model, JsonModel)
    listed = _listed(recipe, file, settings)
    tokens = [*listed, *unlisted(recipe, file, settings, listed)]
    added = number_added(tokens, spec.model, ids_by_token(spec.model))
    return _finished(recipe, file, replace(spec, added=added), settings)


def build_python_class(recipe: Recipe, data: bytes, settings: Settings) -> s.Spec:
    """`data` is the folder's main file."""
    assert recipe.in_python
    spec = recipe.in_python(data, settings)
    more = unlisted(recipe, spec, settings, [token for token in spec.added if token.typeable])
    added = python_classes.number_added(spec, more, settings)
    return _finished(recipe, spec, replace(spec, added=added), settings)


def _finished(recipe: Recipe, file: s.Spec, spec: s.Spec, settings: Settings) -> s.Spec:
    """Gives `spec` its roles, its template and the clean-up of decoded text."""
    vocab = ids_by_token(spec.model) | {token.text: token.id for token in spec.added}
    named = {key.removesuffix("_token"): vocab[token.text] for key, token in settings.named()}
    post = _post(recipe, file, settings, vocab, named)

    decoders = spec.decoders
    is_bpe = isinstance(spec.model, s.MergeBpe) and not recipe.in_python
    may_clean_up = settings.flag(CLEAN_UP_BPE) or not is_bpe
    if may_clean_up and settings.flag("clean_up_tokenization_spaces"):
        joins = (s.Replace(s.Pattern(text, "literal"), text.strip()) for text in _SPACED)
        decoders = (*decoders, s.Fuse(), *joins)
    roles = {role: named[role] for role in s.ROLES if role in named}
    return replace(spec, post=post, decoders=decoders, roles=roles, format=file.format)


def _pipeline(recipe: Recipe, file: s.Spec, settings: Settings) -> s.Spec:
    maps = (s.Precompiled, s.SentencePieceNormalizer)
    charmap = next((step.charmap for step in file.normalizers if isinstance(step, maps)), b"")
    return s.Spec(
        normalizers=tuple(chosen_steps(recipe.normalizers, settings, charmap)),
        pre_tokenizers=tuple(chosen_steps(recipe.pre_tokenizers, settings, charmap)),
        model=_model(recipe, file.model, settings),
        decoders=tuple(chosen_steps(recipe.decoders, settings, charmap)),
    )


def _model(recipe: Recipe, source: s.Model, settings: Settings) -> JsonModel:
    model: JsonModel
    match recipe.model, source:
        case s.MergeBpe() as empty, s.MergeBpe(tokens, merges):
            model = replace(empty, tokens=tokens, merges=merges)
        case s.Unigram() as empty, s.Unigram(texts, scores):
            model = replace(empty, tokens=texts, scores=scores)
        case s.WordPiece() as empty, s.WordPiece(tokens):
            model = replace(empty, tokens=tokens)
        case s.MergeBpe() | s.Unigram() as empty, s.ScoreBpe() | s.PieceUnigram():
            scored = list(zip(source.tokens, source.scores, strict=True))
            texts, scores = zip(
                *(recipe.arrange(scored, settings) if recipe.arrange else scored), strict=True
            )
            if isinstance(empty, s.Unigram):
                model = replace(empty, tokens=texts, scores=scores)
            else:
                merges = pieces.derived_merges(source.tokens, texts)
                model = replace(empty, tokens=texts, merges=merges)
        case _:
            raise Malformed("its class is for another kind of model.")
    if "unk_id" in recipe.defaults:
        if isinstance(source, pieces.PieceModel):
            model = replace(model, unk=source.kinds.index(s.Kind.UNKNOWN))
        else:
            model = replace(model, unk=settings.number("unk_id", len(model.tokens)))
    unk = settings.text("unk_token")
    if recipe.finds_unk and unk and unk in model.tokens:
        return replace(model, unk=model.tokens.index(unk))
    if isinstance(model, s.WordPiece) or (model.unk or 0) >= len(model.tokens):
        raise Malformed("it lacks the unknown token of its class, so it is cut or another model's.")
    return model


def _listed(recipe: Recipe, file: s.Spec, settings: Settings) -> list[s.AddedToken]:
    """The tokens that come with IDs, which only put them in order: a gap between two closes."""
    listed, is_json = settings.listed, file.format == "tokenizer.json"
    if recipe.model is None:  # the class runs the file's pipeline
        if is_json:
            return [*file.added, *listed] if settings.lists_all else list(file.added)
        if getattr(file.normalizers[0], "add_dummy_prefix", False):
            listed = [replace(token, normalized=False) for token in listed]
    elif is_json and not settings.lists_all:
        listed = list(file.added)
    named = {token.text for _, token in settings.named()}
    return [replace(token, special=True) if token.text in named else token for token in listed]


def unlisted(
    recipe: Recipe, file: s.Spec, settings: Settings, listed: Sequence[s.AddedToken]
) -> list[s.AddedToken]:
    """The special tokens that the folder or its class names, and that are not among `listed`."""
    named = dict(settings.named())
    is_bare = not isinstance(settings.stated.get("mask_token"), dict)
    if recipe.stripping_mask and is_bare and "mask_token" in named:
        named["mask_token"] = replace(named["mask_token"], lstrip=True)
    extra = settings.extra
    if extra is None:
        extra = settings.older_extra or []
        if isinstance(file.model, pieces.PieceModel) and not recipe.in_python:
            extra = _reserved_pieces(recipe, file.model, {token.text for token in named.values()})
        if recipe.extend:
            extra = recipe.extend(extra, settings)
    known = {token.text for token in listed}
    tokens = [
        token for token in dict.fromkeys([*named.values(), *extra]) if token.text not in known
    ]
    if recipe.adds_again == "all":
        return tokens + special_tokens(token.text for token in (*named.values(), *extra))
    if recipe.adds_again == "extra":
        return tokens + [replace(token, special=True) for token in extra]
    return tokens


def _reserved_pieces(
    recipe: Recipe, model: pieces.PieceModel, named: set[str]
) -> list[s.AddedToken]:
    """Control pieces are special tokens. For BPE, which would split them, so are the user's."""
    kinds = [s.Kind.CONTROL]
    if isinstance(recipe.model, s.MergeBpe):
        kinds.append(s.Kind.USER_DEFINED)
    return [
        s.AddedToken(0, text, special=model.kinds[id] == s.Kind.CONTROL or text in named)
        for id, text in pieces.pieces_of_kinds(model, *kinds).items()
    ]


def _post(
    recipe: Recipe,
    file: s.Spec,
    settings: Settings,
    vocab: Mapping[str, int],
    named: Mapping[str, int],
) -> s.PostProcessor:
    """The class's template, or else the file's, or else the BOS and EOS that two flags ask for."""
    is_json = file.format == "tokenizer.json"
    flags = {end: f"add_{end}_token" for end in ("bos", "eos")}
    match recipe.template_rule:
        case "yields" if is_json:
            uses_template = file.post == s.PostProcessor()
        case "yields":
            uses_template = settings.stated.keys().isdisjoint(flags.values())
        case "needs_json":
            uses_template = is_json
        case _:
            uses_template = True
    if recipe.template and uses_template:
        forms = recipe.template(settings) if callable(recipe.template) else recipe.template
        return _template(*forms, {**vocab, **named})
    if is_json and recipe.template_rule != "discards":
        return file.post
    # Beside a tokenizer.json, the config's two flags are ignored.
    is_set = recipe.defaults.get if is_json else settings.flag
    prefix, suffix = (
        (named[end],) if is_set(flag) and end in named else () for end, flag in flags.items()
    )
    return s.PostProcessor(prefix, suffix)


def _template(single: str, pair: str, ids: Mapping[str, int]) -> s.PostProcessor:
    def parts(form: str) -> tuple[tuple[int | str, int], ...]:
        found: list[tuple[int | str, int]] = []
        for word in form.split():
            name, type_id = (word[:-2], int(word[-1])) if word[-2:] in (":1", ":2") else (word, 0)
            if name in ("A", "B"):
                found.append((name, type_id))
            elif name in ids:
                found.append((ids[name], type_id))
            else:
                raise Malformed(f"its class puts {name!r:.40} around a text, and it has none.")
        return tuple(found)

    around = [part for part, _ in parts(single)]
    position = around.index("A")
    special = tuple(part for part in around if isinstance(part, int))
    type_ids = tuple(type_id for _, type_id in parts(single))
    affixes = special[:position], special[position:]
    return s.PostProcessor(*affixes, parts(pair), type_ids if any(type_ids) else ())
