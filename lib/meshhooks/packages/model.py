"""Packages and Istio objects as the filters show them.

Also the labels and annotations that we read or write.
"""

from typing import Literal, NamedTuple, NotRequired, TypedDict

from meshhooks import CommonReason, Json, Ref

PACKAGE_API = "uds.dev/v1alpha1"
ISTIO_API = "networking.istio.io/v1"
VIRTUAL_SERVICE, SERVICE_ENTRY = "VirtualService", "ServiceEntry"
ESSENTIAL_KINDS = (VIRTUAL_SERVICE, SERVICE_ENTRY)  # without these the hook does nothing
GATEWAY_API = "gateway.networking.k8s.io/v1"
HTTP_ROUTE, TLS_ROUTE, GRPC_ROUTE = KUBERNETES_ROUTES = "HTTPRoute", "TLSRoute", "GRPCRoute"
ROUTE_KINDS = (VIRTUAL_SERVICE, *KUBERNETES_ROUTES)  # all that can hold a host on a gateway
NETWORK_POLICY, AUTHORIZATION_POLICY = POLICY_KINDS = "NetworkPolicy", "AuthorizationPolicy"
MONITOR_KINDS = ("ServiceMonitor", "PodMonitor")

API_VERSIONS = {
    **dict.fromkeys(ESSENTIAL_KINDS, ISTIO_API),
    **dict.fromkeys(KUBERNETES_ROUTES, GATEWAY_API),
    NETWORK_POLICY: "networking.k8s.io/v1",
    AUTHORIZATION_POLICY: "security.istio.io/v1",
    **dict.fromkeys(MONITOR_KINDS, "monitoring.coreos.com/v1"),
}

# On what we write or adopt, beside the annotations of `meshhooks.children`.
NAME_LABEL, GENERATION_LABEL = "uds/package", "uds/generation"
MARK_LABEL = "meshhooks.dev/package-uid"
GUEST = "meshhooks.dev/guest"  # the host is another's, who shares it
WRITTEN = "meshhooks.dev/written"  # a digest of a policy's spec, which shows an edit by hand
HELD_FOR = "meshhooks.dev/held-for"  # the other Packages whose rules a policy has for a while
RELEASED_BY = "meshhooks.dev/released-by"  # the Package that may take it back

# On the objects that Packages share for a remote host. They have no owner, and all have the prefix.
EGRESS_LABEL, ASKED_BY = "meshhooks.dev/egress", "meshhooks.dev/asked-by"
EGRESS_PREFIX = "meshhooks-egress-"

# Set by people.
PAUSED, RELEASE = "meshhooks.dev/paused", "meshhooks.dev/release"
SHARE_WITH, TAKE_OVER = "meshhooks.dev/share-with", "meshhooks.dev/adopt-by"
DRY_RUN = "istio.io/dry-run"  # Istio does not enforce such a policy, so ours may not have it
_TRUE = "1", "t", "T", "true", "TRUE", "True"  # as Go parses it

OF_A_WAYPOINT = "gateway.istio.io/managed", "istio.io-mesh-controller"  # on its pods and Service
FINALIZER = "pepr.dev/finalizer"  # UDS Core's

# What only one owner may serve: a gateway (none for a ServiceEntry) and a host.
Claim = tuple[str, str]


Phase = Literal["Pending", "Ready", "Failed"]


class Condition(TypedDict, total=False):
    type: str
    status: str
    reason: str
    message: str
    lastTransitionTime: str
    observedGeneration: int


class Status(TypedDict):
    phase: Phase | Literal[""]
    observedGeneration: int | None
    endpoints: list[str]
    claims: NotRequired[list[str]]  # see `routes.holding`; UDS Core's CRD prunes it
    conditions: list[Condition]
    foreign: bool  # it has keys that we do not write


class Package(NamedTuple):
    uid: str
    namespace: str
    name: str
    generation: int
    created: str
    deleting: bool
    annotations: dict[str, str]
    expose: list[Json]  # any value at all, until it is validated
    unhandled: list[str]
    authservice: bool
    status: Status
    slips: Json = {}  # noqa: RUF012  # what the filter finds beside the known keys, for validation
    logins: list[dict[str, str]] = []  # noqa: RUF012  # the selectors that ask for Authservice
    groups: bool = False  # its login is to admit only some
    finalizer: int | None = None  # the position of UDS Core's, once it is being deleted
    # Only where a feature reads them, and any value at all until they are validated.
    allow: list[Json] = []  # noqa: RUF012
    serviceMesh: Json = {}  # noqa: RUF012
    monitor: list[Json] = []  # noqa: RUF012

    @property
    def ref(self) -> Ref:
        return Ref(PACKAGE_API, "Package", self.namespace, self.name, self.uid)

    @property
    def ready(self) -> Condition:
        return self.condition("Ready")

    def condition(self, kind: str) -> Condition:
        """Return one of its conditions, if that is about this generation."""
        if self.status["observedGeneration"] != self.generation:
            return {}
        return next((c for c in self.status["conditions"] if c["type"] == kind), Condition())

    def has_condition(self, kind: str) -> bool:
        """Say whether its status has a condition, about any generation."""
        return any(each["type"] == kind for each in self.status["conditions"])

    @property
    def has_our_status(self) -> bool:
        return bool(self.status["observedGeneration"]) and not self.status["foreign"]

    @property
    def was_refused(self) -> bool:
        return self.ready.get("reason") == CommonReason.WriteRefused.name

    def has(self, switch: str) -> bool:
        """Say whether an annotation is set to true."""
        return self.annotations.get(switch, "").lower() == "true"


class Child(NamedTuple):
    """An object of a kind that Packages own, whoever wrote it."""

    apiVersion: str
    kind: str
    uid: str
    namespace: str
    name: str
    labels: dict[str, str] | None  # None where the object has no such map
    annotations: dict[str, str] | None
    hosts: list[str] = []  # noqa: RUF012
    gateways: list[str] = []  # noqa: RUF012
    exported: bool = True  # to every namespace
    exportTo: tuple[str, ...] = ()
    generation: int | None = None
    created: str = ""  # of a route
    deleting: bool = False
    owners: tuple[Json, ...] = ()
    packageUid: str = ""
    packageName: str = ""
    spec: Json = {}  # noqa: RUF012
    parents: tuple[Json, ...] = ()  # of a Gateway API route, each with its verdicts

    @property
    def ref(self) -> Ref:
        return Ref(self.apiVersion, self.kind, self.namespace, self.name, self.uid)

    @property
    def marked(self) -> bool:
        return self.labels is not None and MARK_LABEL in self.labels

    @property
    def is_of_egress(self) -> bool:
        return self.name.startswith(EGRESS_PREFIX) and bool(self.label(EGRESS_LABEL))

    @property
    def is_dry_run(self) -> bool:
        """Whether it is a policy that Istio does not enforce."""
        return self.kind == AUTHORIZATION_POLICY and self.annotation(DRY_RUN) in _TRUE

    @property
    def preconditions(self) -> dict[tuple[str, ...], object]:
        """What must be true of the live object, for a write that relies on it."""
        facts: dict[tuple[str, ...], object] = {("metadata", "generation"): self.generation}
        if self.kind == AUTHORIZATION_POLICY:  # an annotation brings no new generation
            enforced = "" if self.is_dry_run else self.annotation(DRY_RUN)
            facts["metadata", "annotations", DRY_RUN] = enforced
        return facts

    def label(self, key: str) -> str:
        return self.labels.get(key, "") if self.labels else ""

    def annotation(self, key: str) -> str:
        return self.annotations.get(key, "") if self.annotations else ""

    @property
    def gateway_refs(self) -> set[str]:
        """It claims each of its hosts on each of these. That may be millions of pairs."""
        if self.kind == SERVICE_ENTRY:
            return {""}
        unbound = ["mesh"] if self.kind == VIRTUAL_SERVICE else []
        return set(map(self._qualified, self.gateways or unbound))

    @property
    def only_claim(self) -> Claim | None:
        if len(self.hosts) != 1 or len(self.gateways) > 1:
            return None
        return next(((gateway, self.hosts[0]) for gateway in self.gateway_refs), None)

    def has(self, claim: Claim) -> bool:
        return claim[1] in self.hosts and claim[0] in self.gateway_refs

    def _qualified(self, gateway: str) -> str:
        """Put a gateway's name into one form.

        Istio takes NAME, ./NAME, NAMESPACE/NAME and the older NAME.NAMESPACE.svc.cluster.local.
        """
        namespace, slash, name = gateway.rpartition("/")
        if not slash and "." in gateway:
            name, namespace = gateway.split(".")[:2]
        return f"{self.namespace if namespace in ('', '.') else namespace}/{name}"
