"""Hosts that ask for a login come and go, and none is served without: promises 1, 4, 5 and 8."""

import sys
from typing import NamedTuple

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from meshhooks import clock, testing
from meshhooks.packages import HOOK
from meshhooks.protocol import operations
from tests.builders import NOW, entry, gateway, package, service
from tests.promises.story import Fault, Troubled
from tests.unit.harness import edit

TENANTS, HOSTS, HOME = ("shop", "farm"), ("x", "y"), "istio-tenant-gateway"
POLICY, ROUTE = "AuthorizationPolicy", "VirtualService"
DRAIN = 45  # how long Envoy keeps a connection on its old filters
AROUND = [gateway(), service(HOME, "tenant-ingressgateway"), service("default", "kubernetes")]


class Wish(NamedTuple):
    hosts: tuple = ()
    login: bool = True
    groups: bool = False
    port: int = 80
    state: str = ""  # invalid, paused, release or share-with

    def manifest(self, namespace):
        entries = [entry(host, port=self.port) for host in self.hosts]
        entries += [{"prot": 80}] * (self.state == "invalid")
        groups = {"groups": {"anyOf": ["/staff"]}} if self.groups else {}
        sso = {"sso": [{"enableAuthserviceSelector": {}, **groups}]} if self.login else {}
        value = "*" if self.state == "share-with" else "true"
        marks = {f"meshhooks.dev/{self.state}": value} if self.state not in ("", "invalid") else {}
        return edit(
            package(*entries, namespace=namespace, **sso), {"metadata": {"annotations": marks}}
        )


class Story(Troubled):
    def __init__(self):
        self.cluster = testing.Cluster(AROUND, now=NOW)
        self.cluster.after_write = self._check_write
        self.provider, self.wishes = "one", {}
        self.may_be_public = set()  # each namespace and host that has asked for no login
        self.guarded_since = {}  # by host
        self.written = set()  # each namespace and host that has a route

    @property
    def settings(self):
        login = {"login": {"provider": self.provider}} if self.provider else {}
        return {"packages": {"gateways": {"tenant": login}}}

    def write(self, namespace, wish):
        self.cluster.apply(wish.manifest(namespace))
        self.wishes[namespace] = wish
        self.may_be_public |= {(namespace, host) for host in wish.hosts if not wish.login}

    def delete(self, namespace, *, orphan=False):
        self.cluster.delete(Wish().manifest(namespace), orphan=orphan)
        self.wishes.pop(namespace, None)

    def name(self, provider):
        """An empty one takes the setting away."""
        self.provider = provider
        self.restart()

    def run(self, *, kill_after=None):
        # A snapshot of routes that is a minute old is beyond what the sweep allows for.
        return self._run(HOOK, kill_after, 1 if ROUTE in self.lags else 31)

    def settle(self):
        for _ in range(3):  # a wait writes nothing, and so looks like rest
            self._settle(HOOK)
            self.cluster.advance(60)

    def rest(self):
        self.refuse(None)
        self.settle()
        self.cluster.collect_garbage()
        self.settle()
        self._check_rest()

    def routes(self):
        routes = self.cluster.objects(ROUTE)
        return {(each["metadata"]["namespace"], _short(each["spec"]["hosts"])) for each in routes}

    def guarded(self):
        """Give the provider of each host."""
        specs = (each["spec"] for each in self.cluster.objects(POLICY))
        return {
            _short(spec["rules"][0]["to"][0]["operation"]["hosts"]): spec["provider"]["name"]
            for spec in specs
        }

    def conditions(self, namespace):
        status = self.cluster.fresh(Wish().manifest(namespace)).get("status", {})
        return {each["type"]: each["status"] for each in status.get("conditions", ())}

    def _check_write(self, operation):
        now, guarded, routes = self.cluster.now, self.guarded(), self.routes()
        self.guarded_since = {host: self.guarded_since.get(host, now) for host in guarded}
        for namespace, host in routes - self.may_be_public:
            assert host in guarded, f"1: {namespace} serves {host} with no login"
            age = clock.seconds_since(self.guarded_since[host], clock.now(now))
            is_new = (namespace, host) not in self.written
            assert age >= DRAIN or not is_new, f"1: old connections reach {host} with no login"
        self.written = routes
        target = operations.target(operation)
        wish = self.wishes.get(target.namespace)
        if target.kind == "Package" and wish and not self.lags:
            is_ready = self.conditions(target.namespace).get("LoginReady") == "True"
            own = {host for namespace, host in routes if namespace == target.namespace}
            assert not is_ready or own & set(wish.hosts) <= guarded.keys(), "4: it has no login"

    def _check_rest(self):
        routes, guarded = self.routes(), self.guarded()
        assert guarded.keys() <= {host for _, host in routes}, "8: a policy is left over"
        assert not self.provider or set(guarded.values()) <= {self.provider}, "5: two providers"
        for namespace, wish in self.wishes.items():
            for host in wish.hosts if not wish.state else ():
                if {each for each, one in routes if one == host} == {namespace}:
                    assert (host in guarded) == wish.login, f"8: {namespace} has the wrong login"
                    assert not (wish.login and wish.groups), "1: more than its groups get in"
                    self.may_be_public -= {(namespace, host)} if wish.login else set()
        idle = self.cluster.run(HOOK, self.settings)
        assert idle.operations == [], "8: it does not come to rest"


def _short(hosts):
    return hosts[0].partition(".")[0]


FIELDS = {
    "hosts": st.lists(st.sampled_from(HOSTS), unique=True).map(tuple),
    "login": st.booleans(),
    "groups": st.sampled_from([False, False, True]),
    "port": st.sampled_from([80, 81]),
    "state": st.sampled_from(["", "", "invalid", "paused", "release", "share-with"]),
}
NAMES = st.sampled_from(TENANTS)
THEN = st.sampled_from(["", "run", "run", "settle"])
VERBS = st.sampled_from(["", "create", "patch", "delete"])


class Logins(RuleBasedStateMachine):
    @initialize(hosts=FIELDS["hosts"], then=THEN)
    def begin(self, hosts, then):
        self.story = Story()
        self.story.write(TENANTS[0], Wish(hosts or HOSTS))
        self.then(then)

    def then(self, step):
        if step:
            getattr(self.story, step)()

    @rule(namespace=NAMES, field=st.sampled_from(["hosts", *FIELDS]), data=st.data(), then=THEN)
    def edit(self, namespace, field, data, then):
        wish = self.story.wishes.get(namespace, Wish(HOSTS[:1]))
        self.story.write(namespace, wish._replace(**{field: data.draw(FIELDS[field])}))
        self.then(then)

    @rule(namespace=NAMES, orphan=st.booleans(), then=THEN)
    def delete(self, namespace, orphan, then):
        self.story.delete(namespace, orphan=orphan)
        self.then(then)

    @rule(provider=st.sampled_from(["one", "two", ""]), then=THEN)
    def name(self, provider, then):
        self.story.name(provider)
        self.then(then)

    @rule(fault=st.none() | st.builds(Fault, VERBS, st.sampled_from([POLICY, ROUTE])))
    def refuse(self, fault):
        self.story.refuse(fault)

    @rule(kind=st.sampled_from([POLICY, ROUTE, "Package"]))
    def lag(self, kind):
        self.story.lag(kind)

    @rule(kill_after=st.none() | st.integers(0, 2))
    def run(self, kill_after):
        self.story.run(kill_after=kill_after)

    @rule(step=st.sampled_from(["restart", "rest"]))
    def go_on(self, step):
        self.then(step)

    def teardown(self):
        if hasattr(self, "story") and not sys.exception():
            self.story.rest()
