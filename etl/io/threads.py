"""Overlap work that frees the interpreter's lock, such as decompressing and Arrow's kernels."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")


def in_threads(function: Callable[[T], U], items: Iterable[T], threads: int) -> Iterator[U]:
    """`map`, with no more items under way than there are threads."""
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[U]] = deque()
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def ahead(read: Callable[[], bytes]) -> Iterator[bytes]:
    """Blocks until an empty one. The next is read while the caller works on the last."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(read)
        while block := coming.result():
            coming = pool.submit(read)
            yield block
