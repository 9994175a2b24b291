"""The addresses that `KubeAPI` and `KubeNodes` stand for."""

from collections.abc import Iterable
from functools import cached_property

from meshhooks import Snapshots
from meshhooks.packages.settings import PolicySettings


class Addresses:
    """Each is a list of ranges, or None where the kind that would tell cannot be seen."""

    def __init__(self, snapshots: Snapshots, settings: PolicySettings):
        self._snapshots, self._settings = snapshots, settings

    @cached_property
    def api_servers(self) -> list[str] | None:
        return self._of(self._settings["kubeApiCIDRs"], "api-endpoints")

    @cached_property
    def nodes(self) -> list[str] | None:
        return self._of(self._settings["nodeCIDRs"], "nodes")

    @cached_property
    def api_service(self) -> list[str]:
        """Some CNIs judge a packet before its Service's address is translated."""
        services = self._snapshots["services"]
        return ranges(address for each in services for address in each.get("addresses", ()))

    def _of(self, configured: list[str], snapshot: str) -> list[str] | None:
        if configured:
            return ranges(configured)
        if snapshot not in self._snapshots:
            return None
        return ranges(
            address for each in self._snapshots.get(snapshot) for address in each["addresses"]
        )


def ranges(texts: Iterable[str]) -> list[str]:
    """Turn addresses and ranges into CIDRs as the API server wants them, and drop all else."""
    from ipaddress import ip_network

    found = set()
    for text in texts:
        try:
            found.add(str(ip_network(text, strict=False)))
        except ValueError:  # such as `None`, or an endpoint's DNS name
            continue
    return sorted(found)
