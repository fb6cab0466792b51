"""When a peer's IDs count as ours."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from benchmarks.contest import same_output
from benchmarks.worker.digests import Digest

# Rounding alone moves about a tenth of this on the three corpora.
NEAR_TIE_SHARE = 0.001


@dataclass
class IdCheck:
    """IDs must be equal, with two allowances that the table states whenever it uses them.

    A peer that must be fed documents is held to our IDs for the same documents. And Unigram
    libraries settle near-ties by the rounding of a running score, so a few IDs may differ.
    """

    unigram: bool
    encode_documents: Callable[[], Digest] | None = None

    def __call__(self, reference: Digest, digest: Digest) -> str | None:
        if digest["sha256"] == reference["sha256"]:
            return None
        if digest["by_document"] and self._reference_by_document:
            reference = self._reference_by_document
            if digest["sha256"] == reference["sha256"]:
                return "fed 64 KB documents, and checked against IDs for the same documents"
        if self.unigram and (share := _moved_share(reference, digest)) <= NEAR_TIE_SHARE:
            return f"not identical, as Unigram near-ties allow: ID tallies differ by {share:.4%}"
        return same_output(reference, digest)

    @cached_property
    def _reference_by_document(self) -> Digest | None:
        return self.encode_documents() if self.encode_documents else None


def _moved_share(reference: Digest, digest: Digest) -> float:
    moved = sum(
        abs(a - b) for a, b in zip(reference["histogram"], digest["histogram"], strict=True)
    )
    return moved / max(1, reference["length"] + digest["length"])
