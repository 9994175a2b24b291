"""The fixtures of the end-to-end tests.

One cluster for the whole pass, a namespace and an account for each test, and the choice of driver.
"""

import itertools
import os
import shutil

import pytest

from meshhooks.cli import rights
from meshhooks.cli.hooks import HOOKS
from meshhooks.engine.settings import merged
from tests.builders import manifest
from tests.e2e import crds
from tests.e2e.accounts import Account
from tests.e2e.dead_node import DeadNode
from tests.e2e.drivers import RepeatedApply, Runtime
from tests.e2e.kube import Kube, eventually
from tests.e2e.mesh import Mesh
from tests.e2e.webhooks import WebhookServer

_numbers = itertools.count(os.getpid() % 1000 * 1000)

EVERY_2_SECONDS = {"schedule": "*/2 * * * * *"}
QUICK = {
    "sidecars": {**EVERY_2_SECONDS, "retrySeconds": 6},
    "punch": {
        **EVERY_2_SECONDS,
        "rules": {"deckhouse": {"minAgeSeconds": 0}, "upstream": {"minAgeSeconds": 0}},
    },
    "packages": {**EVERY_2_SECONDS, "domain": "uds.dev"},
    "proxies": {**EVERY_2_SECONDS, "minStaleSeconds": 0},
}
SEE_PAUSES = {rights.Right(verb, "", "configmaps", "") for verb in ("list", "watch")}


def pytest_addoption(parser):
    default = "shell-operator" if shutil.which("shell-operator") else "apply"
    parser.addoption("--driver", choices=("shell-operator", "apply"), default=default)


def pytest_collection_modifyitems(config, items):
    if "CLUSTER_DIR" not in os.environ:
        raise pytest.UsageError("these tests need their own cluster: run `make e2e`")
    if config.getoption("driver") == "apply":
        config.hook.pytest_deselected(
            items=[item for item in items if item.get_closest_marker("runtime")]
        )
        items[:] = [item for item in items if not item.get_closest_marker("runtime")]


@pytest.fixture(scope="session")
def kube():
    cluster = Kube()
    cluster.install(
        *(
            crd
            for crd in (*crds.istio(), crds.package(), crds.ISTIO_OPERATOR)
            if not cluster.fresh(crd)
        )
    )
    return cluster


@pytest.fixture
def create(kube):
    """Like `kube.create`, for what is outside the test's namespace and must be removed later."""
    made = []

    def create(item):
        made.append(kube.create(item))
        return made[-1]

    yield create
    for item in reversed(made):
        kube.delete(item)


@pytest.fixture
def new_namespace(kube):
    """With a name, it is one that Istio's layouts fix, which is emptied but stays."""
    made = []

    def new_namespace(name=None, labels=None):
        item = manifest("v1", "Namespace", None, name or f"t{next(_numbers)}", labels=labels)
        made.append((item, name))
        if not kube.fresh(item):
            kube.create(item)
        eventually(lambda: kube.all("ServiceAccount", item["metadata"]["name"]))
        return item["metadata"]["name"]

    yield new_namespace
    # The namespace controller takes seconds, in which the next test's hooks would find these.
    kinds = (
        "Package",
        "IstioOperator",
        "Deployment",
        "StatefulSet",
        "DaemonSet",
        "ReplicaSet",
        "Job",
        "Pod",
        "VirtualService",
        "ServiceEntry",
        "ConfigMap",
        "Event",
    )
    for item, stays in made:
        kube.empty(item["metadata"]["name"], kinds)
        if not stays:
            kube.delete(item)


@pytest.fixture
def ns(new_namespace):
    return new_namespace()


@pytest.fixture
def account(kube, tmp_path):
    made = []

    def account(allowed):
        made.append(Account(kube, f"hooks-{next(_numbers)}", allowed, tmp_path))
        return made[-1]

    yield account
    for each in made:
        each.remove()


@pytest.fixture
def start(request, account, new_namespace, create, tmp_path):
    """Start driving the named hooks.

    Their account has only the rights that their settings call for.
    """
    started = []

    def start(*names, settings=None, without=(), **options):
        switches = {hook.section: {"enabled": hook.name in names} for hook in HOOKS.values()}
        given = merged(merged(QUICK, switches), settings or {})
        needed = {
            right for name in names for right in rights.needed(HOOKS[name], given)
        } | SEE_PAUSES
        folder = tmp_path / f"driver-{len(started)}"
        folder.mkdir()
        kind = Runtime if request.config.getoption("driver") == "shell-operator" else RepeatedApply
        started.append(
            kind(
                names,
                given,
                account({r for r in needed if r.resource not in without}),
                folder,
                **options,
            )
        )
        started[-1].start()
        return started[-1]

    yield start
    for driver in started:
        driver.stop()
        print(driver.log()[-6000:])
        assert "Traceback" not in driver.log()
        assert "Unreadable" not in driver.log()


@pytest.fixture
def webhooks(tmp_path):
    with WebhookServer(tmp_path) as server:
        yield server


@pytest.fixture
def dead_node(kube):
    node = DeadNode(kube)
    yield node
    node.remove()


@pytest.fixture
def mesh(kube, new_namespace, webhooks, create):
    """Three revisions and the tag `stable`, which starts at `old`."""
    new_namespace("istio-system")
    return Mesh(kube, create, webhooks)
