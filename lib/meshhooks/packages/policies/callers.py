"""Calls that one Package may make, and that the Package at the other end does not admit."""

from collections.abc import Iterator, Mapping, Sequence

from meshhooks.packages.policies.peers import NAMESPACE_LABEL
from meshhooks.packages.policies.rules import Rule
from meshhooks.provisional import Json, dig


def unadmitted(
    namespace: str, rules: Sequence[Rule], by_namespace: Mapping[str, Sequence[Rule]]
) -> Iterator[str]:
    """Word a warning for each Egress rule that leads to a closed door.

    `by_namespace` has the rules of all the Packages in each namespace that gets policies.
    """
    for rule in rules:
        if rule.origin != "allow" or rule.direction != "Egress":
            continue
        peer = rule.remote.peers[0]
        theirs = _namespace(peer)
        if theirs == namespace or theirs not in by_namespace:
            continue
        doors = [door for door in by_namespace[theirs] if _admits(door, namespace, rule, peer)]
        closed = [
            port for port in rule.ports if not any(port in (d.ports or [port]) for d in doors)
        ]
        if closed or not doors:
            ports = f" on port {', '.join(map(str, closed))}" if closed else ""
            yield (
                f"It may call the namespace {theirs}{ports}, but no Package there admits that. "
                f"Have one allow Ingress with remoteNamespace: {namespace}."
            )


def _admits(door: Rule, namespace: str, call: Rule, callee: Json) -> bool:
    if door.direction != "Ingress" or not _may_overlap(door.pods, _pods(callee)):
        return False
    if door.protocols and call.protocols and door.protocols != call.protocols:
        return False
    return any(
        "namespaceSelector" in peer
        and _namespace(peer) in ("", namespace)
        and _may_overlap(_pods(peer), call.pods)
        for peer in door.remote.peers
    )


def _may_overlap(one: Mapping[str, str], other: Mapping[str, str]) -> bool:
    """One pod can have both sets of labels, unless they differ on a key."""
    return all(other.get(key, value) == value for key, value in one.items())


def _namespace(peer: Json) -> str:
    return str(dig(peer, "namespaceSelector", "matchLabels", NAMESPACE_LABEL) or "")


def _pods(peer: Json) -> Mapping[str, str]:
    return dig(peer, "podSelector", "matchLabels") or {}
