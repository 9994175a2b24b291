"""A misspelt or misplaced key makes a Package invalid, and an unrelated one does not."""

import json

import pytest

from meshhooks.packages.model import Package
from tests.builders import entry, package
from tests.e2e import crds
from tests.judging import filtered, judged, refusal
from tests.typo_cases import NETWORK, TYPOS, with_entry, with_match


def having(body):
    return {key: value for key, value in package().items() if key != "spec"} | body


@pytest.mark.parametrize(("body", "start"), TYPOS, ids=[start.split()[0] for _, start in TYPOS])
def test_a_typo_is_named(body, start):
    assert refusal(having(body)).startswith(start)


@pytest.mark.parametrize(
    ("body", "start"),
    [
        ({"spec": [{"network": NETWORK}]}, "spec must be a mapping"),
        ({"spec": {"network": [NETWORK]}}, "spec.network must be a mapping"),
        ({"metadata": {"name": "a", "namespace": "a", "spec": {"network": NETWORK}}}, "metadata."),
    ],
)
def test_a_typo_that_only_a_file_can_have_is_named(body, start):
    assert refusal(having(body)).startswith(start)


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"spec": {"network": {"expose": []}}},
        {"spec": {"network": NETWORK, "sso": [{"name": "a"}], "monitor": [{}], "caBundle": {}}},
        {"spec": {"network": {**NETWORK, "allow": [{"port": 1}], "serviceMesh": {"mode": "a"}}}},
        {"spec": {"network": NETWORK, "adminToken": "a", "description": "a", "ssl": True}},
        {"spec": {"network": NETWORK, "exposes": None}},
        {"spec": {"monitor": [{"selector": {"expose": "true"}}]}},
        with_entry(backends=[{"service": "a", "gateway": "b", "weight": 1}]),
        with_entry(name="web", future=1, owner={"team": "a"}, serviceAccount="a"),
        with_entry(selector={"gateway": "a", "match": "b"}, annotations={"domain": "a"}),
        with_match(uri=None, method={"exact": "GET", "prefix": None}, headers={"host": {}}),
    ],
)
def test_these_are_no_typos(body):
    assert refusal(having(body)) == ""


def test_a_flood_of_unknown_keys_is_refused_unread():
    assert "over 2000 unknown keys" in refusal(
        package(entry(), **{f"k{n}": 1 for n in range(2001)})
    )


def test_an_unrelated_key_beside_spec_is_listed_as_not_handled():
    assert filtered(package(entry()) | {"notes": "a"})["unhandled"] == ["notes (outside spec)"]


def test_the_filter_passes_no_value_but_those_of_the_entries():
    secret = {"secret": "hunter2", "network": {"expose": ["hunter2"]}}
    manifest = having({"sso": [secret], "spec": {"sso": [secret], "SSO": [secret]}})
    assert "hunter2" not in json.dumps(filtered(manifest))


def test_a_package_with_no_stray_key_has_the_record_that_it_always_had():
    result = filtered(package(entry(), sso=[{"name": "a"}], network={"allow": [{}]}))
    assert "slips" not in result
    assert judged(Package(**result)) is None


def test_our_crd_prunes_no_mapping_of_the_spec():
    def pruning(schema, path):
        if "properties" in schema and not schema.get("x-kubernetes-preserve-unknown-fields"):
            yield path
        inner = {key: schema[key] for key in ("items", "additionalProperties") if key in schema}
        for key, child in (schema.get("properties", {}) | inner).items():
            yield from pruning(child, (*path, key))

    schema = crds.package()["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    assert {path[:1] for path in pruning(schema, ())} == {("metadata",), ("status",)}
