#!/usr/bin/env python3
"""Someone else's hook, which uses all that the release documented and nothing more."""

from meshhooks import Binding, Case, Hook, Plan, Ref, Snapshots, create, delete, merge_patch

PREVIEW = """identity + {
  expires: annotated("example.com/expires"),
  team: labelled("team"),
  created: created,
  deleting: deleting,
  finalizers: (meta | .finalizers | arr),
  replicas: (spec | .replicas | num),
  url: (status | .address | obj | .url | str)
}"""
POD = 'identity + {preview: labelled("preview")}'


def bindings(settings):
    return [
        Binding("previews", "example.com/v1", "Preview", PREVIEW, optional=True),
        Binding(name="pods", api_version="v1", kind="Pod", jq=POD, namespaces=("previews",)),
    ]


def decide(snapshots: Snapshots, settings, now) -> Plan:
    plan = Plan(now)
    for preview in snapshots["previews"]:
        with plan.about(Ref.of("example.com/v1", "Preview", preview)) as case:
            if not case.check("Is it still there?", not preview["deleting"]):
                continue
            case.write(merge_patch(case.subject, {"metadata": {"labels": {"seen": "true"}}}))
            # This raises on a date that is none, after the write above.
            if case.check("Has it expired?", now.fromisoformat(preview["expires"]) < now):
                pods = [pod for pod in snapshots["pods"] if pod["preview"] == preview["name"]]
                remove(case, preview, pods)
                plan.count("preview_pods_expired", len(pods), team=preview["team"])
            elif not preview["url"]:
                case.find("warning", "NoAddress", "It has no address yet.")
            elif not preview["replicas"]:
                case.find(severity="error", reason="NoReplicas", message="Nothing serves it.")
    return plan


def remove(case: Case, preview, pods):
    case.find("info", "Expired", f"It expired at {preview['expires']}.")
    metadata = {"namespace": preview["namespace"], "name": f"{preview['name']}-receipt"}
    receipt = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}
    case.write(create({**receipt, "data": {"created": preview["created"]}}))
    for pod in pods:
        ref = Ref.of("v1", "Pod", pod)
        case.destroy(ref, delete(ref), "PreviewExpired")
    scale_down = merge_patch(case.subject, {"spec": {"replicas": 0}})
    case.destroy(case.subject, operation=scale_down, reason="PreviewExpired")


HOOK = Hook("tidy_previews", bindings, decide)

if __name__ == "__main__":
    HOOK.main()
