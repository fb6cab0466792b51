"""Tells the files that describe a data set from those that hold it."""

from __future__ import annotations

import re

from tokcli.engine.documents.sources import Source
from tokcli.engine.documents.streams import peek

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

_MAX_BYTES = 16 << 20
_METADATA = re.compile(
    r"""
    (readme|licen[cs]e|copying|notice|citation|changelog|authors|data_?(set_?)?(card|sheet))
        ([-_.].*)?
    | (dataset[-_](infos?|dict|metadata)|state|config|meta|metadata|croissant)\.(json|ya?ml)
    | (tokenizer|tokenizer_config|special_tokens_map)\.json
    | _(success|metadata|common_metadata|committed_.*|started_.*)  # by Spark and Hadoop
    | .*\.(crc|md5|sha1|sha256|lock|done) | (md5|sha\d+|check)sums?(\.txt)?
    | dummy_data\.zip | \.gitattributes | \.gitignore | \.ds_store | \.huggingface\.yaml
    """,
    re.VERBOSE | re.IGNORECASE,
)


def is_metadata(path: str, file: Source, folder_name: str) -> bool:
    """Whether it is a card, a licence, a marker or the like, should it lie among records."""
    *parents, name = path.split("/")
    # The hub's early data sets have a loading script that is named after them.
    is_script = path.replace("-", "_") == folder_name.replace("-", "_") + ".py"
    return bool(_METADATA.fullmatch(name) or is_script or file.size == 0 or "__MACOSX" in parents)


def cache_files(paths: Iterable[str], known: Mapping[str, Source]) -> list[str]:
    """Arrow files that `state.json` does not list, which `map` leaves in a saved data set."""
    by_folder: dict[str, list[str]] = {}
    for path in paths:
        if path.endswith(".arrow"):
            folder, slash, name = path.rpartition("/")
            by_folder.setdefault(folder + slash, []).append(name)
    caches: list[str] = []
    for folder, names in by_folder.items():
        if (state := known.get(folder + "state.json")) and (saved := _saved_files(state)):
            caches += (folder + name for name in names if name not in saved)
    return caches


def read_text(file: Source) -> str:
    return peek(file, _MAX_BYTES).decode("utf-8-sig", errors="replace")


def _saved_files(state: Source) -> set[str]:
    import json  # slow to import

    try:
        return {entry["filename"] for entry in json.loads(read_text(state))["_data_files"]}
    except (LookupError, RecursionError, TypeError, ValueError):
        return set()  # another program's state.json
