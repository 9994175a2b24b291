"""What else a sidecar does and ztunnel does not: filters, limits on egress, routing, mTLS modes."""

from collections.abc import Iterator, Sequence

from meshhooks import Cause, Json, Ref, Snapshots
from meshhooks.proxies.ambient.authorization import RESTART_FIRST
from meshhooks.proxies.ambient.index import by_selector
from meshhooks.proxies.ambient.model import Member, Move, cause, ref_of

_FILTERS = {
    "EnvoyFilter": "envoyfilters",
    "WasmPlugin": "wasmplugins",
    "TrafficExtension": "trafficextensions",
}
_ROUTING = {
    "VirtualService": "virtualservices",
    "DestinationRule": "destinationrules",
    "HTTPRoute": "httproutes",
}


class Features:
    def __init__(self, snapshots: Snapshots, members: Sequence[Member], roots: Sequence[str]):
        self._roots = roots
        self._filters = {kind: by_selector(snapshots[name]) for kind, name in _FILTERS.items()}
        self._sidecars = by_selector(snapshots["sidecars"])
        self._mtls = by_selector(snapshots["peerauthentications"])
        self._meshes = {each["name"]: each for each in snapshots["meshconfigs"] if each["isMesh"]}
        self._without_hbone = [each for each in members if each.lacks_hbone]
        self._refusing: dict[str, list[tuple[Ref, Ref]]] = {}  # those of them that are STRICT
        for old in self._without_hbone:
            if policy := self._in_mode("STRICT", old):
                self._refusing.setdefault(old.namespace, []).append((old.owner, policy))
        # By kind, and by the namespace whose callers follow them or "*".
        self._routing: dict[tuple[str, str], list[Json]] = {}
        for kind, name in _ROUTING.items():
            for each in (record for record in snapshots.get(name) if record["isForPods"]):
                exported = {each["namespace"] if to == "." else to for to in each["exportTo"]}
                for namespace in ["*"] if not exported or "*" in exported else exported:
                    self._routing.setdefault((kind, namespace), []).append(each)

    def causes(self, member: Member, *, has_allow_rules: bool) -> Iterator[Cause]:
        homes = [member.namespace, *self._roots]
        yield from self._of_filters(member, homes)
        yield from self._of_egress(member, homes)
        yield from self._of_old_sidecars(member)
        yield from self._of_routing(member)
        if ref := self._in_mode("DISABLE", member):
            message = "ztunnel takes DISABLE for PERMISSIVE, so the mesh's calls will use mTLS."
            yield cause(Move.changes, ref, "spec.mtls.mode", message, "Use PERMISSIVE.")
        for key in member.pod.tuning:
            field, kind = f"the pods' annotation {key}", Move.changes
            message, fix = "Only a sidecar reads it.", "Make sure that the app does without it."
            if key.endswith("InboundPorts") and (
                has_allow_rules or self._in_mode("STRICT", member)
            ):
                kind, fix = Move.closes, "Admit those ports' callers, with no mTLS if need be."
                message = "Ports that went round the sidecar will come under the mesh's policies."
            yield cause(kind, member.owner, field, message, fix)

    def _in_mode(self, mode: str, member: Member) -> Ref | None:
        """Name the PeerAuthentication that gives a pod, or one of its ports, this mode."""
        found = self._mtls.find([member.namespace, *self._roots], member.labels)
        for each in _by_precedence(found, member):
            if mode in each["modes"]:
                return ref_of("PeerAuthentication", each)
            if each["modes"][0] not in ("", "UNSET"):
                break
        return None

    def _of_filters(self, member: Member, homes: Sequence[str]) -> Iterator[Cause]:
        for kind, index in self._filters.items():
            for each in index.find(homes, member.labels):
                operations = set(each.get("operations", ["ADD"]))
                if operations == {"REMOVE"}:
                    message, fix = "It only patches sidecars.", "Delete it when none is left."
                    yield cause(Move.changes, ref_of(kind, each), "spec", message, fix)
                elif operations:
                    message = "It goes with the sidecar, and so does any check or limit in it."
                    fix = "Do its work at a waypoint or a gateway."
                    yield cause(Move.opens, ref_of(kind, each), "spec", message, fix)

    def _of_egress(self, member: Member, homes: Sequence[str]) -> Iterator[Cause]:
        sidecars = _by_precedence(self._sidecars.find(homes, member.labels), member)
        revision = member.pod.revision
        mesh = self._meshes.get("istio" if revision in ("", "default") else f"istio-{revision}")
        mesh = mesh or next(iter(self._meshes.values()), None)
        message = "ztunnel ignores REGISTRY_ONLY, so the pods will reach any host."
        fix = "Limit their egress with a NetworkPolicy."
        mode = sidecars[0]["outbound"] if sidecars else ""
        if mode == "REGISTRY_ONLY":
            ref = ref_of("Sidecar", sidecars[0])
            yield cause(Move.opens, ref, "spec.outboundTrafficPolicy.mode", message, fix)
            return
        if mesh and mesh["registryOnly"] and not mode:
            ref = ref_of("ConfigMap", mesh)
            yield cause(Move.opens, ref, "outboundTrafficPolicy.mode", message, fix)
        if sidecars:
            message = "ztunnel ignores a Sidecar, and exportTo, so the pods will see every Service."
            yield cause(Move.changes, ref_of("Sidecar", sidecars[0]), "spec", message, fix)

    def _of_old_sidecars(self, member: Member) -> Iterator[Cause]:
        """One in another namespace holds nobody here, since nothing says that the two talk."""
        near = (e for e in self._refusing.get(member.namespace, ()) if e[0] != member.owner)
        others = (each.owner for each in self._without_hbone if each.owner != member.owner)
        if refusing := next(near, None):
            message = f"{refusing[0]} has a sidecar without HBONE, and will refuse these pods."
            yield cause(Move.closes, refusing[1], "spec.mtls.mode", message, RESTART_FIRST)
        elif old := next(others, None):
            message = "It lacks HBONE, so calls to it will have no mTLS, which STRICT refuses."
            yield cause(Move.changes, old, "its sidecar", message, RESTART_FIRST)

    def _of_routing(self, member: Member) -> Iterator[Cause]:
        """Routing is done by the caller, so these may be in any namespace. One stands for all."""
        for kind in _ROUTING:
            lists = [self._routing.get((kind, to), []) for to in (member.namespace, "*")]
            if count := sum(map(len, lists)):
                ref = ref_of(kind, (lists[0] or lists[1])[0])
                others = f" and {count - 1:,} more of its kind" if count > 1 else ""
                message = (
                    f"The pods' own calls will ignore it{others}, unless the callee has a "
                    "waypoint: its routes, retries, timeouts and TLS origination."
                )
                fix = "Give a waypoint to each such Service that they call."
                yield cause(Move.changes, ref, "spec", message, fix)


def _by_precedence(found: Iterator[Json], member: Member) -> list[Json]:
    """A workload's own comes first, then its namespace's, then the mesh's."""
    counted = (e for e in found if e["namespace"] == member.namespace or not _has_a_selector(e))
    return sorted(
        counted, key=lambda e: (e["namespace"] != member.namespace, not _has_a_selector(e))
    )


def _has_a_selector(record: Json) -> bool:
    return isinstance(record["selector"], dict) and bool(record["selector"])
