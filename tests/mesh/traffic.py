"""Requests that go on while a test changes something."""

import threading
import time
from collections import Counter
from contextlib import contextmanager


@contextmanager
def steady(*senders, pause=0.05):
    """Call each sender again and again. Yields a count of the statuses, and of the errors."""
    outcomes, done, lock = Counter(), threading.Event(), threading.Lock()

    def repeat(send):
        while not done.wait(pause):
            try:
                outcome = send().status
            except (OSError, AssertionError) as error:
                outcome = repr(error)
            if outcome != 200:
                print(time.strftime("%T"), "a request got", outcome)
            with lock:
                outcomes[outcome] += 1

    threads = [threading.Thread(target=repeat, args=(send,)) for send in senders]
    for thread in threads:
        thread.start()
    try:
        yield outcomes
    finally:
        done.set()
        for thread in threads:
            thread.join()
