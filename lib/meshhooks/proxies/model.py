"""Pods and workloads as the filters show them."""

from typing import NamedTuple

from meshhooks.protocol.objects import Json, Ref

OPT_LABEL = "meshhooks.dev/refresh-proxies"
RECORD_ANNOTATION = "meshhooks.dev/proxy-refresh"
STAMP_ANNOTATION = "meshhooks.dev/proxy-refreshed"
REVISION_LABEL = "istio.io/rev"

WORKLOADS = {"Deployment": "deployments", "StatefulSet": "statefulsets", "DaemonSet": "daemonsets"}


class Pod(NamedTuple):
    uid: str
    namespace: str
    name: str
    labels: dict[str, str]
    owner: Json | None
    deleting: bool
    hostNetwork: bool
    image: str | None  # of istio-proxy, if it has one
    injected: bool
    revision: str
    injectAnnotation: str
    proxyImage: str
    variant: str
    ownImage: str  # from an istio-proxy container that the user wrote

    @property
    def ref(self) -> Ref:
        return Ref("v1", "Pod", self.namespace, self.name, self.uid)


class Workload(NamedTuple):
    kind: str
    uid: str
    namespace: str
    name: str
    deleting: bool
    opt: str
    record: str
    replicas: int
    paused: bool
    strategy: str
    ready: bool  # its last rollout is complete, and every pod is available

    @property
    def ref(self) -> Ref:
        return Ref("apps/v1", self.kind, self.namespace, self.name, self.uid)
