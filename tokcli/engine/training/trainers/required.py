"""Makes a learned model give each required piece as one token, without growing past its size.

This follows the learning, so it serves every algorithm, and changes only the vocabulary's tail.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from tokcli.engine import spec
from tokcli.engine.errors import Option, OptionError
from tokcli.engine.spec.scores import round_score
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.trainers.alphabet import fixed_tokens, required_characters

_MARGIN = 0.25  # by which a Unigram piece beats the best other way to spell it

Merge = tuple[str, str]


def with_required(
    model: spec.Model, config: TrainConfig, size: int
) -> tuple[spec.Model, frozenset[str]]:
    """The model, and the tokens that it has gained."""
    if not (pieces := sorted(config.required_pieces, key=len)):
        return model, frozenset()
    room = size - sum(pad not in model.tokens for pad in config.specials.trailing)
    kept = {*fixed_tokens(config), *config.specials.trailing, *required_characters(config), *pieces}
    result: spec.Model
    match model:
        case spec.MergeBpe():
            result = _with_merges(model, pieces, room)
        case spec.Unigram():
            keeps_characters = not model.byte_fallback
            result = _with_scores(
                model, pieces, room, lambda t: t in kept or (keeps_characters and len(t) == 1)
            )
        case spec.WordPiece(continuing_prefix=prefix):
            tokens = _with_entries(
                model.tokens, pieces, room, lambda t: t in kept or len(t.removeprefix(prefix)) == 1
            )
            result = replace(model, tokens=tokens)
        case _:
            assert isinstance(model, spec.WordLevel)
            result = replace(
                model, tokens=_with_entries(model.tokens, pieces, room, kept.__contains__)
            )
    if len(result.tokens) > room:
        raise OptionError(
            "A vocabulary of {} is too small for the required tokens: it takes {}. Raise {}.",
            f"{size:,}",
            f"{size - room + len(result.tokens):,}",
            Option("vocab"),
        )
    return result, frozenset(map(str, {*result.tokens} - {*model.tokens}))


def with_inner_characters(model: spec.Model, config: TrainConfig) -> spec.Model:
    """Makes a Unigram that falls back to bytes fit a .model file, if it does not already.

    SentencePiece may spell a character in bytes although a longer piece holds it, if it is no piece
    itself. The converter prevents that by the score of a character that is in no longer piece. If
    there is none, the missing characters take the place of the rarest pieces.
    """
    if not (isinstance(model, spec.Unigram) and model.byte_fallback):
        return model
    fixed = {*fixed_tokens(config), *config.specials.all}
    pieces = set(map(str, model.tokens)) - fixed
    inner = {character for piece in pieces if len(piece) > 1 for character in piece}
    if any(len(piece) == 1 for piece in pieces - inner):
        return model
    kept, missing = {*fixed, *config.required_pieces}, sorted(inner - pieces - fixed)
    return _with_scores(model, missing, len(model.tokens), lambda t: t in kept or len(t) == 1)


def _with_entries(
    learned: Sequence[str | None], pieces: Sequence[str], room: int, is_kept: Callable[[str], bool]
) -> tuple[str, ...]:
    """Appends the missing pieces, in place of the last tokens that can go."""
    tokens = list(dict.fromkeys([*map(str, learned), *pieces]))
    spare = [token for token in reversed(tokens) if not is_kept(token)]
    dropped = set(spare[: max(0, len(tokens) - room)])
    return tuple(token for token in tokens if token not in dropped)


def _with_scores(
    model: spec.Unigram, pieces: Sequence[str], room: int, is_kept: Callable[[str], bool]
) -> spec.Unigram:
    """A piece competes only with shorter ones, so from the shortest up one pass is enough."""
    tokens = _with_entries(model.tokens, pieces, room, is_kept)
    learned = dict(zip(model.tokens, model.scores, strict=True))
    lowest = min({*model.scores} - {min(model.scores)}, default=-20.0)  # of a learned token
    scores = {token: learned.get(token, lowest) for token in tokens}
    for piece in pieces:
        if scores[piece] < (needed := _best_without(piece, scores) + _MARGIN):
            scores[piece] = round_score(needed)
    return replace(model, tokens=tokens, scores=tuple(scores.values()))


def _best_without(piece: str, scores: Mapping[str, float]) -> float:
    best, never = [0.0], float("-inf")
    for end in range(1, len(piece) + 1):
        starts = range(1 if end == len(piece) else 0, end)
        best.append(max((best[s] + scores.get(piece[s:end], never) for s in starts), default=never))
    return best[-1]


def _with_merges(model: spec.MergeBpe, pieces: Sequence[str], room: int) -> spec.MergeBpe:
    """Replaces the last learned merges by the merges that complete the required pieces.

    A piece may have relied on a merge that is removed, so this repeats until all fit. Any room that
    is left is filled with removed merges again. They rank last, so they cannot break a piece.
    """
    tokens = tuple(map(str, model.tokens))
    base = tokens[: len(tokens) - len(model.merges)]
    learned = [(tokens[left], tokens[right]) for left, right in model.merges]
    budget, count = room - len(base), len(learned)
    while len(merges := _finish(learned[:count], pieces, model)) > budget and count:
        count = max(0, count - (len(merges) - budget))
    ids = {token: id for id, token in enumerate([*base, *(_join(m, model) for m in merges)])}
    for merge in learned[count:]:
        if len(ids) < room and {*merge} <= ids.keys() and _join(merge, model) not in ids:
            ids[_join(merge, model)] = len(ids)
            merges.append(merge)
    return replace(model, tokens=tuple(ids), merges=tuple((ids[a], ids[b]) for a, b in merges))


def _finish(merges: Sequence[Merge], pieces: Sequence[str], model: spec.MergeBpe) -> list[Merge]:
    """`merges`, and then one for each pair that they leave apart in a piece."""
    ranks = {merge: rank for rank, merge in enumerate(merges)}
    for piece in pieces:
        symbols = [piece[0], *(model.continuing_prefix + character for character in piece[1:])]
        symbols[-1] += model.end_of_word
        while pairs := list(pairwise(symbols)):
            # With no merge left, the longest join is made, since the fewest other words hold it.
            best = min(pairs, key=lambda pair: (ranks.get(pair, len(ranks)), -len("".join(pair))))
            ranks.setdefault(best, len(ranks))
            at = pairs.index(best)
            symbols[at : at + 2] = [_join(best, model)]
    return list(ranks)


def _join(merge: Merge, model: spec.MergeBpe) -> str:
    return merge[0] + merge[1][len(model.continuing_prefix) :]
