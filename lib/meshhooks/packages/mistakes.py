"""The ordinary mistakes in a Package, which previews warn of.

A chart or an operator may make pods that no file shows, and some pods run only now and then. So
that nothing matches is only a note, unless something that is there shows what was meant.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from meshhooks import Finding, Json, Ref, printable
from meshhooks.packages import workloads
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.model import NETWORK_POLICY
from meshhooks.packages.policies.surroundings import Surroundings
from meshhooks.packages.reasons import Reason
from meshhooks.packages.spec import ANY, Allow, Backend, Labels, Subject, labels_of, may_overlap
from meshhooks.packages.workloads import Index, Spellings, Workload


def warn(subjects: Sequence[Subject], cluster: Cluster) -> None:
    """Add the findings to the Packages that get policies."""
    seen, by_namespace = _Seen(cluster), defaultdict(list)
    for subject in subjects:
        if cluster.has_policies(subject.package.namespace):
            by_namespace[subject.package.namespace].append(subject)
    for name, here in by_namespace.items():
        checks = _Checks(name, here, seen)
        for subject in here:
            with subject.case as case:
                found = dict.fromkeys(checks.of(subject))
                case.findings += tuple(f._replace(message=printable(f.message)) for f in found)


class _Ports(NamedTuple):
    own: set[int]  # the pods are known to have these
    translated: dict[int, tuple[str, set[int]]]  # a Service's port: its name, and where it leads


class _Namespace:
    """What is seen of one namespace."""

    def __init__(self, name: str, running: list[Workload], accounts: list[Json], at: Surroundings):
        self.name, self.workloads, self._around = name, running, at
        self.index = Index([each.labels for each in running])
        self.accounts = {each["name"] for each in accounts} | {each.account for each in running}
        # Kubernetes makes this one, so where it is stored, the list is a cluster's.
        self.has_all_accounts = any(a["name"] == "default" and a["uid"] for a in accounts)
        self.services = [s for s in at.cluster.services.get(name, {}).values() if s.get("selector")]
        self.by_service_selector = Index([labels_of(each["selector"]) for each in self.services])
        self.selected, self.ports = cache(self._selected), cache(self._ports)
        self.accounts_of = cache(lambda pods: {each.account for each in self.selected(pods)})

    def leads_to(self, service: Json, port: int) -> set[int]:
        """Give the pods' numbers for a Service's port. None means that they are not known."""
        target = self._around.behind(self.name, Backend(service["name"], port, None, {}, None))
        behind = self.selected(target.pods) if target.port_name and target.pods else ()
        named = {number for w in behind for name, number in w.ports if name == target.port_name}
        return named | set(target.ports)

    @cached_property
    def account_spellings(self) -> Spellings:
        return Spellings(self.accounts)

    def _selected(self, pods: Labels) -> list[Workload]:
        return [self.workloads[at] for at in sorted(self.index.matching(pods))]

    def _ports(self, pods: Labels) -> _Ports:
        found = _Ports({number for each in self.selected(pods) for _, number in each.ports}, {})
        fronting = {at for each in self.selected(pods) for at in self._services_of[each.ref]}
        for at in sorted(fronting | self.by_service_selector.matching(pods)):
            service = self.services[at]
            for port in map(int, service["ports"]):
                targets = self.leads_to(service, port)
                found.own.update(targets or [port])  # a name may stand for the same number
                found.translated.setdefault(port, (service["name"], targets))
        return found

    @cached_property
    def _services_of(self) -> dict[Ref, list[int]]:
        found = defaultdict(list)
        for at, service in enumerate(self.services):
            for each in self.selected(labels_of(service["selector"])):
                found[each.ref].append(at)
        return found


class _Seen:
    def __init__(self, cluster: Cluster):
        self.cluster, self.around = cluster, Surroundings(cluster)
        self.not_injected = {each["name"] for each in cluster.snapshots.get(workloads.NOT_INJECTED)}
        running, accounts = workloads.by_namespace(cluster.snapshots), defaultdict(list)
        for each in cluster.snapshots.get(workloads.ACCOUNTS):
            accounts[each["namespace"]].append(each)
        self.policies: dict[str, list[Json]] = defaultdict(list)
        for each in cluster.snapshots.get(workloads.ALLOWING):
            self.policies[each["namespace"]].append(each)
        self.namespace = cache(
            lambda name: _Namespace(name, running.get(name, []), accounts[name], self.around)
        )


class _Checks:
    """Those of one namespace's Packages, whose policies add up."""

    def __init__(self, name: str, subjects: Sequence[Subject], seen: _Seen):
        self._name, self._subjects, self._seen = name, subjects, seen
        self._first = min(subjects, key=lambda each: each.package.name)
        self._are_all_read = all(s.state == "valid" and not s.spec.policies_fault for s in subjects)

    @cached_property
    def _here(self) -> _Namespace:
        return self._seen.namespace(self._name)

    def of(self, subject: Subject) -> Iterator[Finding]:
        for rule in subject.spec.allow:
            yield from self._of_rule(rule)
        for entry in subject.spec.expose:
            for backend in entry.backends:
                yield from self._of_backend(entry.path, backend)
        for monitor in subject.spec.monitors:
            for target in self._seen.around.scraped(self._name, monitor):
                yield from self._of_selector(monitor.path, target.pods, self._here)
        if subject is self._first and self._are_all_read:
            found = [*self._of_unmentioned(), *self._of_sidecars()]
            subject.case.related += tuple(workload.ref for workload, _ in found)
            yield from (finding for _, finding in found)

    def _of_rule(self, rule: Allow) -> Iterator[Finding]:
        is_for_pods = rule.generated in ("", "IntraNamespace") and not rule.cidr
        there = None
        if is_for_pods and rule.remote_namespace != ANY:
            there = self._seen.namespace(rule.remote_namespace or self._name)
        yield from self._of_selector(rule.path, rule.pods, self._here)
        if there:
            yield from self._of_selector(rule.path, rule.remote_pods, there)
        if rule.direction == "Ingress":
            yield from self._of_ports(rule, self._here.ports(rule.pods))
            if there and rule.remote_account:
                yield from _of_account(rule, there)
        elif there:
            yield from self._of_ports(rule, there.ports(rule.remote_pods))

    def _of_ports(self, rule: Allow, ports: _Ports) -> Iterator[Finding]:
        for port in rule.ports if rule.protocol == "TCP" else ():
            service, targets = ports.translated.get(port, ("", set()))
            if targets and port not in ports.own and not targets & self._opened[_ends(rule)]:
                yield Reason.ServicePortInRule(
                    f"{rule.path} names port {port}, which is that of the Service {service}. "
                    f"A rule takes the pod's port: write {_numbers(targets)}."
                )

    @cached_property
    def _opened(self) -> dict[object, set[int]]:
        found: dict[object, set[int]] = defaultdict(set)
        for subject in self._subjects:
            for rule in subject.spec.allow:
                found[_ends(rule)].update(rule.ports)
        return found

    def _of_selector(self, path: str, pods: Labels, where: _Namespace) -> Iterator[Finding]:
        if not pods or not where.workloads or where.selected(pods):
            return
        cause = f"{path} selects {_text(pods)}, which no workload seen in {where.name} has"
        keys = frozenset(dict(pods))
        has_a_service = bool(where.by_service_selector.matching(pods))
        if meant := where.index.corrected(pods):
            yield Reason.SelectorMatchesNothing(f"{cause}. Did you mean {_text(meant)}?")
        elif where is self._here and not has_a_service and (left := self._left_out_with(keys)):
            yield Reason.SelectorMatchesNothing(f"{cause}, while no rule mentions {left.ref}.")
        elif not has_a_service:
            yield Reason.NoMatchSeen(f"{cause}. That is right if something else makes such pods.")

    def _left_out_with(self, keys: frozenset[str]) -> Workload | None:
        return next((each for has, each in self._unmentioned_by_keys.items() if keys <= has), None)

    @cached_property
    def _unmentioned_by_keys(self) -> dict[frozenset[str], Workload]:
        return {frozenset(dict(w.labels)): w for w in self._unmentioned if not _is_a_job(w)}

    def _of_backend(self, path: str, backend: Backend) -> Iterator[Finding]:
        here = self._here
        service = self._seen.cluster.services.get(self._name, {}).get(backend.service, {})
        own, its = labels_of(backend.selector), labels_of(service.get("selector"))
        misses_them = own and its and here.selected(its) and not here.selected(own | its)
        # A label that no workload shows may be one that an operator sets on running pods.
        is_shown = here.selected(own) or here.index.corrected(own) if misses_them else False
        if is_shown or not may_overlap(own, its):
            yield Reason.BackendDiffers(
                f"{path} selects {_text(own)}, but the Service {backend.service} leads to the "
                f"pods with {_text(its)}. Correct its `selector`, or remove it."
            )
        else:
            yield from self._of_selector(path, own or its, here)
        if backend.target_port and its and backend.port in service["ports"]:
            targets = here.leads_to(service, backend.port)
            if targets and backend.target_port not in targets:
                yield Reason.BackendDiffers(
                    f"{path} opens port {backend.target_port}, but port {backend.port} of the "
                    f"Service {backend.service} leads to {_numbers(targets)}. Correct its "
                    "`targetPort`, or remove it."
                )

    def _of_unmentioned(self) -> Iterator[tuple[Workload, Finding]]:
        for each in self._unmentioned:
            reason = Reason.JobNotMentioned if _is_a_job(each) else Reason.WorkloadNotMentioned
            effect = "so the Packages let nothing call it, and let it call no app"
            yield each, reason(f"No rule mentions {each.ref}, {effect}. Give it an `allow` entry.")

    @cached_property
    def _unmentioned(self) -> list[Workload]:
        if not self._are_all_read or not self._here.workloads:
            return []
        named = {*self._mentions(), *(pods for pods, _ in self._hand_written)}
        mentioned = {each.ref for pods in named for each in self._here.selected(pods)}
        return [
            each for each in self._here.workloads if each.is_bound and each.ref not in mentioned
        ]

    def _mentions(self) -> Iterator[Labels]:
        """List every selector. One that is not known is empty, and so mentions all pods."""
        around = self._seen.around
        for _, package, _, spec, *_ in self._subjects:
            unrouted = (each for each in package.expose if each.get("protocol") == "UDP")
            for entry in (*package.allow, *unrouted):
                yield labels_of(entry.get("podLabels", entry.get("selector")))
            for rule in spec.allow:
                if rule.remote_pods and rule.remote_namespace in ("", ANY, self._name):
                    yield rule.remote_pods
            for exposed in spec.expose:
                yield from (around.behind(self._name, each).pods for each in exposed.backends)
            for monitor in spec.monitors:
                yield from (each.pods for each in around.scraped(self._name, monitor))

    @cached_property
    def _hand_written(self) -> list[tuple[Labels, bool]]:
        """The pods of others' NetworkPolicies that may allow something, and whether any egress."""
        inventory = self._seen.cluster.inventory
        stored = inventory.in_namespace(NETWORK_POLICY, self._name)
        of_packages = {each.name for each in stored if inventory.package_named_by(each)}
        return [
            (labels_of(each["pods"]), each["egress"])
            for each in self._seen.policies[self._name]
            if each["name"] not in of_packages and (each["ingress"] or each["egress"])
        ]

    def _of_sidecars(self) -> Iterator[tuple[Workload, Finding]]:
        seen, name = self._seen, self._name
        specs = [each.spec for each in self._subjects]
        has_the_rule = any("sidecar" in seen.around.modes(name, each.mode)[0] for each in specs)
        if has_the_rule or not seen.cluster.has_layer(name, NETWORK_POLICY):
            return
        ways = {rule.pods for each in specs for rule in each.allow if self._may_reach_istiod(rule)}
        ways |= {pods for pods, has_egress in self._hand_written if has_egress}
        served = {each.ref for pods in ways for each in self._here.selected(pods)}
        for each in self._here.workloads:
            is_injected = _asks_for_a_sidecar(each) and name not in seen.not_injected
            if each.is_bound and (each.has_proxy or is_injected) and each.ref not in served:
                message = (
                    f"{each.ref} has a sidecar, but the mode ambient gives it no way to istiod. "
                    "Set serviceMesh.mode to sidecar, or do without the sidecar."
                )
                yield each, Reason.IstiodNotReachable(message)

    def _may_reach_istiod(self, rule: Allow) -> bool:
        istiod = self._seen.around.settings["istiod"]
        leads_there = rule.cidr or rule.remote_namespace in (ANY, istiod["namespace"])
        has_the_port = not rule.ports or istiod["port"] in rule.ports
        return rule.direction == "Egress" and bool(leads_there) and has_the_port


def _of_account(rule: Allow, there: _Namespace) -> Iterator[Finding]:
    account = rule.remote_account
    start = f"{rule.path} admits the account {account}"
    in_use = there.accounts_of(rule.remote_pods) if rule.remote_pods else set()
    if in_use and account not in in_use:
        callers = f"the pods with {_text(rule.remote_pods)} in {there.name}"
        yield Reason.AccountMatchesNothing(f"{start}, but {callers} run as {min(in_use)}.")
    elif account in there.accounts or account == "default":
        return
    elif near := there.account_spellings.near(account):
        cause = f"which was not seen in {there.name}"
        yield Reason.AccountMatchesNothing(f"{start}, {cause}. Did you mean {near[0]}?")
    elif there.has_all_accounts:
        cause = f"which {there.name} does not have"
        yield Reason.AccountMatchesNothing(f"{start}, {cause}. Create it, or correct the name.")
    elif there.accounts:
        cause = f"which was not seen in {there.name}"
        yield Reason.NoMatchSeen(f"{start}, {cause}. That is right if something else makes it.")


def _asks_for_a_sidecar(workload: Workload) -> bool:
    labels = dict(workload.labels)
    inject = labels.get("sidecar.istio.io/inject")
    asks = inject == "true" or (inject is None and "istio.io/rev" in labels)
    return asks and workload.ref.kind not in ("Pod", "ReplicaSet")  # a pod shows what it got


def _is_a_job(workload: Workload) -> bool:
    return workload.ref.kind in ("Job", "CronJob")


def _ends(rule: Allow) -> object:
    remote = rule.generated, rule.cidr, rule.remote_namespace, rule.remote_pods, rule.remote_account
    return rule.direction, rule.pods, rule.protocol, remote


def _text(labels: Labels) -> str:
    return ",".join(f"{key}={value}" for key, value in sorted(labels))


def _numbers(ports: set[int]) -> str:
    return " and ".join(map(str, sorted(ports)))
