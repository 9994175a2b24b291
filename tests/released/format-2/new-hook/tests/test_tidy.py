from hooks.tidy import HOOK
from meshhooks.testing import settle

NOW = "2026-03-02T10:00:00Z"


def names(settled):
    return [each["metadata"]["name"] for each in settled.objects]


def test_only_the_evicted_pod_goes(snapshot):
    settled = settle(HOOK, "examples/pods.yaml", now=NOW)
    assert names(settled) == ["drained", "web"]
    assert settled.operations == snapshot


def test_the_reasons_are_a_setting():
    settings = {"hooks": {"tidy": {"reasons": ["Terminated"]}}}
    settled = settle(HOOK, "examples/pods.yaml", now=NOW, settings=settings)
    assert names(settled) == ["evicted", "web"]
