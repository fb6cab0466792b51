"""What `embed` returns."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from tokcli.engine.documents.skipped import SkippedFiles, skipped_dict
from tokcli.engine.errors import Option, OptionError
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.weights.size import MatrixSize
from tokcli.tools.common.results import identity
from tokcli.tools.embed.positions import SCHEME_NOTES, Scheme, Vectors
from tokcli.tools.embed.space import Analogy, Metric, Neighbor

_MAX_JSON_VALUES = 1 << 22  # tokens × dimension


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class EmbedResult:
    """A text's vectors, and what lies near them. Its arrays are float32, and read-only.

    Attributes:
        tokenizer: The tokenizer whose IDs number the rows.
        weights: The name of the model.
        tensor: The name of its embedding matrix.
        size: That matrix's `rows`, `dim`, `dtype`, `parameters` and `bytes`.
        metric: What the scores are: "cosine", "dot" or "euclidean".
        positions: The scheme that was applied to `vectors`, if any.
        ids: The text's token IDs. There are none if only an analogy was asked for.
        vectors: Tokens × dimension.
        neighbors: If asked for, each token's nearest others, with `id`, `text` and `score`.
        similarity: If asked for, the score of each token against each.
        cosine_when_reversed: With `positions`, the cosine between each token's vector and the one
            that it gets when the tokens stand in reverse order.
        reversed_vectors: With `positions`, those other vectors, for up to the first 256 tokens.
        analogy: If asked for, its `terms`, and the nearest tokens to their sum as `results`.
        path: The .npy file that holds `vectors`, if they were saved.
        skipped_files: What was left out of folders: the number and size of the files, by reason.

    >>> import tokcli
    >>> result = tokcli.embed(" Paris", "gpt2", neighbors=2)
    >>> [neighbor.text for neighbor in result.neighbors[0]]
    ['Paris', ' France']
    """

    tokenizer: Tokenizer
    weights: str
    tensor: str
    size: MatrixSize
    metric: Metric
    positions: Scheme | None
    ids: tuple[int, ...]
    vectors: Vectors
    neighbors: tuple[tuple[Neighbor, ...], ...]
    similarity: Vectors | None
    cosine_when_reversed: tuple[float, ...]
    reversed_vectors: Vectors | None
    analogy: Analogy | None
    path: str | None
    skipped_files: tuple[SkippedFiles, ...] = ()

    def __post_init__(self) -> None:
        for array in (self.vectors, self.similarity, self.reversed_vectors):
            if array is not None:
                array.flags.writeable = False

    def to_dict(self) -> dict[str, Any]:
        """The command's JSON report. It holds the vectors, unless they were saved.

        Raises:
            TokcliError: It would hold over 4,194,304 values. `vectors` has them all the same.
        """
        report: dict[str, Any] = {
            **identity(self.tokenizer),
            "weights": self.weights,
            "embeddings": {"tensor": self.tensor} | asdict(self.size),
            "metric": self.metric,
            "positions": self.positions,
            "skipped_files": skipped_dict(self.skipped_files),
        }
        if self.ids:
            report["tokens"] = self._token_dicts()
        if self.positions:
            report["cosine_when_reversed"] = list(self.cosine_when_reversed)
            report["note"] = SCHEME_NOTES[self.positions]
        if self.similarity is not None:
            report["similarity"] = self.similarity.tolist()
        if self.analogy:
            report["analogy"] = self.analogy.to_dict()
        if self.path:
            report["path"] = self.path
        return report

    def _token_dicts(self) -> list[dict[str, Any]]:
        max_tokens = _MAX_JSON_VALUES // self.size.dim
        if not self.path and len(self.ids) > max_tokens:
            raise OptionError(
                "The text has {} tokens, and at most {} fit in JSON. Save them with {}.",
                f"{len(self.ids):,}",
                f"{max_tokens:,}",
                Option("output"),
            )
        tokens = []
        for index, id in enumerate(self.ids):
            token: dict[str, Any] = {"id": id, "text": self.tokenizer.vocabulary.text(id)}
            if self.neighbors:
                token["neighbors"] = [asdict(neighbor) for neighbor in self.neighbors[index]]
            if not self.path:
                token["vector"] = self.vectors[index].tolist()
            tokens.append(token)
        return tokens

    def __repr__(self) -> str:
        return f"<EmbedResult {self.weights}: {len(self.ids):,} × {self.size.dim:,}>"
