"""Objects with the status that a cluster would have given them, for tests that need no cluster."""

import json

from tests.builders import EARLIER, manifest, stored

RUNNING = {"running": {"startedAt": EARLIER}}
WAITING = {"waiting": {"reason": "ImagePullBackOff"}}


def ended(code=0):
    return {
        "terminated": {
            "exitCode": code,
            "reason": "Error" if code else "Completed",
            "finishedAt": EARLIER,
        }
    }


def container(name, state=RUNNING, **spec):
    return {"name": name, "image": f"registry.example/{name}:1", "state": state, **spec}


def pod(
    *containers,
    name="job-x",
    namespace="jobs",
    labels=None,
    annotations=None,
    phase="Running",
    **spec,
):
    statuses = [
        {
            "name": each["name"],
            "state": each["state"],
            "containerID": f"containerd://{each['name']}",
        }
        for each in containers
        if each["state"]
    ]
    specs = [{key: value for key, value in each.items() if key != "state"} for each in containers]
    body = {
        "spec": {"restartPolicy": "Never", "containers": specs, **spec},
        "status": {
            "phase": phase,
            "containerStatuses": statuses[::-1],
        },  # the kubelet has its own order
    }
    labels = {"job-name": "job"} if labels is None else labels
    return stored(
        manifest("v1", "Pod", namespace, name, labels=labels, annotations=annotations, **body)
    )


def operator_pod(namespace, name, labels, env=None, **meta):
    owner = stored(manifest("apps/v1", "ReplicaSet", namespace, name.rpartition("-")[0] or name))
    variables = [{"name": key, "value": value} for key, value in (env or {}).items()]
    made = pod(
        container("operator", env=variables),
        name=name,
        namespace=namespace,
        labels=labels,
        restartPolicy="Always",
    )
    return stored(made, **{"owner": owner, **meta})


def namespace(name, labels=None):
    return stored(manifest("v1", "Namespace", None, name, labels=labels))


def workload(
    namespace,
    name,
    kind="Deployment",
    *,
    replicas=2,
    ready=True,
    labels=None,
    annotations=None,
    **spec,
):
    available = replicas if ready else 0
    status = {
        "replicas": replicas,
        "updatedReplicas": replicas,
        "readyReplicas": available,
        "availableReplicas": available,
    }
    if kind == "DaemonSet":
        status = {
            "desiredNumberScheduled": replicas,
            "updatedNumberScheduled": replicas,
            "numberAvailable": available,
        }
    body = {
        "spec": {"replicas": replicas, "template": {"metadata": {}}, **spec},
        "status": {**status, "observedGeneration": 1},
    }
    return stored(
        manifest("apps/v1", kind, namespace, name, labels=labels, annotations=annotations, **body)
    )


def pods_of(
    owner, image, revision="default", *, native=False, labels=None, annotations=None, **spec
):
    """A workload's pod, with its ReplicaSet if it has one. With no image it has no proxy."""
    meta, between = owner["metadata"], []
    if owner["kind"] in ("Deployment", "Rollout"):
        between = [
            stored(
                manifest("apps/v1", "ReplicaSet", meta["namespace"], f"{meta['name']}-6d5f8"),
                owner=owner,
            )
        ]
    proxy = [container("istio-proxy", image=image)] if image else []
    status = (
        {"sidecar.istio.io/status": json.dumps({"revision": revision})}
        if image not in (None, "auto")
        else {}
    )
    if native:
        spec["initContainers"], proxy = (
            [{"name": "istio-proxy", "image": image, "restartPolicy": "Always"}],
            [],
        )
    made = pod(
        container("app"),
        *proxy,
        name=f"{meta['name']}-6d5f8-k2x9q",
        namespace=meta["namespace"],
        labels={"app": meta["name"], **(labels or {})},
        annotations={**status, **(annotations or {})},
        restartPolicy="Always",
        **spec,
    )
    return [*between, stored(made, owner=(between or [owner])[0])]


def istiod(revision, ready=True):
    return workload(
        "istio-system",
        f"istiod-{revision}",
        ready=ready,
        labels={"app": "istiod", "istio.io/rev": revision},
    )
