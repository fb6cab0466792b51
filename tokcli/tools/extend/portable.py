"""Makes words ordinary tokens of the model, which a loader finds with no rule of its own.

A loader may drop `ignore_merges` and the flags of added tokens, but none drops a merge or a piece.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from tokcli import _native
from tokcli.engine import spec as s
from tokcli.engine.spec.scores import round_score
from tokcli.tools.extend.builder import NewToken, VocabBuilder

_MARK = s.SPACE_MARK.encode()
_SCORE_MARGIN = 1.0  # by which a new Unigram piece beats the pieces that it replaces


def marked_forms(builder: VocabBuilder, pipeline: _native.Pipeline, word: str) -> list[bytes]:
    """For a model of characters: the word as the model sees it, with and without its space mark.

    There is no form if the split cuts the word, or if BPE spells a piece by its place in a word.
    """
    if builder.base.model == "bpe" and (builder.prefix or builder.suffix):
        return []
    pretokens = pipeline.pre_tokenize(word.strip().encode(), False)
    if len(pretokens) != 1:
        return []
    bare = pretokens[0][0].removeprefix(_MARK)
    marks_spaces = any(_MARK in pretoken[0] for pretoken in pipeline.pre_tokenize(b"a b", False))
    return [bare, _MARK + bare] if marks_spaces else [bare]


def add_pieces(builder: VocabBuilder, pieces: Sequence[bytes]) -> set[bytes]:
    """Makes the model give each piece as one token. Returns those that it did not give already."""
    engine = builder.engine(merges_only=True)
    old_ids = {piece: tuple(engine.encode(piece, False)) for piece in pieces}
    known = builder.pieces()
    missing = {p: ids for p, ids in old_ids.items() if [known[id] for id in ids] != [p]}
    if builder.base.model == "bpe":
        _add_merges(builder, list(missing))
        return set(missing)
    first = len(builder.tokens)
    for piece in missing.keys() & known:  # such as a Unigram piece that never wins
        del missing[piece]
    builder.tokens += [
        NewToken(piece, _source_ids(builder, ids), score=builder.lowest_score)
        for piece, ids in missing.items()
    ]
    if builder.base.model == "unigram":
        _raise_scores(builder, first)
    return set(missing)


def _source_ids(builder: VocabBuilder, ids: Sequence[int]) -> tuple[int, ...]:
    return tuple(old for id in ids for old in builder.old_ids(id))


def _add_merges(builder: VocabBuilder, words: Sequence[bytes]) -> None:
    """Each new merge ranks last, so it only joins tokens that all earlier merges have left apart.

    The longest join comes first, since the fewest other words hold it: `K uber net es` gains
    `ubernet`, `ubernetes` and `Kubernetes`.
    """
    if not builder.is_byte_level:
        _add_characters(builder, b"".join(words).decode())
    engine, pieces = builder.engine(merges_only=True), builder.pieces()
    id_of = {piece: id for id, piece in enumerate(pieces)}
    merges = {(left, right): (rank, id) for rank, (left, right, id) in enumerate(engine.merges())}
    for word in words:
        ids = engine.encode(word, False)
        while pairs := list(pairwise(ids)):
            if not any(pair in merges for pair in pairs):
                pair = max(pairs, key=lambda pair: len(pieces[pair[0]] + pieces[pair[1]]))
                joined = pieces[pair[0]] + pieces[pair[1]]
                if joined not in id_of:
                    id_of[joined] = builder.next_id
                    pieces.append(joined)
                    builder.tokens.append(NewToken(joined, _source_ids(builder, pair)))
                merges[pair] = len(merges), id_of[joined]
                builder.last_merges.append(pair)
            best = min(filter(merges.__contains__, pairs), key=merges.__getitem__)
            start = pairs.index(best)
            ids[start : start + 2] = [merges[best][1]]


def _add_characters(builder: VocabBuilder, text: str) -> None:
    """No merge joins the byte tokens or the unknown token that stand in for a missing character."""
    engine, known = builder.engine(), set(builder.pieces())
    for character in map(str.encode, dict.fromkeys(text)):
        if character not in known:
            old_ids = _source_ids(builder, engine.encode(character, False))
            builder.tokens.append(NewToken(character, old_ids))


def _raise_scores(builder: VocabBuilder, first: int) -> None:
    """Raises each piece from `first` on until it wins. That can take a win from a longer piece."""
    while True:
        engine, scores = builder.engine(), getattr(builder.model(), "scores", ())
        raised = False
        for index, token in enumerate(builder.tokens[first:], first):
            best = sum(scores[id] for id in engine.encode(token.piece, False))
            if best > token.score:
                builder.tokens[index] = replace(token, score=round_score(best + _SCORE_MARGIN))
                raised = True
        if not raised:
            return
