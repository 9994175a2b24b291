"""Jobs and Packages under every fault at once. `make soak` runs it for longer."""

from tests.e2e.soak import SETTINGS, Soak
from tests.e2e.soak_checks import Witness


def test_soak(kube, ns, start, create, webhooks, tmp_path):
    hooks = start("stop_sidecars", "expose_packages", settings=SETTINGS, as_in_a_pod=True)
    soak = Soak(kube, ns, hooks, tmp_path)
    create(webhooks.configuration(soak.admit, ns, "virtualservices", "serviceentries"))
    witness = Witness(soak)
    soak.run()
    witness.check()
