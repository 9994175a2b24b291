"""The workloads and accounts that previews read, indexed by label. The runtime watches none."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from meshhooks import Binding, Ref, Snapshots, filters, selectors
from meshhooks.packages.model import API_VERSIONS, NETWORK_POLICY, OF_A_WAYPOINT
from meshhooks.packages.settings import Settings
from meshhooks.packages.spec import Labels, labels_of

ACCOUNTS, NOT_INJECTED, ALLOWING = "accounts", "namespaces-not-injected", "allowing-policies"

_KINDS = {
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet"), "apps/v1"),
    **dict.fromkeys(("CronJob", "Job"), "batch/v1"),
    "Rollout": "argoproj.io/v1alpha1",
    "Pod": "v1",
}
# Controllers and Istio add these to a pod, so no template shows them.
_ADDED = re.compile(
    r"(rollouts-)?pod-template-hash|controller-(revision-hash|uid)|job-name"
    r"|((apps|batch|statefulset)\.kubernetes|(security|service|topology)\.istio)\.io/.*"
)
_NAME_KEYS = {"app": "app.kubernetes.io/name", "app.kubernetes.io/name": "app"}
_OF_A_POLICY = """identity + (spec | {
  pods: (.podSelector | obj | .matchLabels | texts),
  ingress: (.ingress | arr != []),
  egress: (.egress | arr != [])
})"""
_CONTAINER = {"name": filters.WHOLE, "ports": filters.WHOLE}
_OF_A_POD = {
    "kind": filters.WHOLE,
    "metadata": filters.pod_metadata(),
    "spec": {
        **dict.fromkeys(("serviceAccountName", "serviceAccount"), filters.COPIED),
        **dict.fromkeys(("containers", "initContainers"), _CONTAINER),
        "hostNetwork": filters.WHOLE,
    },
}


def previewed(settings: Settings) -> list[Binding]:
    if not settings["policies"]["enabled"]:
        return []
    program = filters.read(__file__, "workload.jq")
    *templates, pods = (
        Binding(f"{kind}-workloads", api_version, kind, program, optional=kind == "Rollout")
        for kind, api_version in _KINDS.items()
    )
    disabled = selectors.Requirement("istio-injection", "In", ("disabled",))
    return [
        *templates,
        pods._replace(excluding=filters.UNFINISHED, reads=_OF_A_POD),
        Binding(ALLOWING, API_VERSIONS[NETWORK_POLICY], NETWORK_POLICY, _OF_A_POLICY),
        Binding(ACCOUNTS, "v1", "ServiceAccount", "identity"),
        Binding(NOT_INJECTED, "v1", "Namespace", "identity", labels=(disabled,)),
    ]


class Workload(NamedTuple):
    ref: Ref
    labels: Labels
    account: str
    ports: frozenset[tuple[str, int]]  # with their names
    has_proxy: bool  # in its template, or in one of its pods
    is_bound: bool  # it has pods, or will, and policies bind them


def by_namespace(snapshots: Snapshots) -> dict[str, list[Workload]]:
    """List the workloads. A template speaks for its pods, since a change has not reached those."""
    found: dict[Ref, Workload] = {}
    tops: dict[tuple[str, str, str], Ref] = {}
    for kind, api_version in _KINDS.items():
        for each in snapshots.get(f"{kind}-workloads"):
            # A waypoint gets its rules with no entry.
            if not each["hasPods"] or OF_A_WAYPOINT in each["labels"].items():
                continue
            namespace, owner = each["namespace"], each["owner"]
            ref = Ref(api_version, kind, namespace, each["name"])
            if owner and kind in ("Pod", "Job"):
                ref = Ref(owner["apiVersion"], owner["kind"], namespace, owner["name"])
                names = [(ref.kind, ref.name)]
                if ref.kind == "ReplicaSet":
                    names = [(k, ref.name.rpartition("-")[0]) for k in ("Deployment", "Rollout")]
                known = (tops.get((namespace, *name)) for name in names)
                if top := next(filter(None, known), None):
                    tops[namespace, kind, each["name"]] = top
                    if each["proxy"] and not each["idle"]:
                        found[top] = found[top]._replace(has_proxy=True)
                    continue
                if ref.kind != "ReplicaSet":  # an operator's pods may each have other labels
                    ref = Ref(api_version, kind, namespace, each["name"])
            tops[namespace, kind, each["name"]] = ref
            found[ref] = Workload(
                ref,
                labels_of(each["labels"]),
                each["account"],
                frozenset((port["name"], int(port["number"])) for port in each["ports"]),
                each["proxy"],
                is_bound=not (each["idle"] or each["hostNetwork"]),
            )
    grouped = defaultdict(list)
    for ref, workload in found.items():
        grouped[ref.namespace].append(workload)
    return grouped


class Index:
    """Finds, by position, the sets of labels that a selector matches."""

    def __init__(self, labelled: Sequence[Labels]):
        self._all = set(range(len(labelled)))
        self._having: dict[tuple[str, str], set[int]] = {}
        for position, labels in enumerate(labelled):
            for label in labels:
                self._having.setdefault(label, set()).add(position)

    def matching(self, selector: Labels) -> set[int]:
        written = (label for label in selector if not _ADDED.fullmatch(label[0]))
        sets = sorted((self._having.get(label, set()) for label in written), key=len)
        return sets[0].intersection(*sets[1:]) if sets else self._all

    def corrected(self, selector: Labels) -> Labels | None:
        """Give a selector that matches, and that differs by one typo."""
        for key, value in sorted(selector):
            keys = [*self._keys.near(key), *([_NAME_KEYS[key]] if key in _NAME_KEYS else [])]
            meant = [*((key, v) for v in self._values.near(value)), *((k, value) for k in keys)]
            for label in meant:
                other = selector - {(key, value)} | {label}
                if label in self._having and self.matching(other):
                    return other
        return None

    @cached_property
    def _keys(self) -> "Spellings":
        return Spellings(key for key, _ in self._having)

    @cached_property
    def _values(self) -> "Spellings":
        return Spellings(value for _, value in self._having)


class Spellings:
    """Finds the names that are one typo away, without a look at every name."""

    def __init__(self, names: Iterable[str]):
        self._by_form: dict[str, set[str]] = defaultdict(set)
        for name in set(names):
            for form in _forms(name):
                self._by_form[form].add(name)

    def near(self, name: str) -> list[str]:
        found = {each for form in _forms(name) for each in self._by_form.get(form, ())}
        # `api-v1` and `api-v2`, or `zone-a` and `zone-b`, are meant to differ.
        return sorted(each for each in found if _stem(each) != _stem(name))


def _forms(name: str) -> Iterator[str]:
    """Give a name, and each way to drop a letter. Short names are all close to each other."""
    name = name.lower()
    yield name
    if 5 <= len(name) <= 253:
        yield from (name[:at] + name[at + 1 :] for at in range(len(name)))


def _stem(name: str) -> str:
    return re.sub(r"\d|\b[a-z]\b", "", name)
