"""Admission that refuses or delays in one namespace, for exactly the length of a `with` block."""

import threading
from contextlib import contextmanager

from meshhooks.cluster.api import ApiError
from tests.builders import manifest
from tests.e2e.kube import eventually

API = "admissionregistration.k8s.io/v1"
REFUSAL = "change-freeze"  # one word, so that no wrapped line of a log can split it
FOR_EVER = 3600
# Each fault also refuses this ConfigMap, which shows when the API server has taken it up.
PROBE = "admission-probe"


@contextmanager
def policy(kube, namespace, operation, *resources, unless="false"):
    """A ValidatingAdmissionPolicy that refuses the operation, unless the CEL expression is true."""
    name = f"policy-{namespace}"
    any_api = {"apiGroups": ["*"], "apiVersions": ["*"]}
    probe = {"operations": ["CREATE"], "resources": ["configmaps"], "resourceNames": [PROBE]}
    rules = [{**any_api, "operations": [operation], "resources": resources}, {**any_api, **probe}]
    selector = {"matchLabels": {"kubernetes.io/metadata.name": namespace}}
    allowed = f"request.name != '{PROBE}' && ({unless})"
    spec = {
        "matchConstraints": {"resourceRules": rules, "namespaceSelector": selector},
        "validations": [{"expression": allowed, "message": REFUSAL}],
    }
    deny = {"policyName": name, "validationActions": ["Deny"]}
    definition = manifest(API, "ValidatingAdmissionPolicy", None, name, spec=spec)
    binding = manifest(API, "ValidatingAdmissionPolicyBinding", None, name, spec=deny)
    with _in_force(kube, namespace, definition, binding):
        yield


@contextmanager
def webhook(kube, server, namespace, *resources, delay=0, code=None):
    """It waits `delay` seconds, then accepts, or refuses with `code`. Yields the objects it got."""
    calls, lifted = [], threading.Event()

    def answer(item):
        if item["kind"] == "ConfigMap":
            return REFUSAL if item["metadata"]["name"] == PROBE else []
        calls.append(item)
        lifted.wait(delay)
        return code or []

    configuration = server.configuration(answer, namespace, "configmaps", *resources)
    try:
        with _in_force(kube, namespace, configuration):
            yield calls
    finally:
        lifted.set()


@contextmanager
def _in_force(kube, namespace, *items):
    try:
        for item in items:
            kube.create(item)
        eventually(lambda: _refuses_probe(kube, namespace))
        yield
    finally:
        for item in items:
            kube.delete(item)
        eventually(lambda: not _refuses_probe(kube, namespace))


def _refuses_probe(kube, namespace):
    probe = manifest("v1", "ConfigMap", namespace, PROBE)
    try:
        kube.api.request("POST", f"/api/v1/namespaces/{namespace}/configmaps", probe, dryRun="All")
    except ApiError as error:
        if REFUSAL not in str(error):
            raise
        return True
    return False
