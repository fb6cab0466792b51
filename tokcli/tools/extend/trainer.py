"""Continues training: BPE's merge loop starts from the corpus as the old model encodes it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import log

import numpy as np

from tokcli import _native
from tokcli.engine import spec as s
from tokcli.engine.errors import Option, OptionError
from tokcli.engine.observer import Observer
from tokcli.engine.runtime.encoding import encode_documents
from tokcli.engine.spec.byte_fallback import BYTE_TOKENS
from tokcli.engine.spec.scores import round_score
from tokcli.engine.training.trainers.merge_loop import Rules
from tokcli.engine.training.trainers.unigram import KEEP, SEED_FACTOR
from tokcli.tools.extend.builder import NewToken, VocabBuilder
from tokcli.tools.extend.corpus import Ids, PretokenCorpus
from tokcli.tools.extend.script_filter import Script

_MAX_TOKEN_BYTES = 256
_MERGES_PER_STEP = 1024  # between reports of progress


@dataclass
class ContinuedTrainer:
    builder: VocabBuilder
    corpus: PretokenCorpus
    script: Script | None
    min_count: int
    observer: Observer

    def train(self, max_tokens: int) -> None:
        """Adds up to `max_tokens` tokens: characters that the model lacks, and then longer ones."""
        builder, base = self.builder, self.builder.base
        if base.model == "word" or base.vocabulary.is_byte_level != builder.is_byte_level:
            raise OptionError(
                "{} is not a model that can go on training. Give its words with {}.",
                base.name,
                Option("add"),
            )
        is_unigram = base.model == "unigram"
        missing = [] if builder.is_byte_level else list(self._characters())
        # With byte fallback a missing character is only longer, so those get at most half at first.
        characters = min(
            len(missing), max_tokens // 2 if base.vocabulary.has_byte_tokens else max_tokens
        )
        builder.tokens += missing[:characters]
        if room := max_tokens - characters:
            counts = self._merge(room * (SEED_FACTOR if is_unigram else 1))
            if is_unigram:
                self._prune(counts, characters, max_tokens)
        builder.tokens += missing[characters:][: max_tokens - len(builder.tokens)]

    def _characters(self) -> Iterator[NewToken]:
        builder = self.builder
        known, old = set(builder.pieces()), builder.engine()
        known.update(token.text.encode() for token in builder.base.spec.added)
        counts = self.corpus.characters()
        for character in sorted(counts, key=lambda one: (-counts[one], one)):
            data = character.encode()
            if counts[character] < self.min_count or (
                self.script and not self.script.is_implied_by(data)
            ):
                continue
            forms = (a + data + z for a in (b"", builder.prefix) for z in (b"", builder.suffix))
            for form in dict.fromkeys(form for form in forms if form not in known):
                yield NewToken(form, tuple(old.encode(data, False)), score=builder.lowest_score)

    def _merge(self, max_tokens: int) -> list[int]:
        """Adds up to `max_tokens` merges, and gives the count of each."""
        builder, engine = self.builder, self.builder.engine()
        pieces = builder.pieces()
        ids, _ = self.corpus.ids(engine)
        usable = [id for id in np.unique(ids).tolist() if self._may_join(id, pieces[id])]
        symbols = np.zeros(len(pieces), np.uint32)  # by ID: the loop's number, or 0 to never merge
        symbols[usable] = np.arange(1, len(usable) + 1)

        def encode(data: bytes, documents: bytes) -> tuple[bytes, bytes]:
            encoding = encode_documents(engine, data, documents)
            return symbols[np.asarray(encoding.ids)].tobytes(), encoding.ends.tobytes()

        alphabet = [b"", *(pieces[id] for id in usable)]
        reserved = [*BYTE_TOKENS, *(token.text for token in builder.base.spec.added)]
        rules = Rules(
            score="frequency",
            merges=max_tokens,
            min_count=self.min_count,
            max_length=_MAX_TOKEN_BYTES,
            prefix=builder.prefix.decode(),
            reserved=[*pieces, *map(str.encode, reserved), *self._foreign(alphabet, symbols[ids])],
            exhaustive=False,
        )
        sized = [(piece, len(piece)) for piece in alphabet]
        loop = _native.Merges([self.corpus.pretokens.encoded(encode)], [], None, sized, rules)
        id_of, counts = [0, *usable], list[int]()
        self.observer.begin("Merging", max_tokens, "merges")
        while len(counts) < max_tokens and (
            made := loop.step(min(_MERGES_PER_STEP, max_tokens - len(counts)))
        ):
            for left, right, count, _, _ in made:
                pair = id_of[left], id_of[right]
                alphabet.append(self._joined(alphabet[left], alphabet[right]))
                id_of.append(builder.next_id)
                old_ids = builder.old_ids(pair[0]) + builder.old_ids(pair[1])
                builder.tokens.append(NewToken(alphabet[-1], old_ids, pair))
                counts.append(count)
            self.observer.advance(len(made))
        self.observer.end()
        return counts

    def _joined(self, left: bytes, right: bytes) -> bytes:
        return left + right[len(self.builder.prefix) :]

    def _text(self, piece: bytes) -> bytes:
        return piece.removeprefix(self.builder.prefix).removesuffix(self.builder.suffix)

    def _may_join(self, id: int, piece: bytes) -> bool:
        builder, base = self.builder, self.builder.base
        if id < builder.first_id:
            kinds: tuple[s.Kind, ...] = getattr(base.spec.model, "kinds", ())
            ordinary = ("normal", "byte") if builder.is_byte_level else ("normal",)
            if base.vocabulary.kind(id) not in ordinary or (kinds and kinds[id] != s.Kind.NORMAL):
                return False
        return self.script is None or self.script.allows(self._text(piece))

    def _foreign(self, alphabet: list[bytes], symbols: Ids) -> list[bytes]:
        """The merges to forbid, as other scripts may hold them. Only old tokens make one."""
        if self.script is None:
            return []
        is_implied_by = self.script.is_implied_by
        ambiguous = np.array(
            [bool(token) and not is_implied_by(self._text(token)) for token in alphabet]
        )
        both = ambiguous[symbols[:-1]] & ambiguous[symbols[1:]]
        pairs = np.unique(symbols[:-1][both].astype(np.int64) * len(alphabet) + symbols[1:][both])
        joins = (divmod(pair, len(alphabet)) for pair in pairs.tolist())
        pieces = (self._joined(alphabet[left], alphabet[right]) for left, right in joins)
        return [piece for piece in pieces if not is_implied_by(self._text(piece))]

    def _prune(self, counts: list[int], characters: int, max_tokens: int) -> None:
        """Unigram: scores the seed tokens by their use, and drops the least used, round by round.

        Old scores stay as they are. No new one is so high that two pieces beat any one old piece.
        """
        builder, lowest = self.builder, self.builder.lowest_score
        kept, seed = builder.tokens[:characters], builder.tokens[characters:]
        total, room = max(self.corpus.floor, sum(counts)), max_tokens - characters

        def scored(token: NewToken, count: int) -> NewToken:
            return replace(
                token, score=max(lowest, round_score(min(log(count / total), lowest / 2)))
            )

        seed = list(map(scored, seed, counts))
        self.observer.begin("Pruning", None, "rounds")
        while True:
            builder.tokens = kept + seed
            usage = self.corpus.usage(builder.engine())
            uses = [
                (token, usage[id]) for id, token in enumerate(seed, builder.first_id + characters)
            ]
            uses = [(token, count) for token, count in uses if count]
            if len(uses) == len(seed) <= room:
                break
            uses.sort(key=lambda use: (-use[1], use[0].piece))
            seed = [scored(*use) for use in uses[: max(room, int(len(uses) * KEEP))]]
            self.observer.advance(1)
        self.observer.end()
