"""Pods, workloads and proxy images as the filters show them, and the waves that they go in."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from meshhooks import Json, Ref

OPT_LABEL = "meshhooks.dev/refresh-proxies"
RECORD_ANNOTATION = "meshhooks.dev/proxy-refresh"
SOAKS_ANNOTATION = "meshhooks.dev/proxy-soaks"  # on a Namespace
ACCEPTED_ANNOTATION = "meshhooks.dev/ambient-accepted"
STAMP_ANNOTATION = "kubectl.kubernetes.io/restartedAt"
WAVE_LABEL = "meshhooks.dev/wave"
REVISION_LABEL = "istio.io/rev"
INJECT_LABEL = "sidecar.istio.io/inject"
AMBIENT_LABEL = "istio.io/dataplane-mode"
MANAGED_LABEL = "gateway.istio.io/managed"  # on waypoints, and on gateways that istiod deploys

AMBIENT = "ambient"  # as the target of a roll, and as a proxy that a wave soaks
ARGO = "argoproj.io/v1alpha1"
WORKLOADS = {
    "Deployment": "deployments",
    "StatefulSet": "statefulsets",
    "DaemonSet": "daemonsets",
    "Rollout": "rollouts",
}

_VARIANT = "-(distroless|debug)$"
_ZARF = r"-zarf-\d+$"  # Zarf's agent adds this as it moves an image to its registry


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
    # These are known only with `rollIntoAmbient`.
    account: str = ""
    probed: bool = False  # over the network
    ports: Sequence[int | str] = ()  # of its app, by number and by name
    tuning: Sequence[str] = ()  # the annotations that configure its sidecar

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
    accepted: str = ""  # the causes that are not to hold its move to ambient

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


class Image(NamedTuple):
    repository: str
    tag: str = ""
    digest: str = ""

    @classmethod
    def parse(cls, text: str) -> "Image":
        rest, _, digest = text.partition("@")
        path, slash, name = rest.rpartition("/")
        name, _, tag = name.partition(":")
        return cls(path + slash + name, tag, digest)

    @property
    def version(self) -> str:
        """Name it in a message and in a record."""
        return "@".join(filter(None, (self.tag, self.digest[:19])))

    @property
    def registry(self) -> str:
        return self.repository.rpartition("/")[0]

    @property
    def is_from_zarf(self) -> bool:
        return bool(re.search(_ZARF, self.tag))

    def with_variant(self, variant: str) -> "Image":
        """Change the tag as istiod does."""
        if not variant or not self.tag:
            return self
        suffix = "" if variant == "default" else f"-{variant}"
        return self._replace(tag=re.sub(_VARIANT, "", self.tag) + suffix)

    def is_on(self, registries: Sequence[str]) -> bool:
        return any(self.repository.startswith(f"{each.rstrip('/')}/") for each in registries)

    def same_as(self, wanted: "Image", *, variant_counts: bool) -> bool | None:
        """Compare digests, or else tags, and give None where neither can be.

        The registry is not compared, since policy engines rewrite it.
        """
        if self.digest and wanted.digest:
            return self.digest == wanted.digest
        if not self.tag or not wanted.tag:
            return None
        tags = [re.sub(_ZARF, "", image.tag) for image in (self, wanted)]
        if not variant_counts:
            tags = [re.sub(_VARIANT, "", tag) for tag in tags]
        return tags[0] == tags[1]


def proxy_of(target: str) -> str:
    """Drop the variant from a revision and tag. What a wave shows of one holds for the others."""
    return re.sub(r"-(distroless|debug|zarf-\d+)(?=$|[-@ ])", "", target)
