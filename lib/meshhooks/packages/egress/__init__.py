"""Calls to a `remoteHost`, through a waypoint or a gateway. docs/tasks/egress.md has the meaning.

model (the ways out, and who has which host) -> requested (what each Package may have)
-> objects (what a host and a proxy need) -> changes (what is written now)

The objects are shared, so each host has a case of its own. A Package gets only a rule to the proxy.
"""

from collections.abc import Sequence

from meshhooks import Finding, Plan
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.egress import changes, model
from meshhooks.packages.egress.changes import Host, Proxy
from meshhooks.packages.egress.model import Grant, Way, owner_of
from meshhooks.packages.egress.requested import Requested
from meshhooks.packages.model import POLICY_KINDS
from meshhooks.packages.outcome import NOT_CHECKED, RECONCILING, Outcome, left_behind, readiness
from meshhooks.packages.policies.surroundings import Surroundings
from meshhooks.packages.reasons import Reason
from meshhooks.packages.spec import Allow, Subject

_NOTHING = Outcome("EgressReady", (), None)
_HARMLESS = (Reason.RemoteHostCaptured.name, Reason.RemoteHostShared.name)
_MAX_FINDINGS = 10


class Egress:
    def __init__(self, subjects: Sequence[Subject], cluster: Cluster, plan: Plan):
        """Add the cases of the shared objects."""
        self._cluster, around = cluster, Surroundings(cluster)
        ways = model.ways(cluster.settings)
        stored, strays = model.stored(cluster, ways)
        self._requested = requested = Requested(subjects, ways, stored, around)
        self._hosts: dict[str, list[Host]] = {}  # by the Packages that have or want them
        self._proxies = {way: Proxy(way, stored[way].pop("", []), around) for way in ways}
        changes.sweep(plan, strays)
        for way, proxy in self._proxies.items():
            names = dict.fromkeys([*requested.grants[way], *stored[way]])
            proxy.decide(plan, is_used=bool(names))
            for name in names:
                host = Host(proxy, name, stored[way].get(name, []), requested)
                host.decide(plan)
                for owner in host.owners:
                    self._hosts.setdefault(owner, []).append(host)

    def with_rules(self, subject: Subject) -> Subject:
        """Add to a Package's `allow` the rules that lead to the proxies."""
        owner = owner_of(subject.package)
        if not (asked := self._requested.entries.get(owner)):
            return subject
        hosts = {(each.way, each.name): each for each in self._hosts[owner]}
        having = {each.way for each in hosts.values() if each.admits(owner)}
        rules: dict[object, Allow] = {}
        awaited = []
        for way, name, grant, entry in asked:
            host = hosts[way, name]
            if self._proxies[way].is_ready or way in having:
                rules.setdefault((way, entry.path), _to_proxy(way, entry))
            # A first policy waits for a host, but not for one that is stuck.
            is_stuck = host.proxy.findings or any(host.refusals(owner))
            if not host.leads(grant) and not (is_stuck and host.is_open(owner)):
                awaited.append(_to_host(grant, entry))
        allow = [*subject.spec.allow, *rules.values()]
        return subject._replace(spec=subject.spec._replace(allow=allow, awaited=awaited))

    def outcome(self, subject: Subject, of_policies: Outcome) -> Outcome:
        """Say whether a Package has its hosts, and no others. Its policies shut the ways round."""
        package, owner = subject.package, owner_of(subject.package)
        hosts = self._hosts.get(owner, [])
        findings = list(self._requested.findings.get(owner, ()))
        is_blind = not self._cluster.visible.issuperset(POLICY_KINDS)
        if is_blind and not self._proxies and package.has_condition(_NOTHING.condition):
            findings.append(Reason.EgressLeftBehind(left_behind("remote hosts")))
        if not hosts and not findings:
            return _NOTHING
        if owner in self._requested.frozen:
            return _NOTHING._replace(readiness=NOT_CHECKED)
        unfinished = [each for each in hosts if not each.is_done_for(owner)]
        findings += (each for host in hosts for each in host.proxy.findings)
        findings += (each for host in unfinished for each in host.refusals(owner))
        findings = sorted(dict.fromkeys(findings), key=_gravity)[:_MAX_FINDINGS]
        shortfalls = [each for each in findings if each.reason not in _HARMLESS]
        waits = bool(unfinished or of_policies.waits) and not shortfalls
        said = RECONCILING if waits else readiness(shortfalls, "Its remote hosts are stored.")
        return _NOTHING._replace(readiness=said, findings=findings, waits=waits)


def _gravity(finding: Finding) -> tuple[bool, bool]:
    return finding.severity != "error", finding.reason in _HARMLESS


def _to_proxy(way: Way, entry: Allow) -> Allow:
    return entry._replace(
        ports=(way.target_port,),
        protocol="TCP",
        generated="",
        remote_namespace=way.namespace,
        remote_pods=way.pods,
        written={key: entry.written[key] for key in entry.written if key != "serviceAccount"},
    )


def _to_host(grant: Grant, entry: Allow) -> Allow:
    return entry._replace(ports=(grant.port,), protocol="TCP")
