"""Requests that go on while a test changes something."""

import threading
import time
from collections import Counter
from contextlib import contextmanager

from tests.builders import manifest
from tests.e2e.kube import kubectl
from tests.e2e.workloads import container
from tests.mesh.pods import IMAGE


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


def caller(kube, namespace, url, seconds=15):
    """Start a pod that calls for ever and logs each status, with or without an API server."""
    status = "%{http_code}%{onerror},lookup=%{time_namelookup},connect=%{time_connect}"
    curl = f"curl -s -o /dev/null -m {seconds} -w '{status}' {url}"
    call = f"{curl} && echo || echo ,exit=$?,at=$(date +%T)"
    loop = container("app", "sh", "-c", f"while true; do {call}; sleep 0.3; done", image=IMAGE)
    spec = {"terminationGracePeriodSeconds": 0, "containers": [loop]}
    kube.create(manifest("v1", "Pod", namespace, "caller", spec=spec))
    return lambda: kubectl("-n", namespace, "logs", "caller", "-c", "app").stdout.split()
