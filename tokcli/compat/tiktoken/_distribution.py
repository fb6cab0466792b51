"""The metadata of tiktoken as an installed package. Its base class is slow to import."""

from importlib.metadata import Distribution
from os import PathLike
from pathlib import Path


class StandIn(Distribution):
    def __init__(self, version: str) -> None:
        self._files = {"METADATA": f"Metadata-Version: 2.1\nName: tiktoken\nVersion: {version}\n"}

    def read_text(self, filename: str) -> str | None:
        return self._files.get(filename)

    def locate_file(self, path: str | PathLike[str]) -> Path:
        return Path(__file__).parent.parent / path
