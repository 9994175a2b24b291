"""A ServiceMonitor or a PodMonitor for each entry of a Package's `monitor`."""

from functools import partial

from meshhooks.packages import inventory
from meshhooks.packages.feature import MONITORS, Context, Feature, Matches, Want, match_by_key
from meshhooks.packages.model import Child
from meshhooks.packages.names import sanitised
from meshhooks.packages.policies import uds_names
from meshhooks.provisional import KEY, Json, records


def wants(kind: str, context: Context) -> list[Want] | None:
    """Ask for one object for each distinct entry of this kind."""
    settings, package = context.gateways.settings["monitors"], context.package
    if not settings["enabled"]:
        return []
    if context.faults.monitors:
        message = f"{context.faults.monitors} Its monitors stay as they are."
        context.case.find("error", "InvalidMonitors", message)
        return None
    found: dict[str, Want] = {}
    for entry in package.monitor:
        if entry.get("kind", "ServiceMonitor") == kind:
            spec = _spec(kind, entry)
            # Labels are set only as an object is made, so other labels make another object.
            key = f"monitor/{records.digest(spec, settings['labels'])}"
            names = partial(_names, package.name, entry)
            found.setdefault(key, Want(key, spec, names, labels=settings["labels"]))
    return list(found.values())


def match(context: Context, wants: list[Want], candidates: list[Child]) -> Matches:
    """Pair the wants with our objects, or else with those that UDS Core made under their names."""
    paired, left = match_by_key(context, wants, candidates)
    foreign = {
        child.name: child
        for child in candidates
        if not child.annotation(KEY) and inventory.owns(context.package, child)
    }
    if not foreign:
        return paired, left
    adopting = [
        want if want.observed else want.served_by(foreign.pop(want.names()[0], None))
        for want in paired
    ]
    return adopting, left


def _spec(kind: str, entry: Json) -> Json:
    endpoint = {"port": entry["portName"], "path": entry.get("path", "/metrics")}
    if "authorization" in entry:
        endpoint["authorization"] = entry["authorization"]
    is_of_pods = kind == "PodMonitor"
    labels = entry.get("podSelector", entry["selector"]) if is_of_pods else entry["selector"]
    return {
        "selector": {"matchLabels": labels},
        "podMetricsEndpoints" if is_of_pods else "endpoints": [endpoint],
        "fallbackScrapeProtocol": entry.get("fallbackScrapeProtocol", "PrometheusText0.0.4"),
    }


def _names(package: str, entry: Json) -> list[str]:
    if entry.get("description"):
        return [sanitised(package, entry["description"])]
    return [sanitised(package, *uds_names.values(entry["selector"]), entry["portName"])]


FEATURES = [
    Feature(
        MONITORS,
        "monitoring.coreos.com/v1",
        kind,
        f"{kind.lower()}s",
        partial(wants, kind),
        match,
        is_on=lambda own: own["monitors"]["enabled"],
    )
    for kind in ("ServiceMonitor", "PodMonitor")
]
