"""A place on the hub, as people write it: an ID, an ID with a subfolder, or a pasted address."""

from __future__ import annotations

import os

from tokcli.engine.errors import TokcliError
from tokcli.engine.util.filenames import COMPANIONS_AND_MODEL_CONFIG, TOKENIZER_EXTENSIONS

_HOSTS = ("huggingface.co", "www.huggingface.co", "hf.co", "www.hf.co")
_FILE_PAGES = ("blob", "resolve", "raw", "blame")
_REVISION_PAGES = (*_FILE_PAGES, "tree", "commit", "commits")
_NOT_MODELS = ("datasets", "spaces", "collections", "buckets", "papers", "docs", "blog")
# Each of these is one part of a model's folder, and stands for the whole.
_FOLDER_PARTS = (
    *COMPANIONS_AND_MODEL_CONFIG,
    *("tokenizer.json", "generation_config.json", "preprocessor_config.json"),
)


class HubRef:
    """A repository, and in it a revision, a subfolder and one file, each of which may be empty.

    >>> ref = HubRef.parse("https://hf.co/owner/name/tree/refs%2Fpr%2F3/tokenizer")
    >>> ref.id, ref.revision, ref.folder
    ('owner/name', 'refs/pr/3', 'tokenizer')
    >>> print(ref)
    owner/name/tokenizer@refs/pr/3
    """

    def __init__(self, id: str, revision: str = "", folder: str = "", file: str = "") -> None:
        self.id = id
        self.revision = revision
        self.folder = folder
        self.file = file

    def __str__(self) -> str:
        path = "/".join(filter(None, (self.id, self.folder, self.file)))
        return f"{path}@{self.revision}" if self.revision else path

    @staticmethod
    def parse(text: str) -> HubRef:
        """Reads an address, or `owner/name[/subfolder][@revision]` with or without `hf:`."""
        if is_address(text):
            return _from_address(text)
        path, _, revision = text.removeprefix("hf:").partition("@")
        parts = path.rstrip("/").split("/")
        if revision.startswith("refs/"):
            revision, more = _split_revision(revision.split("/"))
            parts += more
        return _locate(text, "/".join(parts[:2]), revision, parts[2:])

    def with_shorter_revision(self) -> HubRef:
        """The other meaning of `owner/name@a/b`: not the branch a/b, but the subfolder b of a."""
        revision, *path = self.revision.rstrip("/").split("/")
        return _locate(str(self), self.id, revision, path)


def is_address(text: str) -> bool:
    """Whether `text` is a URL of the hub, or of the mirror in `HF_ENDPOINT`."""
    scheme, _, rest = text.rpartition("://")
    is_web = scheme.lower() in ("", "http", "https")
    return scheme == "hf" or (is_web and rest.partition("/")[0].lower() in _HOSTS) or _mirror(text)


def _mirror(text: str) -> bool:
    endpoint = os.environ.get("HF_ENDPOINT", "").rstrip("/")
    return bool(endpoint) and text.startswith(f"{endpoint}/")


def _from_address(text: str) -> HubRef:
    from urllib.parse import unquote

    path = text.strip().partition("#")[0].partition("?")[0]
    if text.startswith("hf://"):
        path = path.removeprefix("hf://")
    elif _mirror(text):
        path = path.removeprefix(os.environ["HF_ENDPOINT"].rstrip("/"))
    else:
        path = path.rpartition("://")[2].partition("/")[2]
    parts = [unquote(part) for part in path.split("/") if part]
    if parts[:1] == ["models"]:
        del parts[0]
    if not parts or parts[0] in _NOT_MODELS:
        raise TokcliError(
            f"{text} is not in a model's repository. Give one that is, or download the files."
        )
    if text.startswith("hf://"):  # hf://owner/name@revision/path
        size = 1 if "@" in parts[0] else 2
        id, _, revision = "/".join(parts[:size]).partition("@")
        revision, rest = _split_revision([revision, *parts[size:]])
        return _locate(text, id, "" if revision == "main" else revision, rest)

    # The oldest repositories, such as gpt2, also answer without their owner.
    size = 1 if len(parts) > 2 and parts[1] in _REVISION_PAGES else 2
    id, (page, *rest) = "/".join(parts[:size]).removesuffix(".git"), parts[size:] or [""]
    if page == "discussions" and rest:
        return HubRef(id, f"refs/pr/{rest[0]}")
    if page in _REVISION_PAGES and rest:
        revision, rest = _split_revision(rest)
        return _locate(text, id, "" if revision == "main" else revision, rest, page in _FILE_PAGES)
    if page in ("", "discussions", *_REVISION_PAGES):
        return HubRef.parse(id)
    return _locate(text, id, "", [page, *rest])


def _split_revision(parts: list[str]) -> tuple[str, list[str]]:
    """The revision at the start of a path, and the rest. One such as refs/pr/3 has three parts."""
    size = 3 if parts[0] == "refs" else 1
    return "/".join(parts[:size]), parts[size:]


def _locate(text: str, id: str, revision: str, path: list[str], is_file: bool = False) -> HubRef:
    if {"", ".", ".."} & {name for part in path for name in part.replace("\\", "/").split("/")}:
        raise TokcliError(f"{text} is no path on the hub. Give owner/name or owner/name/subfolder.")
    file = path[-1] if path else ""
    if file.endswith(".gguf"):
        raise TokcliError(f"{text} is GGUF, which is not fetched. Download it, and give its path.")
    is_tokenizer = file.endswith(TOKENIZER_EXTENSIONS) or ".model.v" in file
    if not is_file and not is_tokenizer:
        return HubRef(id, revision, "/".join(path))
    if not is_tokenizer or file in _FOLDER_PARTS or file.endswith(".index.json"):
        file = ""
    return HubRef(id, revision, "/".join(path[:-1]), file)
