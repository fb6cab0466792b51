"""One repository of the Hugging Face hub, through the hub's own client and cache."""

from __future__ import annotations

import os
import posixpath
import time
from contextlib import suppress
from functools import partial
from glob import escape, glob

from huggingface_hub import (
    HfApi,
    HfFileMetadata,
    constants,
    errors,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)
from huggingface_hub.file_download import repo_folder_name
from huggingface_hub.hf_api import RepoFile, RepoFolder

from tokcli.engine.errors import Message, TokcliError, reason_of
from tokcli.engine.loading import registry
from tokcli.engine.loading.hub_ref import HubRef, is_address
from tokcli.engine.loading.hub_timeout import Watchdog
from tokcli.engine.util.filenames import MAIN_FILES
from tokcli.engine.util.files import write_atomic

TIMEOUT_VARIABLE = "TOKCLI_HUB_TIMEOUT"
_TIMEOUT_SECONDS = 10.0
_TIMEOUT_SECONDS_IF_CACHED = 4.0
_RETRY_SECONDS = (0.5, 1.0)
# A cached file is read without the client's lock, so another run may be downloading it again.
_IDLE_SECONDS = 3600
_SLOWEST_BYTES_PER_SECOND = 50_000
_UNREACHABLE = "the hub cannot be reached", "Check the connection."


class Repository:
    """The files of a repository, or of one of its subfolders.

    Once the hub has failed, it is not asked again, and `get` answers from the client's cache.

    Args:
        name: What the user called it.
        is_cached: Whether there are cached files to fall back on, which shortens the wait.

    Attributes:
        offline: Whether the network is forbidden, or the hub has failed.
        failed: Whether the hub has failed.
        obstacle, advice: Why it is offline, and what the user can do about that.
    """

    def __init__(
        self, name: str, ref: HubRef | str, offline: bool, is_cached: bool = False
    ) -> None:
        self.name = name
        self.ref = HubRef.parse(ref) if isinstance(ref, str) else ref
        self.offline, self.failed = offline, False
        self.obstacle, self.advice = "the network is forbidden", "Run once online."
        self._absent: set[str] = set()
        if not offline:
            self._timeout = _timeout(is_cached)
            self._probe(() if is_cached else _RETRY_SECONDS)

    def _probe(self, pauses: tuple[float, ...]) -> None:
        """Asks for one file's metadata, since a download would hide a failure behind retries."""
        try:
            self._metadata(self.ref.file or MAIN_FILES[0], self._timeout)
        except errors.RevisionNotFoundError:
            if "/" in self.ref.revision and not (self.ref.folder or self.ref.file):
                self.ref = self.ref.with_shorter_revision()
        except Exception as error:  # a refusal recurs in `get`, which explains it
            if pauses and _is_outage(error) and not _is_timeout(error):
                time.sleep(pauses[0])
                self._probe(pauses[1:])
            elif _is_outage(error):
                self._go_offline(error)

    def _metadata(self, file: str, timeout: float) -> HfFileMetadata:
        url = hf_hub_url(self.ref.id, self._path(file), revision=self.ref.revision or None)
        ask = partial(get_hf_file_metadata, url, timeout=timeout, library_name="tokcli")
        return Watchdog(timeout).run(ask)

    def _path(self, file: str) -> str:
        return posixpath.join(self.ref.folder, file)

    def get(self, file: str) -> str | None:
        """A file's path in the client's cache. None if there is none, or it is out of reach."""
        if self.offline:  # even with local_files_only, hf_hub_download may ask the hub
            return cached_file(self.ref, file)
        watchdog = Watchdog(self._timeout, self._is_another_downloading)
        download = partial(
            hf_hub_download,
            self.ref.id,
            self._path(file),
            revision=self.ref.revision or None,
            library_name="tokcli",
            tqdm_class=watchdog.bar,
        )
        started = time.time()
        try:
            path = watchdog.run(download, partial(self._xet_seconds, file))
        except Exception as error:  # the hub's HTTP client has errors of its own
            cause: BaseException = error
            if isinstance(error, errors.LocalEntryNotFoundError):
                cause = error.__cause__ or error
            if _is_outage(cause):
                self._go_offline(cause)
                return cached_file(self.ref, file)
            # A mirror does not say what is missing.
            if isinstance(error, errors.EntryNotFoundError) and _status(cause) == 404:
                self._absent.add(file)
                return None
            raise self._explain(cause) from None
        _remove_earlier_attempts(path, started - (0 if watchdog.is_downloading else _IDLE_SECONDS))
        return path

    def _is_another_downloading(self) -> bool:
        folder = repo_folder_name(repo_id=self.ref.id, repo_type="model")
        blobs = escape(os.path.join(constants.HF_HUB_CACHE, folder, "blobs"))
        try:
            times = map(os.path.getmtime, glob(os.path.join(blobs, "*.incomplete")))
            return any(abs(time.time() - written) < self._timeout for written in times)
        except FileNotFoundError:  # it has just finished
            return True

    def _xet_seconds(self, file: str) -> float:
        """How long a file in Xet storage may take, as those may report no progress till the end."""
        with suppress(Exception):
            metadata = self._metadata(file, min(self._timeout, _TIMEOUT_SECONDS_IF_CACHED))
            if metadata.xet_file_data and not constants.HF_HUB_DISABLE_XET:
                return (metadata.size or 0) / _SLOWEST_BYTES_PER_SECOND
        return 0

    def list_folder(self, folder: str) -> list[str] | None:
        """The files in a folder. Many mirrors list none. None if the hub failed to answer."""
        if self.offline:
            return None
        try:
            entries = self._list(self._path(folder), recursive=False)
        except Exception as error:
            return None if _is_outage(error) else []
        return [f"{folder}/{posixpath.basename(entry.path)}" for entry in entries]

    def sizes(self) -> dict[str, int] | None:
        """The size of every file, by its name. None if the hub gives no list."""
        try:
            entries = [] if self.offline else self._list(self.ref.folder or None, recursive=True)
        except Exception:  # the files can still be asked for by name
            return None
        files = (entry for entry in entries if isinstance(entry, RepoFile))
        return {file.path.removeprefix(self._path("")): file.size for file in files} or None

    def _list(self, path: str | None, *, recursive: bool) -> list[RepoFile | RepoFolder]:
        api, revision = HfApi(constants.ENDPOINT, library_name="tokcli"), self.ref.revision or None
        ask = partial(api.list_repo_tree, self.ref.id, path, recursive=recursive, revision=revision)
        return Watchdog(self._timeout).run(lambda: list(ask()))

    def is_unknown(self, file: str) -> bool:
        """Whether the client's cache neither holds a file nor knows that there is none."""
        return file not in self._absent and _cache_entry(self.ref, file) is None

    def _go_offline(self, error: BaseException) -> None:
        self.offline = True
        if isinstance(error, errors.OfflineModeIsEnabled):
            return
        self.failed = True
        if (status := _status(error)) == 429:
            self.obstacle = "the hub limits requests (HTTP 429)"
            self.advice = "Try again later; HF_TOKEN raises the limit."
        elif status:
            self.obstacle, self.advice = f"the hub is failing (HTTP {status})", "Try again later."
        elif _is_timeout(error):
            self.obstacle = f"the hub sent nothing for {self._timeout:g} s"
            self.advice = f"Try again later, or raise {TIMEOUT_VARIABLE}."
        elif isinstance(error, errors.FileMetadataError):
            self.obstacle = "what answers is not the hub"
            self.advice = "Check HF_ENDPOINT and any proxy."
        else:
            self.obstacle, self.advice = _UNREACHABLE

    def no_tokenizer(self) -> TokcliError:
        """The error for a repository of which no tokenizer file could be had."""
        if not self.offline:
            place = posixpath.join(self.ref.id, self.ref.folder).rstrip("/")
            what = self.ref.file or "tokenizer files"
            hint = "" if self.ref.file else " (GGUF is not fetched)"
            return self._not_found(f"the hub has no {what} under {place}{hint}.")
        problem = f"is not cached, and {self.obstacle}. {self.advice}"
        if self._may_be_a_path():
            return self._not_found(f"it {problem}")
        if self.failed or self._is_surely_remote():
            return TokcliError(f"{self.name} {problem}")
        return self._with_suggestion(f"{self.name} is no file and {problem}")

    def _is_surely_remote(self) -> bool:
        is_marked = self.name.startswith("hf:") or is_address(self.name)
        return is_marked or self.ref.id in registry.REPOSITORIES.values()

    def _may_be_a_path(self) -> bool:
        return bool(self.ref.folder) and not self._is_surely_remote()

    def _not_found(self, problem: str) -> TokcliError:
        if self._may_be_a_path():
            return TokcliError(
                f"There is no tokenizer file or folder {self.name!r}. Check the path.\n"
                f"If it is a subfolder of a repository, {problem}"
            )
        if is_address(self.name):
            return TokcliError(f"Cannot fetch {self.name}: {problem}")
        return self._with_suggestion(f"{self.name} is no file, and {problem}")

    def _with_suggestion(self, problem: str) -> TokcliError:
        return TokcliError(Message("{} {}", problem, registry.suggestion(self.name)))

    def _explain(self, error: BaseException) -> TokcliError:
        id, status = self.ref.id, _status(error)
        if isinstance(error, errors.GatedRepoError):
            return TokcliError(
                f"{id} is gated. Accept its terms at https://huggingface.co/{id}, "
                "then set HF_TOKEN or run `hf auth login`."
            )
        if isinstance(error, errors.RevisionNotFoundError):
            return TokcliError(
                f"{id} has no revision {self.ref.revision!r}. Give a branch, a tag or a commit."
            )
        if isinstance(error, errors.HFValidationError):
            return self._with_suggestion(f"{self.name!r} is no file, known name or hub ID.")
        if status in (401, 403, 404):
            return self._not_found(
                f"the hub has no {id} open to you (HTTP {status}; a private one needs HF_TOKEN)."
            )
        if isinstance(error, OSError) and error.filename:
            return TokcliError(
                f"Cannot write {error.filename}: {error.strerror}. Set HF_HOME to another folder."
            )
        reason = f"HTTP {status}" if status else reason_of(error)
        return TokcliError(f"Cannot fetch {id} from the hub: {reason}. Try again later.")


def cached_file(ref: HubRef, file: str) -> str | None:
    """The path of a file in the client's cache, without asking the hub."""
    entry = _cache_entry(ref, file)
    return entry if isinstance(entry, str) else None


def _cache_entry(ref: HubRef, file: str) -> object:
    try:
        path = posixpath.join(ref.folder, file)
        return try_to_load_from_cache(ref.id, path, revision=ref.revision or None)
    except (ValueError, OSError):  # such an ID cannot be on the hub, or the cache is unreadable
        return None


def _remove_earlier_attempts(path: str, idle_since: float) -> None:
    """Deletes what killed downloads of a file left, which the client neither resumes nor deletes.

    One that has grown after the time `idle_since` may belong to a live run.
    """
    with suppress(OSError):
        blob = os.path.join(os.path.dirname(path), os.readlink(path))
        for attempt in glob(f"{escape(blob)}.*.incomplete"):
            if os.path.getmtime(attempt) < idle_since:
                os.unlink(attempt)


def restore_revision(ref: HubRef, cached: str) -> None:
    """Points the revision in the client's cache back at the commit of the file `cached`.

    The client moves it as soon as it hears of a new commit. If the download then fails, the files
    that it had are out of its reach.
    """
    repository, _, rest = cached.rpartition(f"{os.sep}snapshots{os.sep}")
    pointer = os.path.join(repository, "refs", ref.revision or "main")
    with suppress(OSError):
        if os.path.isfile(pointer):
            write_atomic(pointer, rest.partition(os.sep)[0].encode())


def _timeout(is_cached: bool) -> float:
    if not (text := os.environ.get(TIMEOUT_VARIABLE)):
        return _TIMEOUT_SECONDS_IF_CACHED if is_cached else _TIMEOUT_SECONDS
    with suppress(ValueError):
        if 0 < float(text) <= 86_400:
            return float(text)
    raise TokcliError(f"{TIMEOUT_VARIABLE} is a number of seconds, up to 86400, not {text!r}.")


def _status(error: BaseException) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _is_a(error: BaseException, name: str) -> bool:
    """By name, since the hub's version decides between httpx and httpx2."""
    return any(kind.__name__ == name for kind in type(error).__mro__)


def _is_timeout(error: BaseException) -> bool:
    return isinstance(error, TimeoutError) or _is_a(error, "TimeoutException")


def _is_outage(error: BaseException) -> bool:
    """Whether the hub gave no answer to the question, as opposed to a refusal."""
    if status := _status(error):
        return status in (408, 429) or status >= 500
    silent = TimeoutError | ConnectionError | errors.FileMetadataError
    return isinstance(error, silent) or _is_a(error, "TransportError")
