"""One adapter for each library, calling it in the fastest way found."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any


class Library(ABC):
    by_document = False
    """Whether it is fed the file as documents, since it is slower or fails on the whole."""
    decodes_lists = False
    """Whether it wants IDs as a list. That list is built before the clock starts."""

    def __init__(self, file: str, threads: int, split: dict[str, str]) -> None:
        self.threads = threads
        self.native = self.open(file, split)

    @abstractmethod
    def open(self, file: str, split: dict[str, str]) -> Any:
        """Load the library's own tokenizer object."""

    @abstractmethod
    def encode_file(self, path: str) -> Iterable[Any]:
        """The file's IDs in order, in whatever parts and form cost the library least."""

    def as_array(self, part: Any) -> Any:
        """One of those parts as something NumPy reads."""
        return part

    @abstractmethod
    def encoder(self) -> Callable[[str], Any]:
        """The call for one string, with as little wrapped around it as can be."""

    def decode(self, ids: Any) -> str | bytes:
        text: str | bytes = self.native.decode(ids)
        return text


def load(name: str, file: str, threads: int, split: dict[str, str]) -> Library:
    module = import_module(f"{__name__}.{name.replace('-', '_').replace('.', '_')}")
    library: Library = module.Adapter(file, threads, split)
    return library
