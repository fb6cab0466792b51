"""`tokcli.count`, with annotations that `typing.get_type_hints` can resolve.

`api.py` is on the command's warm path, so it imports their types only for a type checker. Python
callers get the function from here, and this adds those types to its module.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from decimal import Decimal
from typing import Any, Literal, Unpack

from tokcli.engine.observer import Observer
from tokcli.tools.common.keywords import Keywords, Path, SourceLike, TokenizerLike
from tokcli.tools.count import api
from tokcli.tools.count.result import CountResult, CountRow

count = api.count
vars(api).update(
    Any=Any,
    Callable=Callable,
    Collection=Collection,
    CountResult=CountResult,
    CountRow=CountRow,
    Decimal=Decimal,
    Keywords=Keywords,
    Literal=Literal,
    Mapping=Mapping,
    Observer=Observer,
    Path=Path,
    Sequence=Sequence,
    SourceLike=SourceLike,
    TokenizerLike=TokenizerLike,
    Unpack=Unpack,
)
