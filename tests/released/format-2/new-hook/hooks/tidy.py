#!/usr/bin/env python3
"""Deletes pods that failed for one of some reasons. Make it do your own chore instead."""

from meshhooks import Binding, Hook, Plan, Ref, delete

SCHEMA = {
    "properties": {
        "reasons": {"type": "array", "items": {"type": "string"}, "default": ["Evicted"]},
        "namespaces": {"type": "array", "items": {"type": "string"}, "default": []},
    }
}
# What the hook sees of each pod. It runs whenever that changes for one of them.
POD = "identity + {reason: (status | .reason | str), deleting: deleting}"


def bindings(settings):
    namespaces = tuple(settings["namespaces"])  # none means all
    return [Binding("pods", "v1", "Pod", POD, namespaces=namespaces, writes=("delete",))]


def decide(snapshots, settings, now):
    plan = Plan(now)
    for pod in snapshots["pods"]:
        with plan.about(Ref.of("v1", "Pod", pod)) as case:
            is_listed = pod["reason"] in settings["reasons"]
            evidence = pod["reason"] or "it has none"
            if not case.check("it failed for a listed reason", is_listed, evidence=evidence):
                continue
            if case.check("it is not being deleted", not pod["deleting"]):
                case.verdict = "delete it"
                case.destroy(case.subject, delete(case.subject), "Failed")
    return plan


HOOK = Hook("tidy", bindings, decide, schema=SCHEMA)

if __name__ == "__main__":
    HOOK.main()
