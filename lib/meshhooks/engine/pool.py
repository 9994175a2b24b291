"""Bounded concurrency with a deadline.

`concurrent.futures` would wait at exit for a call that hangs.
"""

import threading
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def run(
    work: Callable[[Item], Answer], items: Sequence[Item], workers: int, deadline: float
) -> list[Answer | None]:
    """The results in order, with None for each item that was not finished by the deadline.

    The deadline is a `time.monotonic` value.
    """
    results: list[Answer | None] = [None] * len(items)
    queue = list(enumerate(items))[::-1]

    def drain() -> None:
        while time.monotonic() < deadline:
            try:
                index, item = queue.pop()
            except IndexError:
                return
            results[index] = work(item)

    threads = [threading.Thread(target=drain, daemon=True) for _ in items[:workers]]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    return list(results)
