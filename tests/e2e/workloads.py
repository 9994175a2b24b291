"""Jobs and Deployments that really run, and what the tests ask about them."""

import os
import tempfile
from pathlib import Path

from tests.builders import manifest
from tests.e2e.kube import eventually

IMAGE = "localhost/standin:test"
SQL_IMAGE = "localhost/cloud-sql-proxy:test"  # the same, under a name that the catalogue knows
NO_SHELL_IMAGE = "localhost/no-shell:test"  # the stand-ins, and nothing else
WORK = "work"


def container(name, *command, env=None, **spec):
    variables = [{"name": key, "value": value} for key, value in (env or {}).items()]
    return {
        "name": name,
        "image": IMAGE,
        "imagePullPolicy": "Never",
        "command": command,
        "env": variables,
        **spec,
    }


def istio(fault=""):
    return container("istio-proxy", "standin", "istio", env={"STANDIN": fault})


def cloud_sql(*flags):
    """The real one. Its defaults reach for the cloud, so every address is turned to loopback."""
    offline = (
        "p:r:i --port=5432 --token=none --lazy-refresh --sqladmin-api-endpoint=http://127.0.0.1:1 "
        "--sqldata-api-endpoint=127.0.0.1:1 --enable-builtin-metrics=false"
    )
    env = {"GCE_METADATA_HOST": "127.0.0.1:1"}
    return container(
        "cloud-sql-proxy", "/cloud-sql-proxy", env=env, args=[*offline.split(), *flags]
    )


def job(
    namespace, name, *sidecars, work="sleep 1", labels=None, annotations=None, mounts=(), **spec
):
    """The work starts last, as it does behind a real proxy."""
    containers = [*sidecars, container(WORK, "sh", "-c", work, volumeMounts=list(mounts))]
    pod = {
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 0,
        "containers": containers,
        **spec,
    }
    template = {"metadata": {"labels": labels, "annotations": annotations}, "spec": pod}
    return manifest("batch/v1", "Job", namespace, name, spec={"template": template})


class Gate:
    """Work that waits on one pipe, so that many Jobs can end at the same moment."""

    def __init__(self, folder):
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        os.mkfifo(self.folder / "pipe")
        self.pipe = os.open(self.folder / "pipe", os.O_RDWR)

    def job(self, namespace, name, *sidecars, **spec):
        volumes = [{"name": "gate", "hostPath": {"path": str(self.folder)}}]
        mounts = [{"name": "gate", "mountPath": "/gate"}]
        work = f"exec </gate/pipe; touch /gate/{name}; exec cat"
        return job(namespace, name, *sidecars, work=work, mounts=mounts, volumes=volumes, **spec)

    def wait_for(self, kube, namespace, count):
        eventually(lambda: len(list(self.folder.iterdir())) > count, 240)
        eventually(
            lambda: (
                sum(pod["status"]["phase"] == "Running" for pod in kube.all("Pod", namespace))
                == count
            ),
            240,
        )

    def open(self):
        os.close(self.pipe)


def deployment(namespace, name, pod_labels=None, env=None, labels=None, replicas=1, **spec):
    pod_labels = pod_labels or {"app": name}
    pod = {
        "terminationGracePeriodSeconds": 0,
        "containers": [container("app", "standin", "idle", env=env)],
    }
    template = {"metadata": {"labels": pod_labels}, "spec": pod}
    spec = {
        "replicas": replicas,
        "selector": {"matchLabels": pod_labels},
        "template": template,
        **spec,
    }
    return manifest("apps/v1", "Deployment", namespace, name, labels=labels, spec=spec)


def pods_of(kube, item):
    labels = ",".join(
        f"{key}={value}" for key, value in item["spec"]["selector"]["matchLabels"].items()
    )
    pods = kube.all("Pod", item["metadata"]["namespace"], labels)
    return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]


def running_pod(kube, item):
    return eventually(
        lambda: [pod for pod in pods_of(kube, item) if pod["status"]["phase"] == "Running"]
    )[0]


def become_available(kube, *deployments):
    """Their status trails their pods', and it decides which may be rolled first."""
    eventually(lambda: all(kube.fresh(each)["status"]["availableReplicas"] for each in deployments))


def status_of(pod, name):
    return {status["name"]: status for status in pod["status"]["containerStatuses"]}[name]


def still_runs(kube, pod, name):
    status = status_of(kube.fresh(pod), name)
    return "running" in status["state"] and status["restartCount"] == 0


def work_has_ended(kube, item):
    return eventually(
        lambda: [p for p in pods_of(kube, item) if "terminated" in status_of(p, WORK)["state"]], 120
    )[0]


def is_complete(item):
    return any(
        c["type"] == "Complete" and c["status"] == "True"
        for c in item["status"].get("conditions", ())
    )


def completes_once(kube, item, timeout=60):
    """The Job becomes Complete, and its work ran once. Returns its pod."""
    eventually(lambda: is_complete(kube.fresh(item)), timeout)
    [pod] = pods_of(kube, item)
    assert [status["restartCount"] for status in pod["status"]["containerStatuses"]] == [0] * len(
        pod["spec"]["containers"]
    )
    return pod


def stopped_by(pod, name):
    """What a stand-in says ended it: TERM, or the client and the port."""
    return status_of(pod, name)["state"]["terminated"]["message"].split()[0]


def stopped_at(pod, name):
    return int(status_of(pod, name)["state"]["terminated"]["message"].split()[1]) / 1000
