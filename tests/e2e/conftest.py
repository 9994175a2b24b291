"""The end-to-end tests with stand-ins for Istio. Most of their fixtures are in `fixtures`."""

import pytest

from tests.e2e.mesh import Mesh

pytest_plugins = ["tests.e2e.fixtures"]


@pytest.fixture
def mesh(kube, new_namespace, webhooks, create):
    """Three revisions and the tag `stable`, which starts at `old`."""
    new_namespace("istio-system")
    return Mesh(kube, create, webhooks)
