"""The calls that access logs show, among the workloads of a mesh."""

from collections import Counter, defaultdict

from meshhooks.traffic import fields, logs
from meshhooks.traffic.logs import End, Line
from meshhooks.traffic.mesh import Mesh
from meshhooks.traffic.verdicts import Call
from meshhooks.traffic.workloads import PLAIN, Workload

GONE = "a pod that is gone"
REUSED = "the address was another pod's at the time"
NO_POD = "an address of no pod: outside the cluster, a node, or a pod that is gone"


class Observed:
    """Counts lines by distinct call, and keeps none."""

    def __init__(self, mesh: Mesh):
        self.calls: Counter[Call] = Counter()
        self.unplaced: dict[str, Counter[str]] = defaultdict(Counter)  # by reason, then by ends
        self._denied: set[Call] = set()
        self._admitted: set[Call] = set()  # by the callee's own proxy
        self._named: dict[tuple[str, str], Workload] = {}
        self._at: dict[str, list[tuple[Workload, str]]] = defaultdict(list)
        for each in (one for here in mesh.workloads.values() for one in here):
            self._named |= {(each.namespace, pod): each for pod in each.pods}
            for address, created in zip(each.addresses, each.created, strict=True):
                if not each.is_on_host:  # whatever runs on the node has that address
                    self._at[address].append((each, created))
        self._services = {
            str(address)
            for each in mesh.services.values()
            for address in (each.spec.get("clusterIP"), *fields.texts(each.spec, "clusterIPs"))
        }

    def add(self, line: Line, where: str) -> None:
        """`where` names a line that has no ends to be named by."""
        if line.flaw == logs.UNREADABLE:
            self.unplaced[line.flaw][where] += 1
            return
        caller, callee, flaw = self._caller(line), self._pods(line.callee, line.time), line.flaw
        is_bare = isinstance(callee, str) or callee.modes == (PLAIN,)
        if is_bare and flaw in (logs.UNANSWERED, logs.PLAIN_TEXT):
            flaw = ""
        if isinstance(caller, Workload) and isinstance(callee, Workload):
            call = Call(caller, callee, line.callee.port)
            if not flaw:
                self.calls[call] += 1
                self._admitted.update([call] if line.is_inbound else [])
                return
            self._denied.update([call] if flaw == logs.DENIED else [])
        flaw = flaw or next(each for each in (caller, callee) if isinstance(each, str))
        # Behind X-Forwarded-For there may be any number of clients.
        is_hidden = logs.FORWARDED in (flaw, caller)
        one = caller if isinstance(caller, Workload) else line.caller
        other = callee if isinstance(callee, Workload) else line.callee
        self.unplaced[flaw][f"{'?' if is_hidden else one} -> {other}:{line.callee.port}"] += 1

    def finish(self) -> None:
        """A caller's proxy may log as complete a call that the callee's always denied."""
        for call in self._denied - self._admitted:
            if count := self.calls.pop(call, 0):
                self.unplaced[logs.DENIED][f"{call.caller} -> {call.callee}:{call.port}"] += count

    def _caller(self, line: Line) -> Workload | str:
        dialled = line.dialled
        if dialled and dialled.address not in self._services and dialled[0] != line.callee[0]:
            gateway = self._pods(dialled, line.time)
            return gateway if isinstance(gateway, str) or gateway.is_gateway else logs.DETOUR
        if dialled and not line.caller.port:
            return logs.FORWARDED
        return self._pods(line.caller, line.time)

    def _pods(self, end: End, time: str) -> Workload | str:
        """Return the workload, or why there is none. A name outranks an address."""
        if end.pod:
            return self._named.get((end.namespace, end.pod), GONE)
        holders = self._at.get(end.address, [])
        if len(holders) != 1:
            return REUSED if holders else NO_POD
        [(pods, created)] = holders
        # Both are in UTC, and a pod's is in whole seconds.
        return REUSED if time[:1].isdigit() and time[:19] < created[:19] else pods
