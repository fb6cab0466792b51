"""Brings any sequence of IDs to the u32 buffer that the native decoder takes."""

from __future__ import annotations

from array import array

from tokcli.engine.errors import TokcliError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from typing_extensions import Buffer


def to_id_buffer(ids: Any) -> Buffer:
    """A NumPy array of uint32 is returned as it is."""
    if getattr(ids, "ndim", 1) != 1:
        raise TokcliError("The IDs must be one flat sequence. Decode one row at a time.")
    if hasattr(ids, "astype") and ids.dtype.kind in "iu":
        packed: Buffer = ids.astype("=u4", order="C", copy=False)
        if packed is ids or (packed == ids).all():
            return packed
    listed = ids if isinstance(ids, list) else list(ids)
    try:
        return array("I", listed)
    except OverflowError:
        position, id = next(pair for pair in enumerate(listed, 1) if not 0 <= pair[1] < 1 << 32)
        raise TokcliError(f"ID {id} at position {position} is not in this tokenizer.") from None
