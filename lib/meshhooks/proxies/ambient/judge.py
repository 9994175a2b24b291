"""One verdict for each workload, which the hook and the command share."""

from collections.abc import Iterator, Mapping, Sequence

from meshhooks import Binding, Cause, Ref, Snapshots, Verdict
from meshhooks.proxies.ambient import watch
from meshhooks.proxies.ambient.authorization import Authorization
from meshhooks.proxies.ambient.features import Features
from meshhooks.proxies.ambient.model import HOLDING, Member, Move, cause, with_namespace
from meshhooks.proxies.ambient.network import Network
from meshhooks.proxies.ambient.waypoints import Ways
from meshhooks.proxies.model import ACCEPTED_ANNOTATION, Pod
from meshhooks.proxies.settings import Settings


class Judge:
    def __init__(self, snapshots: Snapshots, pods: Mapping[Ref, Sequence[Pod]], settings: Settings):
        """`pods` are all that there are, by their workload."""
        namespaces = {each["name"]: each["labels"] for each in snapshots["namespaces"]}
        self.members = {owner: _members(owner, own, namespaces) for owner, own in pods.items()}
        everyone = [each for own in self.members.values() for each in own]
        meshes = (each for each in snapshots["meshconfigs"] if each["isMesh"])
        roots = sorted({each["rootNamespace"] or each["namespace"] for each in meshes})
        roots = roots or settings["istioNamespaces"]
        ways = Ways(snapshots)
        self._authorization = Authorization(snapshots, everyone, ways, roots)
        self._network = Network(snapshots, everyone, ways, namespaces)
        self._features = Features(snapshots, everyone, roots)
        self._unread = [
            _unread(each, kind)
            for kind, bindings in (
                (Move.unknown, watch.holding(settings)),
                (Move.changes, watch.routing()),
            )
            for each in bindings
            if snapshots.is_forbidden(each)
        ]

    def verdict(self, owner: Ref, annotation: str | None = None) -> Verdict:
        """`annotation` has the keys of the accepted causes. It is None where it is not read."""
        accepted = set((annotation or "").replace(",", " ").split())
        found = [*self._unread]
        for member in self.members[owner]:
            found += self._causes(member) if member.has_a_sidecar else ()
        distinct = {(each.key, each.kind): each for each in found}.values()
        causes = [
            each._replace(accepted=each.key in accepted and each.kind in HOLDING)
            for each in sorted(distinct, key=lambda e: (e.kind.rank, e.source, e.field))
        ]
        note = ""
        if holding(causes) and annotation is not None:
            keys = ",".join(each.key for each in causes if each.kind in HOLDING)
            note = (
                f"To accept that: kubectl -n {owner.namespace} annotate --overwrite "
                f"{owner.kind.lower()}/{owner.name} {ACCEPTED_ANNOTATION}={keys}"
            )
        return Verdict(owner, causes[0].kind if causes else Move.nothing, causes, note)

    def _causes(self, member: Member) -> Iterator[Cause]:
        allowed = self._authorization.allowed(member)
        yield from self._authorization.causes(member)
        waypoints = self._authorization.waypoints_with_calls(member)
        yield from self._network.causes(member, allowed, waypoints)
        yield from self._features.causes(member, has_allow_rules=allowed is not None)


def holding(causes: Sequence[Cause]) -> list[Cause]:
    """List those that hold a roll."""
    return [each for each in causes if each.kind in HOLDING and not each.accepted]


def _members(
    owner: Ref, pods: Sequence[Pod], namespaces: Mapping[str, Mapping[str, str]]
) -> list[Member]:
    its = namespaces.get(owner.namespace, {})
    distinct = {(str(sorted(pod.labels.items())), pod.injected, pod.enrolled): pod for pod in pods}
    return [
        Member(owner, pod, with_namespace(pod.labels, owner.namespace, its))
        for pod in distinct.values()
    ]


def _unread(binding: Binding, kind: Move) -> Cause:
    ref, fix = Ref("", binding.kind, "", "*"), f"Grant list and watch on {binding.watch.qualified}."
    return cause(kind, ref, "", "These objects may not be read.", fix)
