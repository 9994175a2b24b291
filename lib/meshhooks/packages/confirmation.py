"""A change of the settings that no Package asked for, and that is large, waits to be confirmed.

Nothing remembers the earlier settings. What they were shows in the objects that are served.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from meshhooks import children, records
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.model import POLICY_KINDS, Claim
from meshhooks.packages.policies.stored import DENY
from meshhooks.packages.reasons import Reason
from meshhooks.packages.routes import served
from meshhooks.packages.settings import Settings
from meshhooks.packages.spec import Expose, Subject

_MOST_AT_ONCE = 3  # Packages


class _Loss(NamedTuple):
    """What one Package would lose. It has one of the last three."""

    subject: Subject
    cause: str  # completes "The settings would", and is the same for all that one change does
    entry: Expose | None = None  # as it is served now
    reserved_host: str = ""
    layer: str = ""


def keep_what_is_served(subjects: list[Subject], cluster: Cluster) -> list[Subject]:
    """Give the Packages as if the settings had not made the changes that wait."""
    losses = [*_opened(subjects, cluster), *_taken(subjects, cluster)]
    if not losses or cluster.settings.get("confirm") == token(cluster.settings):
        return subjects

    as_served: dict[tuple[str, str], dict[str, Expose]] = {}
    for subject, cause, entry, reserved_host, layer in _held(losses, subjects):
        package = subject.package
        if entry:
            as_served.setdefault((package.namespace, package.name), {})[entry.key] = entry
        elif reserved_host:
            cluster.kept_hosts.setdefault(package.namespace, set()).add(reserved_host)
        else:
            cluster.kept_layers.setdefault(package.namespace, set()).add(layer)
        subject.case.add(Reason.ChangeNotConfirmed(_message(cause, cluster.settings)))
    return [
        _as_served(each, as_served.get((each.package.namespace, each.package.name)))
        for each in subjects
    ]


def token(settings: Settings) -> str:
    """Name all the settings that can make such a change, so that one line confirms no other."""
    policies = settings["policies"]
    hosts = settings["domain"], settings.get("adminDomain"), settings["reservedHosts"]
    gateways = settings["gateways"], settings["clusterDomain"]
    layers = policies["networkPolicies"], policies["authorizationPolicies"]
    scope = policies["enabled"], policies["namespaces"]
    return f"change-{records.digest(hosts, gateways, layers, scope)}"


def _message(cause: str, settings: Settings) -> str:
    return (
        f"The settings would {cause}, which no Package asked for, so it keeps what it has. "
        f"Correct them, or add this line under `packages`: confirm: {token(settings)}"
    )


def _held(losses: Sequence[_Loss], subjects: Sequence[Subject]) -> list[_Loss]:
    """Each large change waits by itself, so that an emergency step can pass one that waits."""
    by_cause: dict[str, list[_Loss]] = {}
    for loss in losses:
        by_cause.setdefault(loss.cause, []).append(loss)
    large = {cause for cause, same in by_cause.items() if _is_large(same)}
    if _is_large([loss for loss in losses if loss.cause not in large]):
        return list(losses)
    # However small a change is, a host that it gives to another would not come back.
    asked = {_claim(entry) for subject in subjects for entry in subject.spec.expose}
    return [
        loss for loss in losses if loss.cause in large or (loss.entry and _is_wanted(loss, asked))
    ]


def _is_wanted(loss: _Loss, asked: set[Claim]) -> bool:
    own = set(map(_claim, loss.subject.spec.expose))
    return loss.entry is not None and _claim(loss.entry) in asked and _claim(loss.entry) not in own


def _is_large(losses: Sequence[_Loss]) -> bool:
    packages = {loss.subject.package.ref for loss in losses}
    return len(packages) > _MOST_AT_ONCE and len({ref.namespace for ref in packages}) > 1


def _claim(entry: Expose) -> Claim:
    return entry.gateway.ref, entry.host


def _taken(subjects: Sequence[Subject], cluster: Cluster) -> list[_Loss]:
    losses = []
    for subject in subjects:
        with subject.case:
            for entry, cause in served.elsewhere(subject, cluster):
                losses.append(_Loss(subject, cause, entry=entry))
            for host, reserved in served.reserved(subject, cluster):
                losses.append(_Loss(subject, f"reserve {reserved}", reserved_host=host))
    return losses


def _opened(subjects: Sequence[Subject], cluster: Cluster) -> Iterator[_Loss]:
    settings = cluster.settings["policies"]
    for kind in (each for each in POLICY_KINDS if cluster.inventory.by_kind[each]):
        for subject in subjects:
            package = subject.package
            namespace = package.namespace
            if cluster.has_layer(namespace, kind) or namespace == settings["rootNamespace"]:
                continue
            own = cluster.inventory.own(package, (kind,))
            if any(child.annotation(children.KEY) == DENY and not child.deleting for child in own):
                is_named = namespace in settings["namespaces"]["exclude"]
                where = namespace if is_named else "its namespace"
                yield _Loss(subject, f"take the default deny from {where}", layer=kind)


def _as_served(subject: Subject, by_key: dict[str, Expose] | None) -> Subject:
    if not by_key:
        return subject
    expose = [
        entry._replace(gateway=kept.gateway, host=kept.host, moves_to=_claim(entry))
        if (kept := by_key.get(entry.key))
        else entry
        for entry in subject.spec.expose
    ]
    return subject._replace(spec=subject.spec._replace(expose=expose))
