"""The files that belong to a job: its shards, its manifest and its checkpoint."""

from __future__ import annotations

import os

from tokcli.tools.pack import checkpoint, manifest
from tokcli.tools.pack.checkpoint import Checkpoint, remove
from tokcli.tools.pack.manifest import (
    NANOGPT_FILES,
    NANOGPT_NAME,
    SHARD_ENDING,
    Manifest,
    ShardFormat,
)


class OutputFiles:
    def __init__(self, prefix: str, format: ShardFormat) -> None:
        self.folder, self._name = os.path.split(os.path.abspath(prefix))
        self.manifest_path = prefix + manifest.SUFFIX
        self.checkpoint = Checkpoint(prefix)
        self._format = format

    def is_own(self, name: str) -> bool:
        """Output that lies among the inputs must not become input when the job resumes."""
        if self._name not in name and not name.endswith(NANOGPT_FILES):
            return False
        path = os.path.abspath(name)
        if os.path.dirname(path) == self.folder and self._is_shard(os.path.basename(path)):
            return True
        ending = path.removeprefix(os.path.join(self.folder, self._name))
        return ending == manifest.SUFFIX or ending.startswith(checkpoint.SUFFIX + os.sep)

    def manifest_version(self) -> tuple[int, int] | None:
        """A value that changes whenever the manifest is written. None if there is no manifest."""
        try:
            status = os.stat(self.manifest_path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return status.st_ino, status.st_mtime_ns

    def remove_nanogpt_files(self) -> None:
        if self._name == NANOGPT_NAME:
            for name in NANOGPT_FILES:
                remove(os.path.join(self.folder, name))

    def clean_up(self, written: Manifest) -> None:
        """Deletes the checkpoint, and other shards, which a trainer that globs would read."""
        listed = {file.path for file in written.files}
        for name in filter(self._is_shard, set(os.listdir(self.folder)) - listed):
            remove(os.path.join(self.folder, name))
        self.checkpoint.remove()

    def _is_shard(self, name: str) -> bool:
        """Whether a job with this prefix may give a shard or an index this name."""
        if self._format == "nanogpt" and name in NANOGPT_FILES:
            return True
        return name.startswith(self._name) and bool(SHARD_ENDING.match(name, len(self._name)))
