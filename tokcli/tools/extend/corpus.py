"""A corpus as an existing tokenizer pre-tokenizes it, and its length in tokens."""

from __future__ import annotations

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from tokcli import _native
from tokcli.engine import spec as s
from tokcli.engine.compiler.pipeline import build_pipeline
from tokcli.engine.documents.blocks import Block
from tokcli.engine.documents.reader import Documents
from tokcli.engine.errors import Option, OptionError
from tokcli.engine.metrics import Stats
from tokcli.engine.runtime.encoding import encode_documents
from tokcli.engine.spec.patterns import split_by
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.training.counting.counter import count_source
from tokcli.tools.extend.result import TokenCount

Ids = NDArray[np.uint32]

_BEFORE_WORDS = split_by("▁+[^▁]*")


class PretokenCorpus:
    """Each distinct pre-token with its count, so that a corpus is read once and encoded quickly.

    `option` names the corpus in errors.
    """

    def __init__(self, documents: Documents, tokenizer: Tokenizer, option: Option) -> None:
        spec = tokenizer.spec
        mark = tokenizer.vocabulary.id_of(s.SPACE_MARK)
        by_word = any(isinstance(step, s.Metaspace) and step.split for step in spec.pre_tokenizers)
        # SentencePiece does not pre-tokenize, but its tokens do not span words, so split there.
        is_stream = mark is not None and tokenizer.vocabulary.bytes(mark) == b" " and not by_word
        pre_tokenizers = (*spec.pre_tokenizers, _BEFORE_WORDS) if is_stream else spec.pre_tokenizers
        self._text = Stats()
        pipeline = build_pipeline(spec.added, spec.normalizers, pre_tokenizers)
        self.pretokens = count_source("", documents, pipeline, on_block=self._count_words).pretokens
        if not self.pretokens:
            raise OptionError("{} holds no text.", option)

        pretokens, counts = zip(*self.pretokens.most_common(len(self.pretokens)), strict=True)
        ends = np.cumsum([0, *map(len, pretokens)], dtype=np.uint32)
        self._data, self._spans = b"".join(pretokens), np.stack([ends[:-1], ends[1:]], 1).tobytes()
        self._counts = np.array(counts)
        self._unk = tokenizer.unk_id
        self.floor = int(self._counts.sum())  # no token spans two pre-tokens

    @property
    def words(self) -> int | None:
        return self._text.words if self._text.has_words and self._text.words else None

    def characters(self) -> Counter[str]:
        return Counter({character: count for character, count, _ in self.pretokens.characters()})

    def ids(self, engine: _native.Engine) -> tuple[Ids, Ids]:
        """The IDs of all distinct pre-tokens, and where those of each end."""
        encoding = encode_documents(engine, self._data, self._spans)
        return np.asarray(encoding.ids), np.asarray(encoding.ends)

    def usage(self, engine: _native.Engine) -> Counter[int]:
        """How often each ID occurs in the whole corpus."""
        ids, ends = self.ids(engine)
        totals = np.bincount(ids, np.repeat(self._counts, np.diff(ends, prepend=0)))
        return Counter({id: int(totals[id]) for id in np.flatnonzero(totals).tolist()})

    def count(self, engine: _native.Engine) -> TokenCount:
        usage = self.usage(engine)
        return TokenCount(usage.total(), 0 if self._unk is None else usage[self._unk])

    def _count_words(self, block: Block) -> None:
        words, _, letters, unspaced = _native.find_words(block.data, block.spans)
        self._text += Stats(words=len(words) // 8, letters=letters, unspaced_letters=unspaced)
