"""Overlap work that frees the interpreter's lock, such as decompressing and Arrow's kernels."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor


def in_threads[T, U](function: Callable[[T], U], items: Iterable[T], threads: int) -> Iterator[U]:
    """Yield `function` of each item, in order. Items are drawn only as threads come free."""
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[U]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def read_ahead(read: Callable[[], bytes]) -> Iterator[bytes]:
    """Yield blocks from `read` until an empty one, reading the next while the caller works."""
    with ThreadPoolExecutor(1) as pool:
        next_block = pool.submit(read)
        while block := next_block.result():
            next_block = pool.submit(read)
            yield block
