"""The pods and ports behind a Service."""

from functools import cached_property
from typing import NamedTuple

from meshhooks import Json
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.spec import Backend, Labels, Monitor, labels_of


class Target(NamedTuple):
    pods: Labels
    ports: tuple[int, ...]  # none where they are not known; several while the pods differ
    port_name: str = ""  # the pods' own, where the Service gives no number


class Services:
    def __init__(self, cluster: Cluster):
        self._cluster = cluster
        self.are_visible = "services" in cluster.snapshots

    def behind(self, namespace: str, backend: Backend) -> Target:
        """Say where a backend leads. What its entry says comes before its Service."""
        service = self._cluster.services.get(namespace, {}).get(backend.service, {})
        pods = labels_of(backend.selector or service.get("selector"))
        if backend.target_port:
            return Target(pods, (backend.target_port,))
        return self._through(service, str(backend.port), pods)

    def scraped(self, namespace: str, monitor: Monitor) -> list[Target]:
        """Say which pods a monitor leads Prometheus to. A ServiceMonitor selects Services."""
        selector = labels_of(monitor.selector)
        if monitor.pod_selector is not None:
            return [Target(labels_of(monitor.pod_selector), ())]
        services = self._cluster.services.get(namespace, {}).values()
        found = [
            self._through(service, port, labels_of(service["selector"]))
            for service in (services if monitor.kind == "ServiceMonitor" else ())
            if service["selector"] and selector <= labels_of(service.get("labels"))
            for port, name in service.get("names", {}).items()
            if name == monitor.port_name
        ]
        return found or [Target(selector, ())]

    def _through(self, service: Json, port: str, pods: Labels) -> Target:
        target = service.get("targets", {}).get(port, int(port))
        if not isinstance(target, str):
            return Target(pods, (int(target),))
        # A slice lists the number under the name of the Service's port, not of the pod's.
        place = service["namespace"], service["name"], service.get("names", {}).get(port, "")
        return Target(pods, tuple(sorted(self._numbers.get(place, ()))), target)

    @cached_property
    def _numbers(self) -> dict[tuple[str, str, str], set[int]]:
        found: dict[tuple[str, str, str], set[int]] = {}
        for each in self._cluster.snapshots.get("endpoint-ports"):
            for name, number in each["ports"].items():
                found.setdefault((each["namespace"], each["service"], name), set()).add(int(number))
        return found
