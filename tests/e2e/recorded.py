"""What the cluster held, made fit to keep under snapshots/: small, and the same every time."""

import json
import re
import uuid

import yaml

from tests.builders import EARLIER

# These differ from one recording to the next, or only make it long. No filter reads them.
NOISE = {"managedFields", "caBundle", "url"}
RUNS_PODS = ("Pod", "ReplicaSet", "Deployment", "StatefulSet", "DaemonSet")
POD_NOISE = {
    "conditions",
    "dnsPolicy",
    "enableServiceLinks",
    "hostIP",
    "hostIPs",
    "imageID",
    "imagePullPolicy",
    "lastState",
    "message",
    "podIP",
    "podIPs",
    "preemptionPolicy",
    "priority",
    "qosClass",
    "resources",
    "schedulerName",
    "serviceAccount",
    "serviceAccountName",
    "terminationMessagePath",
    "terminationMessagePolicy",
    "tolerations",
    "volumeMounts",
    "volumes",
}


def save(folder, recording, contexts, objects):
    kept = [trimmed(item) for item in objects if not is_the_clusters_own(item)]
    # In one pass, so that both files get the same numbers.
    contexts, kept = json.loads(stable(json.dumps([contexts, kept])))
    recording.save(folder, contexts)
    text = yaml.safe_dump_all(kept, default_flow_style=None, width=80)
    (folder / "objects.yaml").write_text(text)


def is_the_clusters_own(item):
    meta = item["metadata"]
    return meta.get("namespace", "").startswith("kube-") or meta["name"] == "kube-root-ca.crt"


def trimmed(item):
    if item["kind"] == "ConfigMap":  # a roll requires the injector's resourceVersion
        return without(item, NOISE)
    noise = NOISE | {"resourceVersion"}
    return without(item, noise | POD_NOISE if item["kind"] in RUNS_PODS else noise)


def without(value, keys):
    if isinstance(value, dict):
        return {key: without(child, keys) for key, child in value.items() if key not in keys}
    if isinstance(value, list):
        return [without(child, keys) for child in value]
    return value


def stable(text):
    """UIDs, container IDs and generated names are numbered as they appear. Every time is one."""

    def renumber(pattern, make):
        numbers = {}
        return re.sub(pattern, lambda hit: make(numbers.setdefault(hit[0], len(numbers) + 1)), text)

    text = renumber(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", lambda n: str(uuid.UUID(int=n)))
    text = renumber(r"containerd://\w+", lambda n: f"containerd://{n}")
    text = renumber(r'(?<=-)[b-df-hj-np-tv-xz24-9]{5}(?=")', lambda n: f"{n:05}")
    text = re.sub(r'(?<="resourceVersion": ")\d+', "1", text)
    return re.sub(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", EARLIER, text)
