"""Finds the first token at which several tokenizers give different IDs."""

from collections.abc import Sequence
from itertools import zip_longest

from tokcli.engine.metrics.aligned import AlignedText
from tokcli.engine.metrics.measure import BoundTokenizer, EncodedSegment
from tokcli.tools.compare.result import Difference

_TOKENS_BEFORE, _TOKENS_AFTER = 4, 5  # kept around the difference, to be shown


class DifferenceFinder:
    """Takes the segments in order. `found` is the first difference, once there is one."""

    def __init__(self, bound_tokenizers: Sequence[BoundTokenizer]) -> None:
        self.found: Difference | None = None
        self._bound_tokenizers = bound_tokenizers
        self._into_document = 0  # the tokens so far of an open document, which all agreed

    def add(self, segment: EncodedSegment) -> None:
        if self.found is None:
            self.found = self._search(segment)

    def _search(self, segment: EncodedSegment) -> Difference | None:
        bound_tokenizers = self._bound_tokenizers
        first, *others = (
            (encoding.to_bytes(), encoding.ends.tobytes(), bound.special_affixes())
            for encoding, bound in zip(segment.encodings, bound_tokenizers, strict=True)
        )
        all_agree = all(other == first for other in others)
        if all_agree and not segment.open_end:
            return None
        streams = map(segment.ids_by_document, range(len(bound_tokenizers)))
        for versions in zip(*streams, strict=True):
            index, first_ids, open_start, open_end = versions[0]
            affixes = [bound.special_affixes(open_start, open_end) for bound in bound_tokenizers]
            before = self._into_document if open_start else 0
            self._into_document = before + len(affixes[0][0]) + len(first_ids)
            if all_agree:
                continue
            with_affixes = (
                [*prefix, *ids, *suffix]
                for (_, ids, _, _), (prefix, suffix) in zip(versions, affixes, strict=True)
            )
            for at, ids in enumerate(zip_longest(*with_affixes)):
                if len(set(ids)) > 1:
                    wanted = range(at - _TOKENS_BEFORE, at + 1 + _TOKENS_AFTER)
                    text = segment.block.text(index)
                    around = tuple(
                        AlignedText.of(
                            bound, text, wanted=wanted, open_start=open_start, open_end=open_end
                        )
                        for bound in bound_tokenizers
                    )
                    location = str(segment.block.location(index))
                    return Difference(location, before + at, ids, around, at)
        return None
