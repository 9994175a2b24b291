"""The ends of a connection: running pods, or else the templates that they would be made from."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from meshhooks.protocol.objects import Json, dig
from meshhooks.traffic import fields

SIDECAR, AMBIENT, PLAIN = MODES = ("sidecar", "ambient", "plain")
ADDRESS = "Address"  # the kind of an end that is no pod
KINDS = {
    "Deployment": "apps/v1",
    "StatefulSet": "apps/v1",
    "DaemonSet": "apps/v1",
    "Job": "batch/v1",
    "CronJob": "batch/v1",
    "Rollout": "argoproj.io/v1alpha1",
}
GATEWAY_NAME = "gateway.networking.k8s.io/gateway-name"
OF_A_WAYPOINT = "gateway.istio.io/managed", "istio.io-mesh-controller"
_HASHES = ("pod-template-hash", "rollouts-pod-template-hash")
# A controller adds these, and they change with each revision, run or replica.
_PASSING = (*_HASHES, "controller-revision-hash", "pod-template-generation", "controller-uid")
_PASSING_PREFIXES = ("batch.kubernetes.io/", "statefulset.kubernetes.io/", "apps.kubernetes.io/")


@dataclass(frozen=True, eq=False)
class Workload:
    """Pods that policies cannot tell apart. Amid a rollout, several have one name.

    With no name it is a group: anyone in its namespace, or with no namespace in the cluster.
    """

    namespace: str = ""
    name: str = ""
    kind: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    account: str = ""
    modes: tuple[str, ...] = MODES  # several, where the objects do not say which
    selector: Mapping[str, str] = field(default_factory=dict)  # the labels that last
    named_ports: Mapping[tuple[str, str], int] = field(default_factory=dict)  # by name, protocol
    pods: tuple[str, ...] = ()
    addresses: tuple[str, ...] = ()
    is_gateway: bool = False
    is_on_host: bool = False
    created: tuple[str, ...] = ()  # when the pod of each address was made
    captures_dns: bool = True  # in ambient, ztunnel answers its lookups
    ndots: int = 5  # it tries its search domains first for a name with fewer dots

    @property
    def is_waypoint(self) -> bool:
        return OF_A_WAYPOINT in self.labels.items()

    def __str__(self) -> str:
        if self.kind == ADDRESS:
            return self.name
        if self.name:
            return f"{self.namespace}/{self.name}"
        having = ",".join(f"{key}={value}" for key, value in sorted(self.labels.items()))
        words = [having or "anyone", f"in {self.namespace or 'the cluster'}"]
        words += [f"as {self.account}"] if self.account else []
        words += [f"({' or '.join(self.modes)})"] if self.modes != MODES else []
        return " ".join(words)


def address(ip: str) -> Workload:
    """An end outside the pods' network, such as a node or the API server."""
    return Workload("", ip, ADDRESS, modes=(PLAIN,), addresses=(ip,))


def read(
    objects: Mapping[str, Sequence[Json]],
    namespaces: Mapping[str, Mapping[str, str]],
    replaced: Collection[tuple[str, str, str]] = (),
) -> Iterator[Workload]:
    """List the workloads among objects, which are by kind. `namespaces` has their labels.

    The pods of the workloads in `replaced` are left out, so that their templates count.
    """
    owners = {_key(each): each for kind in KINDS for each in objects.get(kind, ())}
    alike: dict[object, list[Workload]] = {}
    with_pods = set()
    for pod in objects.get("Pod", ()):
        key = _top(_key(pod), pod, owners)
        if key not in replaced and dig(pod, "status", "phase") not in ("Succeeded", "Failed"):
            with_pods.add(key)
            one = _workload(key, pod, owners.get(key), namespaces)
            if dig(pod, "metadata", "uid"):
                addresses = tuple(map(str, filter(None, [dig(pod, "status", "podIP")])))
                one = replace(one, pods=(pod["metadata"].get("name", ""),), addresses=addresses)
                created = str(pod["metadata"].get("creationTimestamp") or "")
                one = replace(one, created=(created,) * len(addresses))
            traits = *sorted(one.labels.items()), *one.named_ports.items()
            alike.setdefault((key, one.account, one.modes, traits), []).append(one)
    for same in alike.values():
        pods = tuple(name for each in same for name in each.pods)
        addresses = tuple(ip for each in same for ip in each.addresses)
        times = tuple(time for each in same for time in each.created)
        yield replace(same[0], pods=pods, addresses=addresses, created=times)
    for key, owner in owners.items():
        if key not in with_pods and _top(key, owner, owners) == key:
            spec = dig(owner, "spec", "jobTemplate", "spec") or owner.get("spec")
            if name := dig(spec, "workloadRef", "name"):  # a Rollout may borrow its template
                spec = dig(owners.get(("Deployment", key[1], str(name))), "spec")
            if template := fields.mapping(spec, "template"):
                yield _workload(key, template, owner, namespaces)


_Key = tuple[str, str, str]


def _key(manifest: Json) -> _Key:
    meta = manifest["metadata"]
    return manifest["kind"], meta.get("namespace", ""), meta.get("name", "")


def _top(key: _Key, manifest: Json, owners: Mapping[_Key, Json]) -> _Key:
    """Follow a pod to its workload, and a Job to its CronJob."""
    own = fields.labels(manifest, "metadata", "labels")
    for owner in fields.items(manifest, "metadata", "ownerReferences"):
        kind, name = str(dig(owner, "kind")), str(dig(owner, "name"))
        for label, maker in zip(_HASHES, ("Deployment", "Rollout"), strict=True):
            if kind == "ReplicaSet" and label in own:
                return maker, key[1], name.removesuffix(f"-{own[label]}")
        if (key[0] == "Pod" and kind in KINDS) or kind == "CronJob":
            above = kind, key[1], name
            return _top(above, owners.get(above, {}), owners) if kind == "Job" else above
    return key


def _workload(
    key: _Key, pod: Json, owner: Json | None, namespaces: Mapping[str, Mapping[str, str]]
) -> Workload:
    kind, namespace, name = key
    own, spec = fields.labels(pod, "metadata", "labels"), fields.mapping(pod, "spec")
    containers = [*fields.items(spec, "containers"), *fields.items(spec, "initContainers")]
    proxy = next((each for each in containers if dig(each, "name") == "istio-proxy"), None)
    passing = (*_PASSING, "job-name") if kind == "CronJob" else _PASSING
    lasting = {
        label: value
        for label, value in own.items()
        if label not in passing and not label.startswith(_PASSING_PREFIXES)
    }
    chosen = fields.labels(owner, "spec", "selector", "matchLabels")
    templates = str(dig(pod, "metadata", "annotations", "inject.istio.io/templates"))
    return Workload(
        namespace,
        name,
        kind,
        own,
        account=str(spec.get("serviceAccountName") or spec.get("serviceAccount") or "default"),
        modes=(SIDECAR,) if proxy else _modes(pod, own, namespaces.get(namespace)),
        selector={k: v for k, v in chosen.items() if k in lasting} or lasting,
        named_ports={
            (str(port.get("name")), str(port.get("protocol") or "TCP")): port["containerPort"]
            for container in containers
            for port in fields.items(container, "ports")
            if isinstance(dig(port, "containerPort"), int)
        },
        is_gateway="router" in fields.texts(proxy, "args") or "gateway" in templates,
        is_on_host=spec.get("hostNetwork") is True,
        captures_dns=dig(pod, "metadata", "annotations", "ambient.istio.io/dns-capture") != "false",
        ndots=_ndots(spec),
    )


def _ndots(spec: Json) -> int:
    if spec.get("dnsPolicy") in ("Default", "None"):
        return 0  # it has no search domain of the cluster
    options = fields.mappings(spec, "dnsConfig", "options")
    given = next((str(each.get("value")) for each in options if each.get("name") == "ndots"), "")
    return int(given[:2]) if given.isdecimal() else 5


def _modes(pod: Json, own: Mapping[str, str], home: Mapping[str, str] | None) -> tuple[str, ...]:
    """A stored pod shows its mode. For any other, decide as the injector and the CNI would."""
    notes = fields.labels(pod, "metadata", "annotations")
    if dig(pod, "metadata", "uid"):
        return (AMBIENT if notes.get("ambient.istio.io/redirection") == "enabled" else PLAIN,)
    if dig(pod, "spec", "hostNetwork") is True:
        return (PLAIN,)
    usual = [{"istio-injection": "enabled"}, {"istio.io/dataplane-mode": AMBIENT}, {}]
    found = {_mode(own, notes, each) for each in (usual if home is None else [home])}
    return tuple(mode for mode in MODES if mode in found)


def _mode(own: Mapping[str, str], notes: Mapping[str, str], home: Mapping[str, str]) -> str:
    inject, plane = "sidecar.istio.io/inject", "istio.io/dataplane-mode"
    if "istio-injection" in home:
        is_offered = home["istio-injection"] == "enabled"
    else:
        is_offered = "istio.io/rev" in {**home, **own} or own.get(inject) == "true"
    if is_offered and own.get(inject, notes.get(inject, "")).lower() != "false":
        return SIDECAR
    is_ambient = AMBIENT in (own.get(plane), home.get(plane)) and own.get(plane) != "none"
    return AMBIENT if is_ambient else PLAIN
