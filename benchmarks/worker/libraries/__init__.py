"""One adapter for each library, calling it in the fastest way found."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any

import numpy as np


class Library(ABC):
    by_document = False
    """Whether it is fed the file as documents, since it is slower or fails on the whole."""
    decodes_lists = False
    """Whether it wants IDs as a list. That list is built before the clock starts."""

    def __init__(self, file: str, threads: int, split: dict[str, str]) -> None:
        self.file, self.threads = file, threads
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

    def counter(self) -> Callable[[str], int]:
        encode = self.encoder()
        return lambda text: len(encode(text))

    def list_encoder(self) -> Callable[[list[str]], list[Any]]:
        """The call that gives a list of IDs for each of many strings."""
        encode = self.encoder()
        return lambda texts: list(map(encode, texts))

    def decode(self, ids: Any) -> str | bytes:
        """A whole file's IDs."""
        text: str | bytes = self.native.decode(ids)
        return text

    def decoder(self) -> Callable[[list[int]], str]:
        """The call for a few IDs, which gives U+FFFD for a part of a character."""
        return self.native.decode

    # Only some libraries offer the rest. The suites know which.

    def flat_encoder(self) -> Callable[[list[str]], Any]:
        """The call that gives one array of IDs for many strings, and their bounds."""
        raise NotImplementedError

    def flat_ids(self, answer: Any) -> Any:
        """The IDs in what that call gave."""
        return np.frombuffer(answer[0], "<u4")

    def aligner(self) -> Callable[[str], tuple[Any, Any]]:
        """The call that gives a string's IDs, and their offsets in characters."""
        raise NotImplementedError

    def stepper(self) -> Callable[[int], str | None]:
        """The step of a new stream that decodes one ID at a time."""
        raise NotImplementedError

    def encode_records(self, path: str) -> Iterable[Any]:
        """As `encode_file`, for the field `text` of JSON Lines or Parquet."""
        raise NotImplementedError


def load(name: str, file: str, threads: int, split: dict[str, str]) -> Library:
    module = import_module(f"{__name__}.{name.replace('-', '_').replace('.', '_')}")
    library: Library = module.Adapter(file, threads, split)
    return library
