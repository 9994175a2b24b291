"""The promises hold in stories that Hypothesis writes. `make stories` writes many more."""

import pytest
from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test

from tests.promises.exits import RemoteHosts
from tests.promises.logins import Logins
from tests.promises.machines import Hosts, Jobs, Packages, Waves


@pytest.mark.hypothesis
@pytest.mark.parametrize(
    ("machine", "stories"),
    [(Packages, 60), (Hosts, 40), (Logins, 20), (RemoteHosts, 6), (Waves, 15), (Jobs, 50)],
)
def test_the_promises_hold_after_every_write(machine, stories):
    how = settings(max_examples=stories, stateful_step_count=20, report_multiple_bugs=False)
    run_state_machine_as_test(machine, settings=how)
