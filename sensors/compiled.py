"""Compiled kernels, and the threads that they run on."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar, cast

import numba
from threadpoolctl import ThreadpoolController

Function = TypeVar("Function", bound=Callable[..., Any])

THREADED_WORK = 1_000_000  # array entries below which waking a thread costs more than it saves

_threads = int(os.environ.get("OMP_NUM_THREADS") or numba.config.NUMBA_DEFAULT_NUM_THREADS)
_pool = ThreadPoolExecutor(max_workers=os.cpu_count())


def _renew_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(max_workers=os.cpu_count())


os.register_at_fork(after_in_child=_renew_pool)  # a forked child inherits the pool but not its threads


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. Sums may be reordered; NaN and infinity keep their meaning."""
    flags = {"reassoc", "contract", "nsz", "arcp"}
    return cast(Function, numba.njit(cache=True, nogil=True, fastmath=flags, error_model="numpy")(function))


def use_threads(count: int) -> int:
    """Set how many threads this process's kernels use, and return the previous number."""
    global _threads
    previous, _threads = _threads, count
    return previous


def in_threads(task: Callable[[Any], object], items: Sequence[int] | Any, work: float) -> None:
    """Call `task` on disjoint slices of `items`, in parallel if there is enough `work` to share."""
    count = min(_threads, len(items)) if work >= THREADED_WORK else 1
    if count <= 1:
        task(items)
        return
    shares = [items[len(items) * i // count : len(items) * (i + 1) // count] for i in range(count)]
    others = [_pool.submit(task, share) for share in shares[1:]]
    task(shares[0])
    for other in others:
        other.result()


@cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401  (kernels call SciPy's BLAS, which must be loaded to be found)

    return ThreadpoolController()


def serial_blas() -> AbstractContextManager[object]:
    """Keep BLAS to one thread. Its idle threads spin, which starves ours and its twin in SciPy."""
    return cast(AbstractContextManager[object], _libraries().limit(limits=1, user_api="blas"))
