"""A running pod of a Job, with a classic Istio proxy, at the size of a real one: 8 KiB of JSON."""

import json

from meshhooks.protocol.objects import Json
from tests.builders import EARLIER, manifest, stored

_PROXY = "istio/proxyv2:2"
_PROXY_ARGS = ["proxy", "sidecar", "--domain", "billing.svc.cluster.local"]
_PROXY_ARGS += ["--proxyLogLevel=warning", "--proxyComponentLogLevel=misc:error"]
_PROXY_ARGS += ["--log_output_level=default:info"]


def injected_pod(number: int, workload: int = 0, namespace: str = "billing") -> Json:
    """The pods of one workload share their image, and each has its own names and IDs."""
    volumes = [f"volume-{n}" for n in range(9)]
    injection = {"containers": ["istio-proxy"], "volumes": volumes, "revision": "default"}
    conditions = ("Initialized", "Ready", "ContainersReady", "PodScheduled")
    spec = {
        "restartPolicy": "Never",
        "nodeName": "elsewhere",
        "initContainers": [_container("istio-init", _PROXY, variables=0, mounts=0)],
        "containers": [
            _container("app", f"registry.example.com/app-{workload}:1", variables=12, mounts=4),
            _container("istio-proxy", _PROXY, variables=26, mounts=8) | {"args": _PROXY_ARGS},
        ],
        "volumes": [{"name": name, "emptyDir": {}} for name in volumes],
    }
    status = {
        "phase": "Running",
        "conditions": [
            {"type": kind, "status": "True", "lastProbeTime": None, "lastTransitionTime": EARLIER}
            for kind in conditions
        ],
        "initContainerStatuses": [_status("istio-init", number)],
        "containerStatuses": [_status("app", number), _status("istio-proxy", number)],
    }
    labels = {"job-name": f"job-{number}", "team": "billing", "version": "1"}
    notes = {"sidecar.istio.io/status": json.dumps(injection), "prometheus.io/port": "15020"}
    name = f"job-{number}-x7k2p"
    made = manifest("v1", "Pod", namespace, name, labels=labels, annotations=notes)
    return dict(stored({**made, "spec": spec, "status": status}))


def _container(name: str, image: str, *, variables: int, mounts: int) -> Json:
    from_field = {"valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.name"}}}
    probe = {"httpGet": {"path": "/ready", "port": 8080, "scheme": "HTTP"}, "periodSeconds": 15}
    probe |= {"failureThreshold": 4, "successThreshold": 1, "timeoutSeconds": 3}
    return {
        "name": name,
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "env": [
            {"name": f"SETTING_NUMBER_{n}"}
            | ({"value": f"value-of-setting-{n}"} if n % 4 else from_field)
            for n in range(variables)
        ],
        "resources": {
            "limits": {"cpu": "2", "memory": "1Gi"},
            "requests": {"cpu": "100m", "memory": "128Mi"},
        },
        "ports": [{"containerPort": 8080, "name": "http", "protocol": "TCP"}],
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "runAsNonRoot": True,
            "runAsUser": 1337,
        },
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
        "volumeMounts": [
            {"mountPath": f"/var/run/thing-{n}", "name": f"volume-{n}"} for n in range(mounts)
        ],
    } | ({"readinessProbe": probe} if mounts else {})


def _status(name: str, number: int) -> Json:
    return {
        "name": name,
        "containerID": f"containerd://{number:064}",
        "image": f"registry.example.com/{name}:1",
        "imageID": f"registry.example.com/{name}@sha256:{'b' * 64}",
        "lastState": {},
        "ready": True,
        "restartCount": 0,
        "started": True,
        "state": {"running": {"startedAt": EARLIER}},
    }
