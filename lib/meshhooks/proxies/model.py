"""Pods and workloads as the filters show them."""

from collections.abc import Mapping
from typing import NamedTuple

from meshhooks import Json, Ref

OPT_LABEL = "meshhooks.dev/refresh-proxies"
RECORD_ANNOTATION = "meshhooks.dev/proxy-refresh"
SOAKS_ANNOTATION = "meshhooks.dev/proxy-soaks"  # on a Namespace
STAMP_ANNOTATION = "kubectl.kubernetes.io/restartedAt"
WAVE_LABEL = "meshhooks.dev/wave"
REVISION_LABEL = "istio.io/rev"
INJECT_LABEL = "sidecar.istio.io/inject"
AMBIENT_LABEL = "istio.io/dataplane-mode"
MANAGED_LABEL = "gateway.istio.io/managed"  # on waypoints, and on gateways that istiod deploys

ARGO = "argoproj.io/v1alpha1"
WORKLOADS = {
    "Deployment": "deployments",
    "StatefulSet": "statefulsets",
    "DaemonSet": "daemonsets",
    "Rollout": "rollouts",
}


class Pod(NamedTuple):
    uid: str
    namespace: str
    name: str
    labels: dict[str, str]
    image: str | None  # of istio-proxy, if it has one
    owner: Json | None = None
    deleting: bool = False
    hostNetwork: bool = False
    injected: bool = False
    revision: str = ""
    injectAnnotation: str = ""
    proxyImage: str = ""
    variant: str = ""
    ownImage: str = ""  # from an istio-proxy container that the user wrote
    emptyVariant: bool = False  # its annotation is there and empty, which overrides all the rest
    configVariant: str = ""  # from its annotation with proxy config
    templates: str = ""
    router: bool = False
    native: bool = False
    nativeAnnotation: str = ""
    enrolled: bool = False  # in ambient
    pending: bool = False  # it has no proxy, and has not started
    restarts: int = 0  # of its proxy
    unpullable: bool = False
    unready: bool = False  # known only for the pods of an Argo Rollout

    @property
    def ref(self) -> Ref:
        return Ref("v1", "Pod", self.namespace, self.name, self.uid)

    @property
    def own_image(self) -> str:
        """The proxy's image, if the user gave one. Injection moves it to an annotation."""
        if self.injected:
            return self.ownImage
        return "" if self.image == "auto" else self.image or ""

    @property
    def is_gateway(self) -> bool:
        return self.router or "gateway" in self.templates or MANAGED_LABEL in self.labels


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
    available: int = 0
    updating: bool = False  # it has pods of an earlier template
    kubeInjected: bool = False  # its template holds an injected proxy
    wants: str = ""  # the revision or tag that its template names
    revision: str = ""  # its controller's name for its template
    stamp: str | None = None  # when it was last told to restart
    owner: str = ""  # the kind and name of an operator's resource that controls it
    templateOf: str = ""  # the Deployment whose template a Rollout uses
    maxUnavailable: int | str | None = None
    maxSurge: int | str | None = None

    @property
    def ref(self) -> Ref:
        api_version = ARGO if self.kind == "Rollout" else "apps/v1"
        return Ref(api_version, self.kind, self.namespace, self.name, self.uid)


class Wave(NamedTuple):
    """A workload's turn in an upgrade. Waves sort in the order in which they go."""

    stage: int  # numbered namespaces, then the others, then gateways
    number: int = 0

    @classmethod
    def of(cls, label: str) -> "Wave":
        return cls(0, int(label)) if label.isascii() and label.isdigit() else UNLABELLED

    @property
    def is_numbered(self) -> bool:
        return self.stage == 0

    @property
    def label(self) -> str:
        return (str(self.number), "unlabelled", "gateways")[self.stage]

    def __str__(self) -> str:
        return (f"wave {self.number}", "the unlabelled namespaces", "the gateways")[self.stage]


UNLABELLED, GATEWAYS = Wave(1), Wave(2)


def named_revision(labels: Mapping[str, str]) -> str | None:
    """Return the revision or tag that a namespace's labels ask for."""
    # Istio's order: any `istio-injection` label hides the revision label.
    if "istio-injection" in labels:
        return "default" if labels["istio-injection"] == "enabled" else None
    return labels.get(REVISION_LABEL)
