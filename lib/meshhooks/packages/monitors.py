"""A ServiceMonitor or a PodMonitor for each entry of a Package's `monitor`."""

from meshhooks import Binding, Finding, Json, children, records
from meshhooks.packages import ownership
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.model import MONITOR_KINDS, RELEASED_BY, Child, Package
from meshhooks.packages.outcome import (
    NOT_CHECKED,
    RECONCILING,
    Outcome,
    Write,
    kind_missing,
    left_behind,
    readiness,
)
from meshhooks.packages.ownership import owns, sanitised
from meshhooks.packages.reasons import Reason
from meshhooks.packages.settings import MonitorSettings
from meshhooks.packages.spec import Monitor, Subject

_MARK = "monitors"
_NOTHING = Outcome("MonitorsReady", MONITOR_KINDS, None)


def bindings(settings: MonitorSettings) -> list[Binding]:
    return [ownership.binding(kind, is_on=settings["enabled"]) for kind in MONITOR_KINDS]


def own(package: Package, cluster: Cluster) -> list[Child]:
    """List a Package's monitors."""
    return cluster.inventory.own(package, MONITOR_KINDS)


def desired(subject: Subject, cluster: Cluster) -> Outcome:
    """Say which monitors a Package should have."""
    package, is_on = subject.package, cluster.settings["monitors"]["enabled"]
    if not (is_on and package.monitor):
        return _none_asked(subject, cluster)
    if subject.state != "valid":
        return _NOTHING._replace(readiness=NOT_CHECKED)
    if missing := [kind for kind in MONITOR_KINDS if kind not in cluster.visible]:
        return _short_of(Reason.MonitorKindMissing(kind_missing(_MARK, missing[0])))
    if fault := subject.spec.monitors_fault:
        message = f"{fault} Its monitors stay as they are."
        return _short_of(Reason.InvalidMonitors(message))

    writes = [write for kind in MONITOR_KINDS for write in _writes(subject, kind, cluster)]
    used = [write.observed for write in writes]
    replaced = [child for child in _deletable(package, cluster) if child not in used]
    in_place = readiness((), "Its monitors are stored.")
    return _NOTHING._replace(readiness=in_place, writes=writes, replaced=replaced)


def _none_asked(subject: Subject, cluster: Cluster) -> Outcome:
    package = subject.package
    if cluster.visible.isdisjoint(MONITOR_KINDS):
        if package.has_condition(_NOTHING.condition):
            return _short_of(Reason.MonitorsLeftBehind(left_behind(_MARK)))
        return _NOTHING
    if subject.state == "valid" and (left := _deletable(package, cluster)):
        return _NOTHING._replace(readiness=RECONCILING, replaced=left)
    return _NOTHING


def _short_of(finding: Finding) -> Outcome:
    return _NOTHING._replace(readiness=readiness([finding], ""), findings=[finding])


def _deletable(package: Package, cluster: Cluster) -> list[Child]:
    return [child for child in own(package, cluster) if ownership.may_delete(package, child)]


def _writes(subject: Subject, kind: str, cluster: Cluster) -> list[Write]:
    """Pair each distinct entry with our object, or else with one of UDS Core's name."""
    package, labels = subject.package, cluster.settings["monitors"]["labels"]
    candidates = cluster.inventory.candidates(package, kind)
    by_key = {each.annotation(children.KEY): each for each in candidates if owns(package, each)}
    adoptable = [
        child
        for child in candidates
        if not child.annotation(children.KEY)
        and (owns(package, child) or child.annotation(RELEASED_BY))
    ]
    writes: dict[str, Write] = {}
    for entry in (each for each in subject.spec.monitors if each.kind == kind):
        spec = _spec(entry)
        # Labels are set only as an object is made, so other labels make another object.
        key = f"monitor/{records.digest(spec, labels)}"
        if key in writes:
            continue
        name = _name(package, entry)
        fitting = (child for child in adoptable if child.spec == spec or child.name == name)
        observed = by_key.get(key) or next(fitting, None)
        if observed in adoptable:
            adoptable.remove(observed)
        name = observed.name if observed else cluster.inventory.free_name(package, kind, name, key)
        annotations = {children.KEY: key, children.FEATURE: _MARK, RELEASED_BY: ""}
        wanted = children.Desired(cluster.api_versions[kind], kind, name, spec, annotations, labels)
        writes[key] = Write(wanted, observed)
    return list(writes.values())


def _spec(entry: Monitor) -> Json:
    is_of_pods = entry.kind == "PodMonitor"
    labels = entry.pod_selector if is_of_pods and entry.pod_selector is not None else entry.selector
    endpoint = {"port": entry.port_name, **entry.endpoint}
    return {
        "selector": {"matchLabels": labels},
        "podMetricsEndpoints" if is_of_pods else "endpoints": [endpoint],
        "fallbackScrapeProtocol": entry.fallback_protocol,
    }


def _name(package: Package, entry: Monitor) -> str:
    if entry.description:
        return sanitised(package.name, entry.description)
    values = (value for _, value in sorted(entry.selector.items()))
    return sanitised(package.name, *values, entry.port_name)
