"""An ordered, bounded map over threads."""

from __future__ import annotations

import atexit
import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from threading import Thread
    from typing import Any, TypeVar

    Item = TypeVar("Item")
    Result = TypeVar("Result")

MAX_THREADS = 256
_EXIT_SECONDS = 2.0

# Each worker that is running, with the call that tells it to stop after its item.
_running: dict[Thread, Callable[[], None]] = {}


@atexit.register
def stop_workers() -> None:
    """Lets the workers of unfinished maps end before Python shuts down.

    Python ends a daemon thread wherever it next needs the interpreter, which can crash a native
    library. The wait is limited, because a worker may be reading a terminal or a pipe.
    """
    deadline, running = time.monotonic() + _EXIT_SECONDS, _running.copy()
    for stop in set(running.values()):
        stop()
    for worker in running:
        worker.join(max(0, deadline - time.monotonic()))


def thread_count(threads: int | None) -> int:
    """What was asked for, or else one for each core that this process may use."""
    if threads is None:
        limited = hasattr(os, "sched_getaffinity")
        threads = len(os.sched_getaffinity(0)) if limited else os.cpu_count()
    return min(max(threads or 1, 1), MAX_THREADS)


def ordered_map(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int | None = None,
    inline: Callable[[Item], bool] = lambda item: False,
    *,
    caller_reads: bool = False,
) -> Iterator[Result]:
    """`map(work, items)` on several threads. Results, and exceptions of `work`, keep their order.

    Items are done on the caller's thread until one is not `inline`, so a small job starts no
    thread. From then on the caller only waits, and Ctrl-C reaches it at once.

    The workers also take turns to advance `items`, unless `caller_reads` is set. Set it for a
    user's own iterable, which may be bound to its thread, as a cursor of sqlite3 is.
    """
    items = iter(items)
    for item in items:
        if not inline(item):
            from itertools import chain

            run = _fed_by_caller if caller_reads else _threaded
            yield from run(work, chain(iter([item]), items), thread_count(threads))
            return
        yield work(item)


def _fed_by_caller(
    work: Callable[[Item], Result], items: Iterator[Item], threads: int
) -> Iterator[Result]:
    """The caller reads the items, and keeps a few of them in the pool at a time."""
    from collections import deque
    from concurrent.futures import Future, ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        # After an error or Ctrl-C, a long native call is not waited for.
        pool.shutdown(wait=not pending, cancel_futures=True)


def _threaded(
    work: Callable[[Item], Result], items: Iterator[Item], threads: int
) -> Iterator[Result]:
    """Workers take turns to read, so a slow input never holds back a finished result.

    A worker takes a ticket, queues an empty slot while it holds the turn, reads an item, and puts
    the result in that slot. The caller empties the slots in order, and returns a ticket for each.
    """
    from queue import SimpleQueue
    from threading import Lock, Thread, current_thread

    turn = Lock()
    tickets: SimpleQueue[bool] = SimpleQueue()  # one for each item that may be in memory
    slots: SimpleQueue[SimpleQueue[tuple[Any, BaseException | None]]] = SimpleQueue()
    stopped = False
    finished = StopIteration()

    def step() -> bool:
        slot: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()
        try:
            with turn:
                slots.put(slot)
                try:
                    item = next(items)
                except StopIteration:
                    slot.put((None, finished))
                    return False
            slot.put((work(item), None))
        except BaseException as failure:  # a Rust panic is not an Exception
            slot.put((None, failure))
            return False
        return True

    def serve() -> None:
        _running[current_thread()] = stop
        while tickets.get() and not stopped and step():
            pass
        del _running[current_thread()]

    def stop() -> None:
        nonlocal stopped
        stopped = True
        for _ in range(threads):
            tickets.put(False)

    # Daemons, because one may wait for ever on a terminal or a pipe.
    workers = [Thread(target=serve, daemon=True) for _ in range(threads)]
    for _ in range(threads + 2):
        tickets.put(True)
    try:
        for worker in workers:
            worker.start()
        while True:
            result, failure = slots.get().get()
            if failure is finished:
                break
            if failure is not None:
                raise failure
            tickets.put(True)
            yield result
    finally:
        stop()
    for worker in workers:
        worker.join()
