"""Tenants who want the same hosts, under an administrator who makes typos: promises 3, 5 and 8.

docs/reference/design.md states the promises. `Tenants` is driven by Hypothesis, or by a plain test.
"""

from typing import NamedTuple

from meshhooks import testing
from meshhooks.packages import HOOK, confirmation
from meshhooks.protocol import operations
from tests.builders import NOW, entry, gateway, login, manifest, package, virtual_service
from tests.promises.story import Troubled
from tests.unit.harness import edit

RIVALS = ("shop", "farm", "mill")  # each namespace has one Package
HOSTS = ("x", "y")
TYPOS = {
    "domain": {"domain": "usd.dev"},
    "gateway": {"gateways": {"tenant": {"namespace": "istio-tennant-gateway"}}},
    "reservedHosts": {"reservedHosts": ["*.uds.dev"]},
}
UDP = {"protocol": "UDP", "service": "web", "port": 53}
MARK = "meshhooks.dev/package-uid"


class Wish(NamedTuple):
    """What the stories write into a Package."""

    hosts: tuple = ()
    port: int = 80
    shares: bool = False
    udp: bool = False
    login: bool = False  # as UDS Core left it, so that a new host is withheld
    state: str = ""  # invalid or paused
    finalizer: bool = False

    def manifest(self, namespace):
        entries = [entry(host, port=self.port) for host in self.hosts]
        entries += [UDP] * self.udp + [{"prot": 80}] * (self.state == "invalid")
        sso = {"sso": [{"enableAuthserviceSelector": {}}]} if self.login else {}
        marks = {"meshhooks.dev/paused": "true"} if self.state == "paused" else {}
        marks |= {"meshhooks.dev/share-with": "*"} if self.shares else {}
        meta = {"annotations": marks, "finalizers": ["pepr.dev/finalizer"] * self.finalizer}
        return edit(package(*entries, namespace=namespace, **sso), {"metadata": meta})


def forged(own, host, how):
    """A route in a stored Package's namespace: by hand, on offer, or with our marks."""
    uid = own["metadata"]["uid"]
    owner = {"apiVersion": "uds.dev/v1alpha1", "kind": "Package", "name": "web", "uid": uid}
    meta = {
        "by hand": {},
        "on offer": {"annotations": {"meshhooks.dev/adopt-by": "web"}},
        "marked": {
            "labels": {"uds/package": "web", MARK: uid},
            "annotations": {"meshhooks.dev/serves": f"tenant/{host}"},
            "ownerReferences": [owner],
        },
    }[how]
    route = virtual_service(own["metadata"]["namespace"], f"forged-{host}", f"{host}.uds.dev")
    return edit(route, {"metadata": meta})


class Tenants(Troubled):
    """The `bystanders` each have a host of their own, and come after the rivals."""

    def __init__(self, wishes, bystanders=1):
        logins = [login(namespace) for namespace in RIVALS]
        self.cluster = testing.Cluster([gateway("tenant", "*.uds.dev"), *logins], now=NOW)
        self.cluster.after_write = self._check_write
        self.bystanders = [f"bystander{number}" for number in range(bystanders)]
        self.wishes, self.holders = {}, {}  # by namespace, and by host
        self.typo, self.is_confirmed, self.admitted = "", False, "*.uds.dev"
        self.paused = set()
        self.asked = set()  # each rival and host, from its asking until its status gives that up
        self.serving = set()  # each rival and host that has a route where it belongs
        self.served, self.undisturbed = set(), set()  # the bystanders, at the last rest
        for namespace, wish in wishes.items():
            self.write(namespace, wish)
        for namespace in self.bystanders:
            self.write(namespace, Wish((namespace,), udp=True))

    # What tenants do.

    def write(self, namespace, wish):
        if self._is_being_deleted(namespace):
            return
        self.cluster.advance(1)
        self.cluster.apply(wish.manifest(namespace))
        self.wishes[namespace] = wish
        self.asked |= {(namespace, host) for host in wish.hosts if not wish.state}
        self.undisturbed.discard(namespace)
        self._let_go(namespace, keeping=wish.hosts)

    def delete(self, namespace):
        self.cluster.delete(Wish().manifest(namespace))
        self.wishes.pop(namespace, None)
        self._let_go(namespace)

    def restore(self, namespace, *, twice=False):
        """As from a backup, with no status. The second comes between a run and its writes."""
        wish = self.wishes.get(namespace)
        if not wish or wish.finalizer:
            return
        # It gets its proof back by adopting a route that is alone for its host.
        alone = [each for each in wish.hosts if not self._is_forged(each, namespace)]
        self._let_go(namespace, keeping=[e for e in alone if self._is_acted_on(namespace, e)])
        self._recreate(wish.manifest(namespace))
        if twice:
            late = self.run(kill_after=0).operations
            self._recreate(wish.manifest(namespace))
            for operation in late:
                self.cluster.write(operation)

    def _recreate(self, own):
        self.cluster.advance(1)
        self.cluster.delete(own, orphan=True)
        self.cluster.apply(own)

    def forge(self, namespace, host, how):
        """Write a route for a host that another serves."""
        own = self.cluster.fresh(Wish().manifest(namespace))
        holder = self.holders.get(host, namespace)
        if own is None or holder == namespace or not self._serves(holder, host):
            return
        route = forged(own, host, how)
        if not self.cluster.fresh(route):
            self.cluster.apply(route)

    def pause(self, namespace):
        """Set a pause switch in a namespace, or take it away."""
        fields = {"labels": {"meshhooks.dev/pause": ""}, "data": {"all": "true"}}
        switch = manifest("v1", "ConfigMap", namespace, "pause", **fields)
        self.paused ^= {namespace}
        (self.cluster.apply if namespace in self.paused else self.cluster.delete)(switch)

    # What the administrator does.

    def admit(self, hosts):
        self.admitted = hosts
        self.cluster.apply(gateway("tenant", hosts))
        self.undisturbed.clear()
        self.served.clear()

    def mistype(self, setting, *, confirmed=False):
        """An empty one mends the settings."""
        self.typo, self.is_confirmed = setting, confirmed
        self.undisturbed.clear()
        self.served = set() if confirmed else self.served
        self.restart()

    def upgrade(self):
        """Leave the statuses as 0.1.0 wrote them: with no claims, and the hosts of forged routes.

        So only who serves a host has it.
        """
        self.holders = {
            host: each for host, each in self.holders.items() if self._serves(each, host)
        }
        self.undisturbed.clear()
        for each in self.cluster.objects("Package"):
            if "status" in each:
                routed = self.hosts_of(each["metadata"]["namespace"])
                listed = list(dict.fromkeys([*each["status"]["endpoints"], *routed]))
                earlier = {"claims": None, "endpoints": listed}
                self.cluster.world.put(edit(each, {"status": earlier}))
        self.restart()

    @property
    def settings(self):
        own = TYPOS.get(self.typo, {})
        if self.is_confirmed:
            own = own | {"confirm": confirmation.token(HOOK.settings({"packages": own}))}
        return {"packages": own}

    # What goes wrong.

    def collect_garbage(self):
        self.cluster.collect_garbage()

    # What the hook does.

    def run(self, *, kill_after=None):
        return self._run(HOOK, kill_after)

    def settle(self):
        last = self._settle(HOOK)
        if not self.refusal:
            self._check_rest()
        return last

    def rest(self):
        """End the faults and mend the typos, and let it come to rest."""
        self.refuse(None)
        self.admit("*.uds.dev")
        self.mistype("", confirmed=True)
        self.settle()
        self.collect_garbage()
        last = self.settle()
        self.is_confirmed = False
        return last

    def routes(self, namespace):
        """Those that are marked as its Package's, and not as an earlier one's."""
        own = self.cluster.fresh(Wish().manifest(namespace))
        return [
            each
            for each in self.cluster.objects("VirtualService")
            if own and each["metadata"].get("labels", {}).get(MARK) == own["metadata"]["uid"]
        ]

    def hosts_of(self, namespace):
        return sorted(host for each in self.routes(namespace) for host in each["spec"]["hosts"])

    def reason(self, namespace):
        stored = self.cluster.fresh(Wish().manifest(namespace))
        return stored["status"]["conditions"][0]["reason"]

    # The promises.

    def _check_write(self, operation):
        target = operations.target(operation)
        namespace = target.namespace
        assert namespace not in self.paused, f"5: {target} was written under its tenant's pause"
        assert namespace not in self.undisturbed, f"5: {target} was written for another's doing"
        if target.kind == "Package" and "Package" not in self.lags:
            self._give_up(namespace)
        if target.kind != "VirtualService":
            return
        if len(self.served) > 3:
            lost = [each for each in self.served if not self._serves(each, each)]
            assert not lost, f"3: a typo in {self.typo} took the host of {lost[0]}"
        if route := self.cluster.get(target):
            holder = self.holders.get(_short(route), namespace)
            marks = route["metadata"].get("annotations", ())
            is_its_own = "meshhooks.dev/serves" in marks and "meshhooks.dev/guest" not in marks
            assert holder == namespace or not is_its_own, f"3: {target} got the host of {holder}"
        elif self.typo != "reservedHosts" and not self.lags:
            self._check_delete(namespace, target.name)
        self.serving = {(ns, host) for ns in RIVALS for host in HOSTS if self._serves(ns, host)}
        if self.typo:
            self._yield_to_forgeries()

    def _check_delete(self, namespace, name):
        wish = self.wishes.get(namespace, Wish())
        left = {_short(each) for each in self.routes(namespace)}
        for host in (each for each in wish.hosts if f"-{each}-" in name and each not in left):
            is_held = self.holders.get(host) == namespace
            is_kept_out = self._is_forged(host, namespace)
            assert not is_held, f"3: {namespace} lost {host}, which it holds"
            has_rival = any(self._may_want(each, host) for each in RIVALS if each != namespace)
            is_excused = has_rival or is_kept_out or (namespace, host) not in self.serving
            assert is_excused, f"3: {namespace} lost {host} to nobody"

    def _check_rest(self):
        for namespace in set(RIVALS) - self.paused:
            assert not self._is_being_deleted(namespace), f"8: {namespace}'s Package never goes"
            wish = self.wishes.get(namespace)
            if wish and not wish.state:
                dropped = {_short(each) for each in self.routes(namespace)} - set(wish.hosts)
                assert not dropped, f"8: {namespace} still serves {dropped}"
        if self.typo == "reservedHosts" and self.is_confirmed:
            for namespace in self.wishes.keys() - self.paused:
                left = [host for host in self.hosts_of(namespace) if host.endswith(".uds.dev")]
                assert not left, f"8: {namespace} still serves the reserved {left}"
        if self.typo or self.admitted != "*.uds.dev":
            return
        if self.is_confirmed or self.served:
            self._check_free_hosts()
            for namespace in self.bystanders:
                assert self.reason(namespace) == "Exposed", f"5: {namespace} is not ready"
                [route] = self.routes(namespace)
                port = route["spec"]["http"][0]["route"][0]["destination"]["port"]["number"]
                assert port == self.wishes[namespace].port, f"5: {namespace} is frozen"
            self.served, self.undisturbed = set(self.bystanders), set(self.bystanders)
            self._find_holders()

    def _check_free_hosts(self):
        routed = {_short(each) for each in self.cluster.objects("VirtualService")}
        for host in set(HOSTS) - routed:
            asking = [each for each in RIVALS if self._is_acted_on(each, host)]
            may_hold = [each for each in RIVALS if (each, host) in self.asked]
            is_kept = any(each in self.wishes and each not in asking for each in may_hold)
            assert is_kept or not asking, f"8: {host} is free, and {asking[0]} does not get it"

    def _give_up(self, namespace):
        stored = self.cluster.fresh(Wish().manifest(namespace)) or {}
        claims, wish = stored.get("status", {}).get("claims"), self.wishes.get(namespace, Wish())
        for host in HOSTS if claims is not None else ():
            if f"tenant/{host}" not in claims and host not in wish.hosts:
                self.asked.discard((namespace, host))

    def _find_holders(self):
        for host in HOSTS:
            routes = [e for e in self.cluster.objects("VirtualService") if _short(e) == host]
            own = [e for e in routes if "meshhooks.dev/guest" not in str(e["metadata"])]
            for namespace in (each["metadata"]["namespace"] for each in own if len(own) == 1):
                if self._is_acted_on(namespace, host) and self._serves(namespace, host):
                    self.holders.setdefault(host, namespace)

    def _is_acted_on(self, namespace, host):
        wish = self.wishes.get(namespace, Wish())
        is_frozen = wish.state or wish.login or namespace in self.paused
        return host in wish.hosts and not is_frozen

    def _serves(self, namespace, host):
        place = [f"{host}.uds.dev"], ["istio-tenant-gateway/tenant-gateway"]
        specs = (each["spec"] for each in self.routes(namespace))
        return any((spec["hosts"], spec["gateways"]) == place for spec in specs)

    def _is_forged(self, host, namespace):
        routes = (each["metadata"] for each in self.cluster.objects("VirtualService"))
        return any(e["name"] == f"forged-{host}" and e["namespace"] != namespace for e in routes)

    def _yield_to_forgeries(self):
        """Once the settings have taken a route from its host, a hand-written one holds that."""
        for host, holder in list(self.holders.items()):
            if not self._serves(holder, host) and self._is_forged(host, holder):
                del self.holders[host]

    def _may_want(self, namespace, host):
        wish = self.wishes.get(namespace, Wish())
        return host in wish.hosts or bool(wish.state) or self._is_being_deleted(namespace)

    def _is_being_deleted(self, namespace):
        stored = self.cluster.fresh(Wish().manifest(namespace))
        return bool(stored and stored["metadata"].get("deletionTimestamp"))

    def _let_go(self, namespace, keeping=()):
        self.holders = {
            host: holder
            for host, holder in self.holders.items()
            if holder != namespace or host in keeping
        }


def _short(route):
    return route["spec"]["hosts"][0].partition(".")[0]
