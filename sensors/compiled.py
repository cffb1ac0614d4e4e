"""Compiled kernels, and the threads that they run on."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache
from threadpoolctl import ThreadpoolController

from sensors.machine import default_threads

THREADED_WORK = 1_000_000  # array entries below which waking a thread costs more than it saves
SHARE, MOST_SHARES = 2_000_000, 4  # entries, and shares for each thread: one that is held up then takes fewer
PATIENCE = 20  # seconds, for another process to compile a kernel
SPAN = 1 << 15  # positions, whose arrays stay in the cache
_threads: int | None = None
_default_threads = cache(default_threads)


class _Cache(FunctionCache):  # type: ignore[misc]
    """Of several processes that need a kernel, one compiles it while the others wait."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (found := super().load_overload(signature, context)) is None:
            with suppress(OSError):  # which includes giving up the wait
                self.lock.acquire()
            if found := super().load_overload(signature, context):
                self.lock.release()
        return found

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk costs only the time to compile again
            super().save_overload(signature, compiled)
        self.lock.release()

    @cached_property
    def lock(self) -> Any:
        from filelock import FileLock

        return FileLock(f"{self.cache_path}/{self._impl.filename_base}.lock", PATIENCE, thread_local=False)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use and cache on disk. Sums may be reordered; NaN and infinity keep their meaning."""
    flags = {"reassoc", "contract", "nsz", "arcp"}
    compiled = numba.njit(nogil=True, fastmath=flags, error_model="numpy")(function)
    with suppress(RuntimeError):  # no folder can be written
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def use_threads(count: int | None) -> int | None:
    """Set how many threads this process's kernels use, and return the previous setting."""
    global _threads
    previous, _threads = _threads, count
    return previous


def in_threads(task: Callable[[Any], object], items: Sequence[int] | Any, work: float) -> None:
    """Call `task` on disjoint slices of `items`, in parallel if there is enough `work` to share."""
    count = min(_threads or _default_threads(), len(items)) if work >= THREADED_WORK else 1
    count = (
        len(items) if count < len(items) < 2 * count else count
    )  # or some would get twice the others' share
    if count <= 1:
        task(items)
        return
    cuts = min(count * min(max(int(work / count / SHARE), 1), MOST_SHARES), len(items))
    shares = iter([items[len(items) * i // cuts : len(items) * (i + 1) // cuts] for i in range(cuts)])

    def take_turns() -> None:
        for share in shares:
            task(share)

    others = [_pool(os.getpid()).submit(take_turns) for _ in range(count - 1)]
    take_turns()
    for other in others:
        if not other.cancel():
            other.result()


def mapped[Item, Answer](task: Callable[[Item], Answer], items: Sequence[Item], work: float) -> list[Answer]:
    """`task` of each item, as `in_threads` shares them."""
    answers: dict[int, Answer] = {}
    in_threads(lambda own: answers.update({i: task(items[i]) for i in own}), range(len(items)), work)
    return [answers[i] for i in range(len(items))]


def in_spans[Answer](task: Callable[[Any], Answer], edges: Any) -> list[Answer]:
    """Call `task` on `edges`, clipped to each span of the positions. Threads do not change the spans."""
    if edges[-1] <= SPAN:
        return [task(edges)]
    return mapped(
        lambda start: task(edges.clip(start, start + SPAN)), range(0, edges[-1], SPAN), 20 * edges[-1]
    )


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process: a forked child would inherit a pool but not its threads."""
    return ThreadPoolExecutor(max_workers=2 * (os.cpu_count() or 1))


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (kernels call SciPy's BLAS, which must be loaded to be found)

    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to one thread. Its idle threads spin, which starves ours and its twin in SciPy."""
    threaded = [(library, count) for library in _blas() if (count := library.num_threads) > 1]
    for library, _ in threaded:
        library.set_num_threads(1)
    try:
        yield
    finally:
        for library, count in threaded:
            library.set_num_threads(count)
