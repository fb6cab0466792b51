"""Fetches a repository's tokenizer files from the Hugging Face hub, and nothing else."""

from __future__ import annotations

import os
import shutil
import tempfile
from contextlib import suppress
from typing import Any

from huggingface_hub import (
    errors,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)
from tqdm import tqdm

from tokcli.engine.errors import Message, TokcliError
from tokcli.engine.loading import registry
from tokcli.engine.loading.local import TokenizerFiles, from_files
from tokcli.engine.observer import Observer
from tokcli.engine.util.filenames import COMPANIONS, CONFIG, MAIN_FILES, MERGES

_UNREACHABLE = "the hub cannot be reached. Check the connection"


def fetch(
    name: str,
    repository: str,
    cached: str,
    split: str | None,
    pattern: str | None,
    offline: bool,
    observer: Observer,
) -> TokenizerFiles:
    """Downloads the files. If they parse, they are copied to the folder `cached` for next time."""
    remote = Repository(name, repository, offline)
    observer.begin(f"Fetching {repository}", None, "files")
    try:
        main, main_path = remote.main_file()
        companion_paths = {}
        for file in (*COMPANIONS, MERGES) if main == "vocab.json" else COMPANIONS:
            if path := remote.get(file):
                companion_paths[file] = path
                observer.advance(1)
    finally:
        observer.end()

    files = from_files(name, main_path, companion_paths, split, pattern)
    if not remote.offline:
        files.read()
        _store({main: main_path, **companion_paths}, cached)
    elif remote.may_have(CONFIG):  # the hub's own cache may hold only some of the files
        observer.warning(
            f"Any {CONFIG} of {repository} is not cached, so its added tokens and settings do "
            "not apply. Run once online."
        )
    return files


def _store(files: dict[str, str], cached: str) -> None:
    with suppress(OSError):  # the cache is read-only, or another process was quicker
        os.makedirs(os.path.dirname(cached), exist_ok=True)
        with tempfile.TemporaryDirectory(dir=os.path.dirname(cached)) as scratch:
            temporary = os.path.join(scratch, "files")
            os.mkdir(temporary)
            for file, path in files.items():
                shutil.copyfile(path, os.path.join(temporary, file))
            os.rename(temporary, cached)


class _NoBar(tqdm):  # type: ignore[type-arg]  # generic only in its stubs
    """The engine never prints."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **{**options, "disable": True})


class Repository:
    def __init__(self, name: str, repository: str, offline: bool) -> None:
        self.name = name
        self.id, _, self.revision = repository.partition("@")
        self.offline = offline
        self._obstacle = "the network is forbidden. Run once online"
        if not offline and self._cannot_connect():
            self.offline, self._obstacle = True, _UNREACHABLE

    def _cannot_connect(self) -> bool:
        """Asks once, since a download would try again for 23 seconds before it said so."""
        try:
            url = hf_hub_url(self.id, MAIN_FILES[0], revision=self.revision or None)
            get_hf_file_metadata(url, library_name="tokcli")
        except Exception as error:  # any other error recurs in `get`, which explains it
            # By name, since the hub's version decides between httpx and httpx2.
            return type(error).__name__ == "ConnectError"
        return False

    def main_file(self) -> tuple[str, str]:
        for file in MAIN_FILES:
            if path := self.get(file):
                return file, path
        if self.offline:
            problem = f"{self.name} is no file and is not cached, and {self._obstacle}."
            if self.id in registry.REPOSITORIES.values():
                raise TokcliError(problem)
            raise self._with_suggestion(problem)
        raise self._with_suggestion(
            f"{self.name} is no file, and the hub has no tokenizer files under {self.id} "
            "(GGUF is not fetched)."
        )

    def may_have(self, file: str) -> bool:
        """Whether the hub's cache neither holds a file nor knows that there is none."""
        return try_to_load_from_cache(self.id, file, revision=self.revision or None) is None

    def get(self, file: str) -> str | None:
        try:
            if self.offline:  # even with local_files_only, hf_hub_download may ask the hub
                cached = try_to_load_from_cache(self.id, file, revision=self.revision or None)
                return cached if isinstance(cached, str) else None
            return hf_hub_download(
                self.id,
                file,
                revision=self.revision or None,
                library_name="tokcli",
                tqdm_class=_NoBar,
            )
        except errors.LocalEntryNotFoundError as error:
            if isinstance(cause := error.__cause__, errors.HfHubHTTPError):
                if cause.response.status_code != 404:  # a mirror does not say what is missing
                    raise self._explain(cause) from None
            else:
                self.offline = True
                if isinstance(cause, errors.FileMetadataError):
                    self._obstacle = "what answers is not the hub. Check HF_ENDPOINT and any proxy"
                elif not isinstance(cause, errors.OfflineModeIsEnabled):
                    self._obstacle = _UNREACHABLE
            return None
        except errors.EntryNotFoundError:
            return None
        except Exception as error:  # the hub's HTTP client has errors of its own
            raise self._explain(error) from None

    def _with_suggestion(self, problem: str) -> TokcliError:
        return TokcliError(Message("{} {}", problem, registry.suggestion(self.name)))

    def _explain(self, error: Exception) -> TokcliError:
        status = getattr(getattr(error, "response", None), "status_code", None)
        if isinstance(error, errors.GatedRepoError):
            return TokcliError(
                f"{self.id} is gated. Accept its terms at https://huggingface.co/{self.id}, "
                "then set HF_TOKEN or run `hf auth login`."
            )
        if isinstance(error, errors.RevisionNotFoundError):
            return TokcliError(
                f"{self.id} has no revision {self.revision!r}. Give a branch, a tag or a commit."
            )
        if isinstance(error, errors.HFValidationError):
            return self._with_suggestion(f"{self.name!r} is no file, known name or hub ID.")
        if status in (401, 403, 404):
            return self._with_suggestion(
                f"{self.name} is no file, and the hub has no {self.id} open to you (HTTP {status}; "
                "a private one needs HF_TOKEN)."
            )
        if isinstance(error, OSError) and error.filename:
            return TokcliError(
                f"Cannot write {error.filename}: {error.strerror}. Set HF_HOME to another folder."
            )
        reason = f"HTTP {status}" if status else str(error).partition("\n")[0].rstrip(".")
        return TokcliError(f"Cannot fetch {self.id} from the hub: {reason}. Try again later.")
