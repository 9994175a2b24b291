"""A Node whose kubelet takes connections and never answers, on the test cluster's loopback."""

import select
import socket

from tests.builders import manifest
from tests.e2e.workloads import IMAGE, WORK, istio, job

NAME = "dead"


class DeadNode:
    def __init__(self, kube):
        self.kube, self.pods = kube, []
        self.kubelet = socket.create_server(("127.0.0.1", 0), backlog=1024)
        address, port = self.kubelet.getsockname()
        status = {
            "addresses": [{"type": "InternalIP", "address": address}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
        }
        node = manifest("v1", "Node", None, NAME, spec={"unschedulable": True}, status=status)
        self.node = kube.create(node)

    def add_stuck_pod(self, namespace, name):
        """A Job's pod as its kubelet last reported it: the work has ended, and the proxy runs."""
        spec = job(namespace, name, istio(), nodeName=NAME)["spec"]["template"]["spec"]
        pod = manifest("v1", "Pod", namespace, name, labels={"job-name": name}, spec=spec)
        self.pods.append(self.kube.create(pod))
        containers = [
            _status("istio-proxy", {"running": {}}),
            _status(WORK, {"terminated": {"exitCode": 0}}),
        ]
        status = {"phase": "Running", "containerStatuses": containers}
        self.kube.patch(pod, {"status": status}, "status")

    def was_called(self):
        waiting, _, _ = select.select([self.kubelet], [], [], 0)
        return bool(waiting)

    def remove(self):
        for item in (*self.pods, self.node):
            self.kube.delete(item)
        self.kubelet.close()


def _status(name, state):
    return {"name": name, "image": IMAGE, "containerID": f"containerd://{name}", "state": state}
