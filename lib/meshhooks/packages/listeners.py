"""The listeners of one Gateway of Gateway API: which a route joins, and which gets its requests."""

from collections.abc import Sequence
from typing import NamedTuple

from meshhooks import Json
from meshhooks.packages import hostnames
from meshhooks.packages.model import TLS_ROUTE


class Listener(NamedTuple):
    name: str
    hostname: str
    port: int | None
    protocol: str
    namespaces: str = "Selector"  # All or Same, or else the Gateway alone can tell
    kinds: Sequence[str] = ()
    owner: str = ""  # the ListenerSet that adds it

    def serves(self, kind: str, host: str) -> bool:
        protocols = ("TLS",) if kind == TLS_ROUTE else ("HTTP", "HTTPS")
        takes_kind = self.protocol in protocols and (not self.kinds or kind in self.kinds)
        return takes_kind and hostnames.overlap(self.hostname or "*", host)

    def outranks(self, other: "Listener", host: str) -> bool:
        """Say whether it takes all of a host's requests from another, as the more specific does."""
        mine, theirs = self.hostname or "*", other.hostname or "*"
        is_narrower = mine != theirs and hostnames.covers(theirs, mine)
        return self.port == other.port and is_narrower and hostnames.covers(mine, host)


class Listeners:
    def __init__(self, gateway: Json, listener_sets: Sequence[Json]):
        self._home = gateway["namespace"]
        self.own = [Listener(**each) for each in gateway["listeners"]]
        self._by_hostname: dict[str, list[Listener]] = {}
        added = [
            Listener(**listener, owner=f"ListenerSet {each['namespace']}/{each['name']}")
            for each in listener_sets
            if _is_attached(each, gateway)
            for listener in each["listeners"]
        ]
        for listener in (*self.own, *added):
            self._by_hostname.setdefault(listener.hostname, []).append(listener)

    def secure(self, kind: str, host: str) -> list[Listener]:
        """List the Gateway's own listeners that get a host's requests over TLS."""
        found = [each for each in self.own if each.protocol == "HTTPS" and each.serves(kind, host)]
        return [each for each in found if not any(other.outranks(each, host) for other in found)]

    def joined(self, named: str, kind: str, host: str) -> list[Listener]:
        """List those that a route for a host joins, where the settings name this one or none."""
        if not named and (secure := self.secure(kind, host)):
            return secure
        return [each for each in self.own if named in ("", each.name) and each.serves(kind, host)]

    def admit(self, joined: Sequence[Listener], namespace: str) -> bool | None:
        """Say whether one of these takes a namespace's routes, or None if a selector decides."""
        open_to = ("All", "Same") if namespace == self._home else ("All",)
        if any(each.namespaces in open_to for each in joined):
            return True
        return None if any(each.namespaces == "Selector" for each in joined) else False

    def rival(self, joined: Sequence[Listener], host: str) -> Listener | None:
        """Return a listener that leaves all of these none of a host's requests, if there is one."""
        names = host, *hostnames.wildcards_over(host)
        others = [each for name in names for each in self._by_hostname.get(name, ())]
        rivals = [next((o for o in others if o.outranks(each, host)), None) for each in joined]
        return rivals[0] if rivals and all(rivals) else None


def _is_attached(listener_set: Json, gateway: Json) -> bool:
    if listener_set["accepted"]:
        return bool(listener_set["accepted"] == "True")
    is_at_home = listener_set["namespace"] == gateway["namespace"]
    return gateway.get("listenerSets") in (("All", "Same") if is_at_home else ("All",))
