"""Objects in, decisions out, through the real selectors and filters."""

import copy
import uuid
from datetime import timedelta

import jsonpatch

from meshhooks.engine import clock, flow, settings
from meshhooks.previews import preview
from meshhooks.previews.sources import Files
from meshhooks.protocol import operations
from meshhooks.protocol.context import Snapshots
from tests.builders import NOW, stored


def later(seconds):
    return clock.stamp(clock.now(NOW) + timedelta(seconds=seconds))


class Run:
    """One run of a hook. With no `cluster`, every step is allowed and no sidecar is asked."""

    def __init__(
        self,
        hook,
        objects,
        own=None,
        *,
        now=NOW,
        cluster=None,
        cache=None,
        scope=lambda _: True,
        forecast=False,
    ):
        self.objects = list(objects)
        given = settings.checked({hook.section: own}, "settings") if own else {}
        view = preview.look(hook, Files(self.objects), given, forecast=forecast)
        self.results = view.results
        snapshots = Snapshots(self.results, scope, cache.get("notes") if cache else None)
        if cluster:
            cluster.default_to(self.objects)
        run = flow.run(
            hook,
            snapshots,
            hook.settings(given),
            clock.now(now),
            cache=cache,
            connect=(lambda: cluster) if cluster else None,
            read=cluster.get if cluster else view.read,
            preview=not cache,
        )
        if cache:
            cache.save()
        self.cases, self.gauges = run
        self.findings = [finding for case in self.cases for finding in case.findings]
        self.reasons = [finding.reason for finding in self.findings]
        self.operations = [write.operation for case in self.cases for write in case.writes]
        self.stops = [stop for case in self.cases for stop in case.stops]
        self.steps = [result.step for case in self.cases for result in case.results]
        self.preconditions = [each for step in self.steps for each in step.preconditions]
        self.busy = any(case.busy for case in self.cases)

    def targets(self, operation):
        refs = (
            operations.target(each) for each in self.operations if each["operation"] == operation
        )
        return [ref.name for ref in refs if ref.kind != "Event"]

    def created(self, kind):
        return [
            each["object"] for each in self.operations if each.get("object", {}).get("kind") == kind
        ]

    @property
    def deleted(self):
        return self.targets(operations.DELETE)

    @property
    def events(self):
        return [event["reason"] for event in self.created("Event")]

    def message(self, reason):
        return " ".join(finding.message for finding in self.findings if finding.reason == reason)

    def gauge(self, name, /, **labels):
        return sum(
            v
            for (each, have), v in self.gauges.items()
            if each == name and labels.items() <= set(have)
        )

    def after_a_kill(self):
        """The objects if the runtime dies as it comes to the first Event."""
        return self.after([operations.target(each).kind for each in self.operations].index("Event"))

    def after(self, count=None):
        """The objects with the operations applied.

        Nothing else happens to them: no pod starts or ends.
        """
        objects = {_key(item): copy.deepcopy(item) for item in self.objects}
        for operation in copy.deepcopy(self.operations[:count]):
            key = operations.target(operation)[1:4]
            if operation["operation"] == operations.DELETE:
                del objects[key]
            elif "mergePatch" in operation:
                assert operation["mergePatch"]["metadata"]["uid"] == objects[key]["metadata"]["uid"]
                objects[key] = _merge(objects[key], operation["mergePatch"])
            elif "jsonPatch" in operation:
                assert operation["jsonPatch"][0]["path"] == "/metadata/uid"
                objects[key] = jsonpatch.apply_patch(objects[key], operation["jsonPatch"])
            elif key[0] != "Event":
                assert key not in objects
                objects[key] = stored(operation["object"], uid=str(uuid.uuid4()))
        return list(objects.values())


def edit(item, patch):
    return _merge(copy.deepcopy(item), patch)


def _key(item):
    return item["kind"], item["metadata"].get("namespace", ""), item["metadata"]["name"]


def _merge(item, patch):
    if not isinstance(patch, dict):
        return patch
    merged = dict(item) if isinstance(item, dict) else {}
    for key, value in patch.items():
        merged[key] = _merge(merged.get(key), value)
    return {key: value for key, value in merged.items() if value is not None}
