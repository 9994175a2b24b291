"""The fixtures that tests/e2e and tests/mesh share.

One cluster for the whole pass, a namespace and an account for each test, and the choice of driver.
"""

import os
import shutil

import pytest

from tests.e2e import crds
from tests.e2e.dead_node import DeadNode
from tests.e2e.kube import Kube
from tests.e2e.scopes import accounts, drivers, namespaces
from tests.e2e.webhooks import WebhookServer


def pytest_addoption(parser):
    default = "shell-operator" if shutil.which("shell-operator") else "apply"
    parser.addoption("--driver", choices=("shell-operator", "apply"), default=default)
    parser.addoption("--only-apply", action="store_true", help="the tests about `apply` itself")


def pytest_collection_modifyitems(config, items):
    if "CLUSTER_DIR" not in os.environ and not config.getoption("collectonly"):
        raise pytest.UsageError("these tests need their own cluster: run `make e2e`")
    config.hook.pytest_deselected(items=[item for item in items if not _runs(config, item)])
    items[:] = [item for item in items if _runs(config, item)]


def _runs(config, item):
    marks = {mark.name for mark in item.iter_markers()}
    if config.getoption("driver") == "apply" and "runtime" in marks:
        return False
    if config.getoption("only_apply") and "apply" not in marks:
        return False
    return ("ambient" in marks) == bool(os.environ.get("AMBIENT"))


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
    with namespaces(kube) as new_namespace:
        yield new_namespace


@pytest.fixture
def ns(new_namespace):
    return new_namespace()


@pytest.fixture
def account(kube, tmp_path):
    with accounts(kube, tmp_path) as account:
        yield account


@pytest.fixture
def start(pytestconfig, account, new_namespace, create, tmp_path):
    """Start driving the named hooks.

    Their account has only the rights that their settings call for.
    """
    with drivers(pytestconfig, account, tmp_path) as start:
        yield start


@pytest.fixture
def webhooks(tmp_path):
    with WebhookServer(tmp_path) as server:
        yield server


@pytest.fixture
def dead_node(kube):
    node = DeadNode(kube)
    yield node
    node.remove()
