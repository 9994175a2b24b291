"""A Package's routes, as they are worked out."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from meshhooks import Finding, Json, children
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.gateways import Gateway
from meshhooks.packages.model import VIRTUAL_SERVICE, Child, Claim
from meshhooks.packages.spec import Backend, Expose, Subject

Grant = Literal[
    "owner",
    "guest",  # another has the host, and shares it
    "lost",  # it may not have the host, so its object goes
    "withheld",  # its object is left as it is, present or not
]


class Destination(NamedTuple):
    """Where a gateway sends requests."""

    gateway: str  # its name
    is_kubernetes: bool  # each API has pods of its own
    service: str
    port: int


# The destinations that the policies admit, each with the objects that show it. None admits all.
OpenDestinations = Mapping[Destination, Sequence[Child]] | None


class Route(NamedTuple):
    """The entries of a Package that have one gateway and host."""

    gateway: Gateway
    host: str
    entries: list[Expose]

    @property
    def key(self) -> str:
        return self.entries[0].key

    @property
    def backends(self) -> list[Backend]:
        return [backend for entry in self.entries for backend in entry.backends]

    def destination(self, backend: Backend) -> Destination:
        """Name one of its backends, as its gateway reaches it."""
        gateway = self.gateway
        return Destination(gateway.name, gateway.is_kubernetes, backend.service, backend.port)


class DesiredObject(NamedTuple):
    """One object that a route needs."""

    kind: str
    route: Route
    claim: Claim  # what no other Package may have too
    spec: Json
    grant: Grant = "owner"
    observed: Child | None = None

    @property
    def is_granted(self) -> bool:
        return self.grant in ("owner", "guest")

    @property
    def is_stored(self) -> bool:
        """Whether its object is there, with this spec."""
        return self.observed is not None and not children.spec_differs(self.spec, self.observed)

    @property
    def rules_field(self) -> str:
        """The key of its HTTP rules in `spec`."""
        return "http" if self.kind == VIRTUAL_SERVICE else "rules"

    def withheld(self) -> "DesiredObject":
        """Leave its object as it is, unless that is to go."""
        return self if self.grant == "lost" else self._replace(grant="withheld")

    def __str__(self) -> str:
        gateway, host = self.claim
        if not gateway:
            return f"the ServiceEntry of {host}"
        return f"{host} on the {self.route.gateway.name} gateway"


class InexpressibleError(Exception):
    """An HTTPRoute cannot say this. The message follows the field's name in a sentence."""

    def __init__(self, field: str, cause: str):
        super().__init__(cause)
        self.field = field


class Routes:
    """All of one Package's."""

    def __init__(self, subject: Subject, cluster: Cluster):
        self.subject, self.package, self.cluster = subject, subject.package, cluster
        self.by_claim: dict[Claim, Route] = {}
        for entry in subject.spec.expose:
            route = self.by_claim.setdefault(entry.claim, Route(entry.gateway, entry.host, []))
            route.entries.append(entry)
        self.objects: list[DesiredObject] = []  # a host that both APIs serve has two
        self.service_entries: list[DesiredObject] = []
        self.unmatched: list[Child] = []  # its objects that serve none of those
        self.findings: list[Finding] = []
        self.waiting: set[str] = set()  # the keys of the routes that must follow a policy
        self.relies_on: dict[Claim, list[Child]] = {}  # the policies that the others follow
        self.disputes: dict[Claim, str] = {}  # HostConflict or HostContested


def export_to(home: str, namespaces: Sequence[str]) -> list[str]:
    """Write the `exportTo` of an object in `home`. istiod refuses a namespace named twice."""
    if "*" in namespaces:
        return ["*"]
    return list(dict.fromkeys("." if name == home else name for name in namespaces))
