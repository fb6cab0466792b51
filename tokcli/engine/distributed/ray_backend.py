"""Runs work units as Ray tasks. Ray schedules them, and runs again those that it loses."""

from __future__ import annotations

import logging
import os
import re
import signal
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar
from unittest import mock

from tokcli.engine.errors import TokcliError

Item = TypeVar("Item")
Result = TypeVar("Result")

LOCAL = "local"
# Ray asks a metadata address about any TPU that it finds, so it is told of none.
PLAIN_NODE = {"include_dashboard": False, "num_gpus": 0, "resources": {"TPU": 0}}
_QUIET = {"log_to_driver": False, "logging_level": logging.CRITICAL}
_RETRIES = 10  # of a task whose process or machine was lost; a fault in the data is not retried
_CONNECT_TIMEOUT = 10  # seconds, for a head to accept a connection
_LAST_PORT = 65_535
_FAN_IN = 8
_TASKS_PER_CORE = 4
_MIN_TASKS = 256  # in flight, so that an autoscaler sees a demand


class Cluster:
    """Calls `work(shared, item)` for each item, in no fixed order."""

    def __init__(self, ray: Any, threads: int) -> None:
        self._ray = ray
        self._threads = threads
        cores = int(ray.cluster_resources().get("CPU", 0))
        self._max_in_flight = max(_MIN_TASKS, _TASKS_PER_CORE * cores)  # in flight

    def map(
        self, work: Callable[[Any, Item], Result], shared: object, items: Iterable[Item]
    ) -> Iterator[tuple[Item, Result]]:
        for item, result in self._run(work, shared, items):
            yield item, self._ray.get(result)

    def reduce(
        self,
        work: Callable[[Any, Item], Result],
        shared: object,
        items: Iterable[Item],
        join: Callable[..., Result],
        on_done: Callable[[Item], None],
    ) -> Result:
        """Joins the results in a tree of tasks, as they come. Only the root travels back."""
        joining = self._ray.remote(max_retries=_RETRIES)(join)
        levels: list[list[Any]] = []
        joins: list[Any] = []
        for item, result in self._run(work, shared, items):
            on_done(item)
            for level in levels:
                level.append(result)
                if len(level) < _FAN_IN:
                    break
                result = joining.remote(*level)
                joins.append(result)
                level.clear()
            else:
                levels.append([result])
            # Ray would go on with the items for as long as it has any, and hold all their results.
            while len(joins) * _FAN_IN > self._max_in_flight:
                _, joins = self._ray.wait(joins, fetch_local=False)
        rest = [result for level in levels for result in level]
        while len(rest) > 1:
            rest = [*rest[_FAN_IN:], joining.remote(*rest[:_FAN_IN])]
        root: Result = self._ray.get(rest[0])
        return root

    def _run(
        self, work: Callable[[Any, Item], Result], shared: object, items: Iterable[Item]
    ) -> Iterator[tuple[Item, Any]]:
        """Each item as it is done, with a reference to its result, which stays where it is."""
        ray = self._ray
        task = ray.remote(num_cpus=self._threads, num_returns=2, max_retries=_RETRIES)(
            _with_done_signal
        )
        shared = ray.put(shared)
        running: dict[Any, tuple[Item, Any]] = {}

        def next_done() -> tuple[Item, Any]:
            (done,), _ = ray.wait(list(running))
            ray.get(done)  # raises what the task raised
            return running.pop(done)

        for item in items:
            done, result = task.remote(work, shared, item)
            running[done] = item, result
            if len(running) >= self._max_in_flight:
                yield next_done()
        while running:
            yield next_done()


def _with_done_signal(
    work: Callable[[Any, Any], Any], shared: object, item: object
) -> tuple[None, Any]:
    return None, work(shared, item)


@contextmanager
def connect(address: str, threads: int) -> Iterator[Cluster]:
    """Joins the cluster at `address`, or starts one for "local". A task takes `threads` cores."""
    if address == "auto":  # Ray would read this itself, past all that is checked here
        address = os.environ.get("RAY_ADDRESS") or address
    if not re.fullmatch(rf"{LOCAL}|auto|(ray://)?[^\s/]+:\d{{1,5}}", address):
        raise TokcliError(f"--ray takes HOST:PORT, ray://HOST:PORT, auto or local; not {address}.")
    if ":" in address:
        _require_answer(address)
    on_loopback = re.match(rf"{LOCAL}$|(ray://)?(127\.0\.0\.1|localhost|\[::1\]):", address)
    if address == LOCAL:  # or Ray would make a token, and leave it in the home folder
        os.environ.setdefault("RAY_AUTH_TOKEN", os.urandom(32).hex())
    ray = import_ray(on_loopback=bool(on_loopback))
    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        try:
            with without_probes(ray):
                ray.init(address, **_QUIET, **(PLAIN_NODE if address == LOCAL else {}))
        except Exception as error:  # Ray raises the plain kind too
            advice = "Check the address, and that `ray status` answers there."
            if address == LOCAL:
                advice = "Try again, or drop --ray: one process uses every core too."
            raise TokcliError(
                f"Cannot use Ray at {address}: {_reason(error)}.\n{advice}"
            ) from error
        signal.signal(signal.SIGTERM, on_terminate)  # Ray's own takes it for a crash, and aborts
        cores = max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"])
        if 0 < cores < threads:
            raise TokcliError(
                f"--threads {threads} is more than any machine of the cluster has: {cores:.0f}."
            )
        yield Cluster(ray, threads)
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", None)
        if isinstance(cause, TokcliError | OSError | MemoryError):
            raise cause from None
        raise TokcliError(
            f"Ray could not finish the job: {_reason(cause or error)}.\n"
            "Check that every machine has this tokcli and the same files, and run it again."
        ) from error
    except SystemExit:  # after SIGTERM; within `ray.wait` it has lost its code
        raise SystemExit(128 + signal.SIGTERM) from None
    finally:
        ray.shutdown()


def import_ray(*, on_loopback: bool) -> Any:
    """Ray, which reads these settings as it is imported, and hands them to what it starts."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Under `uv run`, Ray would upload the current folder, and the data set in it.
    os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
    if on_loopback:
        # Despite its name, this holds on Linux too. Without it Ray swaps 127.0.0.1 for the
        # machine's outward address, which it finds by opening a socket to a public server.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    try:
        import ray
    except ImportError:
        raise TokcliError("--ray needs Ray: pip install 'tokcli[ray]'") from None
    return ray


def without_probes(ray: Any) -> AbstractContextManager[Any]:
    """Within it, a head starts without the process that serves the dashboard and usage reports.

    With both turned off Ray still starts that process, which asks the clouds' metadata addresses
    where it runs. No setting stops it: `UsageStatsHead.run` asks before it looks at any. Should
    Ray rename this method, the patch fails and nothing starts.
    """
    return mock.patch.object(ray._private.node.Node, "start_api_server")


def _require_answer(address: str) -> None:
    """Ray itself would try a wrong address for many minutes."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    try:
        if int(port) > _LAST_PORT:
            raise ValueError("there is no such port")
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_TIMEOUT).close()
    except (OSError, ValueError) as error:
        raise TokcliError(
            f"Nothing answers at {address}: {getattr(error, 'strerror', None) or error}.\n"
            "Give the address that `ray start --head` printed, or --ray local."
        ) from None


def _reason(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
