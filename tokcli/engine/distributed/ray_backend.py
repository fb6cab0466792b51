"""Runs work units as Ray tasks. Ray schedules them, and runs again those that it loses."""

from __future__ import annotations

import logging
import os
import re
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, TypeVar
from unittest import mock

from tokcli.engine.errors import (
    Message,
    Option,
    OptionError,
    TokcliError,
    install_command,
    reason_of,
)

Item = TypeVar("Item")
Result = TypeVar("Result")

LOCAL = "local"
# Ray asks a metadata address about any TPU that it finds, so it is told of none.
PLAIN_NODE = {"include_dashboard": False, "num_gpus": 0, "resources": {"TPU": 0}}
_QUIET = {"log_to_driver": False, "logging_level": logging.CRITICAL}
_RETRIES = 10  # of a task whose process or machine was lost; an error in the data is not retried
_CONNECT_TIMEOUT = 10  # seconds, for a head to accept a connection
_MAX_PORT = 65_535
_FAN_IN = 8
_TASKS_PER_CORE = 4
_MIN_TASKS = 256  # in flight, so that an autoscaler sees a demand
_MIN_BORROWED_TASKS = 8  # in a caller's own session, where a failed job must wait for them
# A process has at most one Ray session, so the jobs of several threads take turns.
_SESSION_LOCK = threading.RLock()


class Cluster:
    """Calls `work(shared, item)` for each item, in no fixed order."""

    def __init__(self, ray: Any, threads: int, min_tasks: int) -> None:
        self._ray = ray
        self.threads = threads  # of each task
        cores = int(ray.cluster_resources().get("CPU", 0))
        self._max_in_flight = max(min_tasks, _TASKS_PER_CORE * cores)
        self._running: dict[Any, tuple[Any, Any]] = {}  # by its done signal: an item, its result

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
            # Wait for the joins to catch up, or Ray runs every item first and holds all results.
            while len(joins) * _FAN_IN > self._max_in_flight:
                _, joins = self._ray.wait(joins, fetch_local=False)
        rest = [result for level in levels for result in level]
        while len(rest) > 1:
            rest = [*rest[_FAN_IN:], joining.remote(*rest[:_FAN_IN])]
        root: Result = self._ray.get(rest[0])
        return root

    def drain(self) -> None:
        """Waits for the tasks that a failed job has left running, so that none writes later.

        They are not cancelled: `ray.cancel` on a task that is just ending can abort this process.
        """
        if signals := list(self._running):
            self._ray.wait(signals, num_returns=len(signals))

    def _run(
        self, work: Callable[[Any, Item], Result], shared: object, items: Iterable[Item]
    ) -> Iterator[tuple[Item, Any]]:
        """Each item as it is done, with a reference to its result, which is not fetched."""
        ray = self._ray
        task = ray.remote(num_cpus=self.threads, num_returns=2, max_retries=_RETRIES)(
            _with_done_signal
        )
        shared = ray.put(shared)
        running = self._running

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
    """The first value can be fetched to learn how the task ended, without moving its result."""
    return None, work(shared, item)


@contextmanager
def connect(address: str, threads: int) -> Iterator[Cluster]:
    """Joins the cluster at `address`, or starts one for "local". A task takes `threads` cores.

    If the process has a Ray session already, "auto" uses that one, and leaves it open.
    """
    with _SESSION_LOCK, ExitStack() as stack:
        is_borrowed = _has_session()
        if not is_borrowed:
            ray = stack.enter_context(_new_session(_checked_address(address)))
        elif address == "auto":
            ray = _import_ray()
        else:
            raise OptionError(
                "This process has a Ray session already. Give {} to use it, or shut it down first.",
                Option("ray", "auto"),
            )
        stack.enter_context(_translated_errors(ray))
        cores = max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"])
        if 0 < cores < threads:
            raise OptionError(
                "{} is more than any machine of the cluster has: {}.",
                Option("threads", threads),
                f"{cores:.0f}",
            )
        cluster = Cluster(ray, threads, _MIN_BORROWED_TASKS if is_borrowed else _MIN_TASKS)
        try:
            yield cluster
        except (Exception, KeyboardInterrupt):
            if is_borrowed:  # otherwise the shutdown ends the tasks
                cluster.drain()
            raise


def _has_session() -> bool:
    ray = sys.modules.get("ray")
    return ray is not None and bool(ray.is_initialized())


def _checked_address(address: str) -> str:
    if address == "auto":  # Ray would read this itself, and bypass the checks below
        address = os.environ.get("RAY_ADDRESS") or address
    if not re.fullmatch(rf"{LOCAL}|auto|(ray://)?[^\s/]+:\d{{1,5}}", address):
        raise OptionError(
            "{} takes HOST:PORT, ray://HOST:PORT, auto or local; not {}.", Option("ray"), address
        )
    if ":" in address:
        _require_answer(address)
    return address


@contextmanager
def _new_session(address: str) -> Iterator[Any]:
    """Ray, connected for the length of the context."""
    on_loopback = re.match(rf"{LOCAL}$|(ray://)?(127\.0\.0\.1|localhost|\[::1\]):", address)
    with ExitStack() as stack:
        try:
            ray = stack.enter_context(configured_ray(on_loopback=bool(on_loopback)))
            if address == LOCAL:
                stack.enter_context(without_probes(ray))
            if address == LOCAL and "RAY_AUTH_TOKEN" not in os.environ:
                stack.enter_context(_temporary_token(ray))
        except AttributeError as error:  # these use Ray's private names
            raise TokcliError(
                f"Ray {_import_ray().__version__} was not started, since tokcli cannot keep this "
                f"version from contacting outside addresses: {reason_of(error)}.\n"
                f"Install a version that it can: {install_command('ray')}"
            ) from error
        logger = logging.getLogger("ray")
        stack.callback(logger.setLevel, logger.level)
        stack.callback(ray.shutdown)
        try:
            with _keeping_sigterm_handler():
                ray.init(address, **_QUIET, **(PLAIN_NODE if address == LOCAL else {}))
        except Exception as error:  # Ray raises the plain kind too
            advice = "Check the address, and that `ray status` answers there."
            if address == LOCAL:
                advice = Message(
                    "Try again, or drop {}: one process uses every core too.", Option("ray")
                )
            raise OptionError(
                "Cannot use Ray at {}: {}.\n{}", address, reason_of(error), advice
            ) from error
        yield ray


@contextmanager
def _translated_errors(ray: Any) -> Iterator[None]:
    """Raises a task's own error in place of Ray's wrapper around it."""
    try:
        yield
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", None)
        if isinstance(cause, TokcliError | OSError | MemoryError):
            raise cause from None
        raise TokcliError(
            f"Ray could not finish the job: {reason_of(cause or error)}.\n"
            "Check that every machine has this tokcli and the same files, and run it again."
        ) from error
    except SystemExit:  # from the handler of SIGTERM; within `ray.wait` it has lost its code
        raise SystemExit(128 + signal.SIGTERM) from None


@contextmanager
def configured_ray(*, on_loopback: bool) -> Iterator[Any]:
    """Ray, set to contact nothing but the cluster. The settings end with the context.

    The environment reaches the processes that Ray starts. This process needs Ray's constants
    patched too, since they were read from the environment when Ray was imported.
    """
    ray = _import_ray()
    constants = ray._private.ray_constants
    with ExitStack() as stack:
        stack.enter_context(_environment("RAY_USAGE_STATS_ENABLED", "0"))
        stack.enter_context(_environment("PYTHONBREAKPOINT"))  # which `ray.init` overwrites
        # Its native handler takes SIGTERM for a crash, and aborts.
        stack.enter_context(
            mock.patch.object(constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True)
        )
        if "RAY_ENABLE_UV_RUN_RUNTIME_ENV" not in os.environ:
            # Under `uv run`, Ray would upload the current folder, and the data set in it.
            stack.enter_context(_environment("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0"))
            stack.enter_context(
                mock.patch.object(constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False)
            )
        if on_loopback:
            # Despite its name, this holds on Linux too. Without it Ray swaps 127.0.0.1 for the
            # machine's outward address, which it finds by opening a socket to a public server.
            stack.enter_context(_environment("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0"))
            stack.enter_context(mock.patch.object(constants, "ENABLE_RAY_CLUSTER", False))
        yield ray


def _import_ray() -> Any:
    try:
        import ray
    except ImportError:
        raise OptionError("{} needs Ray: {}", Option("ray"), install_command("ray")) from None
    return ray


@contextmanager
def _environment(name: str, value: str | None = None) -> Iterator[None]:
    """Sets a variable, if `value` is given, and restores it afterwards."""
    before = os.environ.get(name)
    if value is not None:
        os.environ[name] = value
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = before


@contextmanager
def _temporary_token(ray: Any) -> Iterator[None]:
    """A token for one local cluster. Ray would make one too, but leave it in the home folder."""
    forget_token = ray._raylet.AuthenticationTokenLoader.instance().reset_cache
    with _environment("RAY_AUTH_TOKEN", os.urandom(32).hex()):
        forget_token()
        try:
            yield
        finally:
            forget_token()


@contextmanager
def _keeping_sigterm_handler() -> Iterator[None]:
    """Puts back the handler that `ray.init` replaces."""
    handler = signal.getsignal(signal.SIGTERM)  # None if it was not set from Python
    try:
        yield
    finally:
        # Only the main thread may set a handler, and on any other Ray has set none.
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


def without_probes(ray: Any) -> AbstractContextManager[Any]:
    """Within it, a head starts without the process that serves the dashboard and usage reports.

    With both turned off Ray still starts that process, which asks the clouds' metadata addresses
    where it runs. No setting stops it: `UsageStatsHead.run` asks before it looks at any.

    Raises:
        AttributeError: This Ray lacks the patched method, or starts a head without calling it.
    """
    node, method = ray._private.node.Node, "start_api_server"
    if method not in node.start_head_processes.__code__.co_names:
        raise AttributeError(f"its head does not call {method}")
    return mock.patch.object(node, method)


def _require_answer(address: str) -> None:
    """Ray itself would try a wrong address for many minutes."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    try:
        if int(port) > _MAX_PORT:
            raise ValueError("there is no such port")
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_TIMEOUT).close()
    except (OSError, ValueError) as error:
        raise OptionError(
            "Nothing answers at {}: {}.\nGive the address that `ray start --head` printed, or {}.",
            address,
            getattr(error, "strerror", None) or error,
            Option("ray", LOCAL),
        ) from None
