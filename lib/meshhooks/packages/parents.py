"""The Gateways of Gateway API that the settings name: their listeners, routes and verdicts."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from meshhooks import Finding, Json, Snapshots
from meshhooks.packages.gateways import (
    Gateway,
    Gateways,
    Parent,
    host_covers,
    hosts_overlap,
    wildcards_over,
)
from meshhooks.packages.model import GATEWAY_API, HTTP_ROUTE, TLS_ROUTE, Child
from meshhooks.packages.reasons import Reason

SNAPSHOT, LISTENER_SETS = "kubernetes-gateways", "listenersets"


class Listener(NamedTuple):
    name: str
    hostname: str
    port: int | None
    protocol: str
    namespaces: str = "Selector"  # All or Same, or else the Gateway alone can tell
    kinds: Sequence[str] = ()
    owner: str = ""  # the ListenerSet that adds it

    def serves(self, kind: str, host: str) -> bool:
        protocols = ("TLS",) if kind == TLS_ROUTE else ("HTTP", "HTTPS")
        takes_kind = self.protocol in protocols and (not self.kinds or kind in self.kinds)
        return takes_kind and hosts_overlap(self.hostname or "*", host)

    def outranks(self, other: "Listener", host: str) -> bool:
        """Say whether it takes all of a host's requests from another, as the more specific does."""
        mine, theirs = self.hostname or "*", other.hostname or "*"
        is_narrower = mine != theirs and host_covers(theirs, mine)
        return self.port == other.port and is_narrower and host_covers(mine, host)


class Listeners:
    """Those of one Gateway, with those that ListenerSets add to it."""

    def __init__(self, gateway: Json, listener_sets: Sequence[Json]):
        self.own = [Listener(**each) for each in gateway["listeners"]]
        self._by_hostname: dict[str, list[Listener]] = {}
        added = [
            Listener(**listener, owner=f"ListenerSet {each['namespace']}/{each['name']}")
            for each in listener_sets
            if _is_attached(each, gateway)
            for listener in each["listeners"]
        ]
        for listener in (*self.own, *added):
            self._by_hostname.setdefault(listener.hostname, []).append(listener)

    def secure(self, kind: str, host: str) -> list[Listener]:
        """List the Gateway's own listeners that get a host's requests over TLS."""
        found = [each for each in self.own if each.protocol == "HTTPS" and each.serves(kind, host)]
        return [each for each in found if not any(other.outranks(each, host) for other in found)]

    def rival(self, joined: Sequence[Listener], host: str) -> Listener | None:
        """Return a listener that leaves all of these none of a host's requests, if there is one."""
        names = host, *wildcards_over(host)
        others = [each for name in names for each in self._by_hostname.get(name, ())]
        rivals = [next((o for o in others if o.outranks(each, host)), None) for each in joined]
        return rivals[0] if rivals and all(rivals) else None


def _is_attached(listener_set: Json, gateway: Json) -> bool:
    if listener_set["accepted"]:
        return bool(listener_set["accepted"] == "True")
    is_at_home = listener_set["namespace"] == gateway["namespace"]
    return gateway.get("listenerSets") in (("All", "Same") if is_at_home else ("All",))


class Parents:
    def __init__(self, snapshots: Snapshots, gateways: Gateways):
        self._sees_gateways = SNAPSHOT in snapshots
        self._found = {(each["namespace"], each["name"]): each for each in snapshots.get(SNAPSHOT)}
        self._gateways = gateways.on_gateway_api()
        self._listener_sets = snapshots.get(LISTENER_SETS)
        self._listeners: dict[tuple[str, str], Listeners] = {}

    def side(self, gateway: Gateway) -> Gateway:
        """Give a gateway as Gateway API has it: with the Service and pods that istiod deploys."""
        parent = gateway.parent
        found = self._found.get((parent.namespace, parent.name), {})
        usual = f"{parent.name}-{found.get('class', 'istio')}"
        deployed = found.get("nameOverride") or usual  # the account keeps the usual name
        cluster = gateway.address.partition(".svc.")[2]
        label = {"gateway.networking.k8s.io/gateway-name": parent.name}
        return gateway._replace(
            namespace=parent.namespace,
            address=f"{parent.service or deployed}.{parent.namespace}.svc.{cluster}",
            pod_labels=parent.pod_labels or label,
            account=parent.account or found.get("account") or usual,
            is_kubernetes=True,
        )

    def listeners(self, parent: Parent) -> Listeners | None:
        """Return a Gateway's listeners, if it is seen."""
        place = parent.namespace, parent.name
        if place in self._found and place not in self._listeners:
            added = [each for each in self._listener_sets if tuple(each["gateway"]) == place]
            self._listeners[place] = Listeners(self._found[place], added)
        return self._listeners.get(place)

    def attached(self, parent: Parent, port: int | None = None) -> list[Listener]:
        """List the listeners that a reference to a Gateway names, as far as they are seen."""
        listeners = self.listeners(parent)
        own = listeners.own if listeners else ()
        return [e for e in own if parent.listener in ("", e.name) and port in (None, e.port)]

    def joined(self, gateway: Gateway, host: str) -> list[Listener]:
        """List the listeners that our route for a host joins, as far as they are seen."""
        named, listeners = gateway.parent.listener, self.listeners(gateway.parent)
        kind = TLS_ROUTE if gateway.passthrough else HTTP_ROUTE
        if listeners and not named and (secure := listeners.secure(kind, host)):
            return secure
        return [each for each in self.attached(gateway.parent) if each.serves(kind, host)]

    def admit(self, gateway: Gateway, host: str, namespace: str) -> bool | None:
        """Say whether a namespace's route for a host can attach, or None if that is not known."""
        open_to = [each.namespaces for each in self.joined(gateway, host)]
        if "All" in open_to or ("Same" in open_to and namespace == gateway.parent.namespace):
            return True
        return None if "Selector" in open_to or not self.listeners(gateway.parent) else False

    def rival(self, gateway: Gateway, host: str) -> str:
        """Say which listener takes a host's requests from those that our route joins, if any."""
        listeners = self.listeners(gateway.parent)
        found = listeners.rival(self.joined(gateway, host), host) if listeners else None
        if found is None:
            return ""
        owner = found.owner or f"Gateway {gateway.parent.namespace}/{gateway.parent.name}"
        return (
            f"The listener {found.name} of the {owner} takes every request for {host}. "
            "Use another host, or ask its owner to remove it."
        )

    def child(self, kind: str, record: Json) -> Child:
        """Make a route's record claim its hosts on our gateways, as a VirtualService would."""
        fields, is_ours = dict(record), "spec" in record
        hosts, refs = fields.pop("hostnames"), []
        listed: list[str] = []
        for each in record["parents"]:
            if _verdict(each, "Accepted").get("status") == "False" and not is_ours:
                continue
            place = Parent(each["namespace"], each["name"], each["listener"])
            for gateway in (g for g in self._gateways if g.parent.overlaps(place)):
                section = place if place.listener else gateway.parent
                attached = self.attached(section, each.get("port"))
                names = [listener.hostname for listener in attached if listener.hostname]
                if is_ours or not self.listeners(place) or self._meets(gateway, attached, hosts):
                    refs.append(gateway.ref)
                    listed += names
        fields["gateways"] = list(dict.fromkeys(refs))
        fields["hosts"] = hosts or list(dict.fromkeys(listed))
        return Child(GATEWAY_API, kind, **fields)

    def has_usual_ports(self, gateway: Gateway, host: str) -> bool:
        """Say whether each listener that would serve a host is on its scheme's own port."""
        usual = {"HTTP": 80, "HTTPS": 443}
        joined = self.joined(gateway, host)
        return all(usual.get(each.protocol, each.port) == each.port for each in joined)

    def problems(
        self, gateway: Gateway, host: str, namespace: str, route: Child | None
    ) -> Iterator[Finding]:
        """Pass on the Gateway's verdict, or foresee it. `route` is None until seen as desired."""
        parent = gateway.parent
        name = f"The Gateway {parent.namespace}/{parent.name}"
        if self._sees_gateways and (parent.namespace, parent.name) not in self._found:
            message = (
                f"{name} of Gateway API does not exist, so {host} gets no request there. "
                f"Create it, or have packages.gateways.{gateway.name}.kubernetesGateway set."
            )
            yield Reason.GatewayNotFound(message)
            return
        accepted, resolved = _verdicts(route)
        if accepted.get("status") == "False":
            yield Reason.RouteNotAccepted(f"{name} refuses {host}: {_cause(accepted)}")
        elif rival := self.rival(gateway, host):
            yield Reason.HostNotAdmitted(rival)
        elif resolved.get("status") == "False":
            lacks_a_backend = resolved["reason"] == "BackendNotFound"
            reason = Reason.BackendNotFound if lacks_a_backend else Reason.RouteNotAccepted
            yield reason(f"{name} cannot serve {host}: {_cause(resolved)}")
        elif not accepted and self.admit(gateway, host, namespace) is False:
            message = (
                f"{name} has no listener for this route that admits {host} from the namespace "
                f"{namespace}. Use another host, or have its `hostname` or `allowedRoutes` changed."
            )
            yield Reason.HostNotAdmitted(message)
        elif accepted.get("status") != "True":
            yield Reason.AwaitingGateway(f"{name} has not yet judged the route of {host}.")

    def _meets(self, gateway: Gateway, attached: list[Listener], hosts: list[str]) -> bool:
        """Say whether another's route shares a listener with the one that we would write."""
        names = hosts or [listener.hostname for listener in attached]
        return any(each in attached for host in names for each in self.joined(gateway, host))


def is_accepted(route: Child) -> bool:
    """Say whether its Gateway serves this generation. Istio drops one with a bad filter whole."""
    accepted, resolved = _verdicts(route)
    is_whole = resolved.get("status") != "False" or resolved["reason"] == "BackendNotFound"
    return accepted.get("status") == "True" and is_whole


def is_refused(route: Child) -> bool:
    """Say whether its Gateway has turned this generation down."""
    return _verdicts(route)[0].get("status") == "False"


def _verdicts(route: Child | None) -> tuple[Json, Json]:
    """Of several listeners, the one that serves it counts."""
    parent = max(route.parents if route else (), key=_acceptance, default={"verdicts": ()})
    return _verdict(parent, "Accepted"), _verdict(parent, "ResolvedRefs")


def _acceptance(parent: Json) -> int:
    return {"True": 1, "False": -1}.get(_verdict(parent, "Accepted").get("status", ""), 0)


def _verdict(parent: Json, kind: str) -> Json:
    return next((each for each in parent["verdicts"] if each["type"] == kind), {})


def _cause(verdict: Json) -> str:
    return f"{verdict['reason']}, {verdict['message'][:300].rstrip('.')}."
