"""The connections that a valid Package asks for."""

from collections.abc import Sequence

from meshhooks import Json
from meshhooks.packages.gateways import Gateway
from meshhooks.packages.model import Child
from meshhooks.packages.policies.connections import (
    METADATA,
    TCP,
    Connection,
    Peer,
    anywhere,
    blocks,
    ranges,
)
from meshhooks.packages.policies.surroundings import Surroundings
from meshhooks.packages.reasons import Reason
from meshhooks.packages.routes import Routes, live
from meshhooks.packages.routes.model import Destination
from meshhooks.packages.spec import ALL_PODS, Allow, Backend, Monitor, labels_of


class Requested:
    """One Package's connections, and a warning for each entry that opens nothing."""

    def __init__(self, routes: Routes, around: Surroundings, *, is_first: bool):
        self._routes, self._around = routes, around
        self.package, spec = routes.package, routes.subject.spec
        self.allow, self._awaited = spec.allow, spec.awaited
        modes, self.findings = around.modes(self.package.namespace, spec.mode)
        self.connections = [around.dns, *(each for m in modes for each in around.by_mode[m])]
        self.by_destination: dict[Destination, list[Connection]] = {}
        # Stored rules for these peers stay, since what should replace them is not known or not
        # yet in use. With no peer, it stands for rules by address alone.
        self._kept: list[Connection] = []
        self._kept_namespaces: set[str] = set()  # of gateways whose pods are not known
        self.gateways: dict[Peer, Gateway] = {}

        for entry in spec.allow:
            self._allow(entry)
        self._expose()
        self.has_routes_due = not live.is_settled(routes)
        if self.has_routes_due:
            self._keep_live_routes_open(is_first=is_first)
        for monitor in spec.monitors:
            self._scrape(monitor)
        if spec.monitors_fault:
            message = f"{spec.monitors_fault} Prometheus keeps the ports that it has."
            self.findings.append(Reason.InvalidMonitors(message))
            self._kept.append(around.scrape)

    def keeps(self, stored: Connection) -> bool:
        """Say whether a stored rule stays, though no entry is known to ask for it."""
        callers = stored.peers if stored.direction == "Ingress" else ()
        is_of_a_gateway = any(peer.namespace in self._kept_namespaces for peer in callers)
        if any(_may_carry(stored, each) for each in self._awaited):
            return True
        return is_of_a_gateway or any(_is_like(stored, each) for each in self._kept)

    def routes_behind(self, stored: Connection) -> list[Child]:
        """List the routes that show that a stored rule is no longer in use."""
        is_of_a_gateway = any(_is_one_of(stored.peers, peer) for peer in self.gateways)
        return live.stored(self._routes) if is_of_a_gateway else []

    def _allow(self, entry: Allow) -> None:
        connection = Connection(
            entry.direction,
            self._peers(entry),
            entry.ports,
            (entry.protocol,) if entry.protocol else (),
            may_tunnel=entry.generated not in ("KubeAPI", "KubeNodes", "CloudMetadata"),
            pods=entry.pods,
            origin="allow",
            path=entry.path,
            written=entry.written,
        )
        # The egress waypoint admits the account of an entry for Anywhere.
        has_waypoint = bool(self._around.cluster.settings["egress"].get("waypoint"))
        for field in (*(() if has_waypoint else ("serviceAccount",)), "remoteServiceAccount"):
            if entry.direction == "Egress" and field in entry.written:
                message = f"{field} has no effect, since egress goes by labels. Remove it."
                self.findings.append(Reason.AccountIgnored(f"{entry.path}.{message}"))
        if connection.peers:
            self.connections.append(connection)
            return
        setting = "kubeApiCIDRs" if entry.generated == "KubeAPI" else "nodeCIDRs"
        message = (
            f"{entry.path} opens nothing new, since no address is known for {entry.generated}. "
            f"Have packages.policies.{setting} set."
        )
        self.findings.append(Reason.AddressUnknown(message))
        if self._addresses(entry) is None:
            self._kept.append(connection)

    def _peers(self, entry: Allow) -> tuple[Peer, ...]:
        account = entry.remote_account if entry.direction == "Ingress" else ""
        if entry.generated in ("KubeAPI", "KubeNodes"):
            cidrs = self._addresses(entry) or []
            if cidrs and (entry.generated, entry.direction) == ("KubeAPI", "Egress"):
                cidrs = cidrs + self._around.api_service
            return blocks(dict.fromkeys(cidrs))
        if entry.generated == "CloudMetadata":
            return blocks(METADATA)
        if entry.generated == "Anywhere":
            return anywhere(account)
        if entry.cidr:
            return blocks(ranges([entry.cidr]))
        return (Peer(entry.remote_namespace or self.package.namespace, entry.remote_pods, account),)

    def _addresses(self, entry: Allow) -> list[str] | None:
        return self._around.api_servers if entry.generated == "KubeAPI" else self._around.nodes

    def _expose(self) -> None:
        is_any_withheld = any(each.grant == "withheld" for each in self._routes.objects)
        in_use = live.destinations(self._routes) if is_any_withheld else set()
        for wanted in self._routes.objects:
            route = wanted.route
            for entry in route.entries if wanted.grant != "lost" else ():
                for backend in entry.backends:
                    destination = route.destination(backend)
                    if wanted.is_granted or (wanted.observed and destination in in_use):
                        found = self._to_backend(route.gateway, backend, entry.path, entry.written)
                        self.by_destination.setdefault(destination, []).extend(found)
                        self.connections += found

    def _to_backend(
        self, gateway: Gateway, backend: Backend, path: str, written: Json
    ) -> Sequence[Connection]:
        from_gateway = self._from(gateway)
        target = self._around.behind(self.package.namespace, backend)
        if not target.pods:
            message = (
                f"{path} opens nothing new, since no Service {backend.service} "
                "with a selector was seen. Give the entry a `selector`."
            )
            self.findings.append(Reason.BackendNotSelected(message))
        elif not target.ports:
            message = (
                f"{path} opens nothing new, since no running pod shows the number of the port "
                f"named {target.port_name}. Wait for one, or give the entry a `targetPort`."
            )
            self.findings.append(Reason.TargetPortUnknown(message))
        else:
            pods, ports, _ = target
            return [from_gateway._replace(pods=pods, ports=ports, path=path, written=written)]
        if target.pods or "services" not in self._around.cluster.snapshots:
            self._kept.append(from_gateway)
        return []

    def _from(self, gateway: Gateway) -> Connection:
        peer = Peer(gateway.namespace, labels_of(gateway.pod_labels), gateway.account)
        self.gateways[peer] = gateway
        if gateway.is_as_stored:
            self._kept_namespaces.add(gateway.namespace)
        return Connection("Ingress", (peer,), (), TCP, origin="expose")

    def _keep_live_routes_open(self, *, is_first: bool) -> None:
        """A backend stays open until its route is seen to lead elsewhere."""
        cluster = self._routes.cluster
        for wanted in self._routes.objects:
            if wanted.is_granted and not wanted.observed:  # it may be there, and not yet seen
                self._kept.append(self._from(wanted.route.gateway))
        for destination in sorted(live.destinations(self._routes) - self.by_destination.keys()):
            gateway = cluster.gateways.named(destination.gateway)
            side = cluster.parents.side(gateway) if destination.is_kubernetes else gateway
            from_gateway = self._from(side)
            self._kept.append(from_gateway)
            backend = Backend(destination.service, destination.port, None, {}, None)
            pods, ports, _ = self._around.behind(self.package.namespace, backend)
            if is_first and pods and ports:  # there is no stored rule to keep
                self.connections.append(from_gateway._replace(pods=pods, ports=ports))

    def _scrape(self, entry: Monitor) -> None:
        scrape = self._around.scrape._replace(
            ports=(entry.target_port,), origin="monitor", path=entry.path, written=entry.written
        )
        for pods, ports, _ in self._around.scraped(self.package.namespace, entry):
            self.connections.append(scrape._replace(pods=pods))
            if ports and entry.target_port not in ports:
                message = (
                    f"{entry.path} opens port {entry.target_port}, but the Service's port "
                    f"{entry.port_name} leads to {ports[0]}. Correct its `targetPort`."
                )
                self.findings.append(Reason.MonitorPortDiffers(message))


def _may_carry(stored: Connection, entry: Allow) -> bool:
    """Say whether calls to a remote host may go by a rule for addresses, until the proxy has it."""
    call = Connection("Egress", stored.peers, entry.ports, TCP, pods=entry.pods)
    return bool(stored.peers[0].cidr) and stored.overlaps(call)


def _is_like(stored: Connection, kept: Connection) -> bool:
    if stored.direction != kept.direction:
        return False
    if kept.peers:
        return _is_one_of(stored.peers, kept.peers[0])
    return stored.ports == kept.ports and all(peer.cidr and not peer.but for peer in stored.peers)


def _is_one_of(stored: Sequence[Peer], peer: Peer) -> bool:
    """One layer stores a peer's labels, and the other its account."""
    return peer._replace(account="") in stored or peer._replace(labels=ALL_PODS) in stored
