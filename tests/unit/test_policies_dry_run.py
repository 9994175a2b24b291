"""Istio does not enforce a policy that is annotated as a dry run, so ours lose that annotation."""

import pytest

from tests.unit import egress, test_policies_waypoints
from tests.unit.harness import edit
from tests.unit.policies import ON, ingress, package, settle

DRY_RUN = {"metadata": {"annotations": {"istio.io/dry-run": "true"}}}
ADMITS = ingress(remoteNamespace="till", port=8080)


@pytest.mark.parametrize(
    ("objects", "settings"),
    [
        ([package(ADMITS)], ON),
        ([package(ADMITS), *test_policies_waypoints.own()], ON),
        ([package(egress.to()), *egress.proxies()], egress.ON),
    ],
    ids=["on pods", "at a waypoint", "of egress"],
)
def test_each_is_put_back_in_force_and_the_status_says_so_meanwhile(objects, settings):
    at_rest = settle(objects, settings).objects
    policies = [each for each in at_rest if each["kind"] == "AuthorizationPolicy"]
    assert len(policies) > 1
    for policy in policies:
        edited = [edit(each, DRY_RUN) if each is policy else each for each in at_rest]
        mended = settle(edited, settings)
        assert "istio.io/dry-run" not in str(mended.objects)
        assert "'False'" in str(mended.runs[0].operations), policy["metadata"]["name"]
