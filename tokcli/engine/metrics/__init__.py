"""What `inspect`, `compare` and `train --eval` know of a text under a tokenizer.

`segments` goes through input of any size, `stats` holds its figures, and a `aligned` is a part
that is short enough to show.
"""

from tokcli.engine.metrics.measure import BoundTokenizer, measure
from tokcli.engine.metrics.stats import Stats

__all__ = ["BoundTokenizer", "Stats", "measure"]
