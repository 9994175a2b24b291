"""Shared by the tests of expose_packages."""

from functools import partial

from meshhooks.packages import HOOK
from tests.builders import package, stored
from tests.unit import harness
from tests.unit.harness import edit


def stored_package(*entries, created="2026-01-01T00:00:00Z", **options):
    return stored(package(*entries, **options), created=created)


settled = partial(harness.settled, HOOK)


def of_kind(objects, kind, namespace=None):
    return [
        item
        for item in objects
        if item["kind"] == kind and namespace in (None, item["metadata"]["namespace"])
    ]


def alike(some, others):
    """Whether the objects differ only in how often their specs were written."""
    unnumbered = {"metadata": {"generation": None}}
    return [edit(each, unnumbered) for each in some] == [edit(each, unnumbered) for each in others]


def names(objects, kind="VirtualService"):
    """Each object's name, by its host."""
    return {item["spec"]["hosts"][0]: item["metadata"]["name"] for item in of_kind(objects, kind)}


def served(objects, kind="VirtualService"):
    return sorted(
        f"{item['metadata']['namespace']}:{item['spec']['hosts'][0]}"
        for item in of_kind(objects, kind)
    )


def ready(objects, index=0):
    status = of_kind(objects, "Package")[index]["status"]
    return {**status, **status["conditions"][0]}


def changed(objects, index, patch):
    return [
        edit(item, patch) if position == index else item for position, item in enumerate(objects)
    ]


def exposing(objects, *entries, index=0):
    """The objects, with the next generation of one Package."""
    generation = objects[index]["metadata"]["generation"] + 1
    return changed(
        objects,
        index,
        {"metadata": {"generation": generation}, "spec": {"network": {"expose": list(entries)}}},
    )


def annotated(objects, index, key, value):
    return changed(objects, index, {"metadata": {"annotations": {f"meshhooks.dev/{key}": value}}})
