"""python -m tests.promises SECONDS [SEED]: write stories for so long, seed after seed."""

import sys
import time
from itertools import count

from hypothesis import HealthCheck, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.promises.exits import RemoteHosts
from tests.promises.logins import Logins
from tests.promises.machines import Hosts, Jobs, Packages, Waves

# For each seed.
STORIES = {Packages: 200, Hosts: 100, Logins: 100, RemoteHosts: 40, Waves: 50, Jobs: 20}
STEPS = 30

end = time.monotonic() + int(sys.argv[1])
first = int(sys.argv[2]) if sys.argv[2:] else 1
for number in count(first):
    for machine, stories in STORIES.items():
        how = settings(
            max_examples=stories,
            stateful_step_count=STEPS,
            database=None,
            deadline=None,
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
        )
        run_state_machine_as_test(seed(number)(machine), settings=how)
    print(f"Seed {number}: the promises held in {sum(STORIES.values())} stories.", flush=True)
    if time.monotonic() >= end:
        break
