"""Hosts that ask for a login come and go, and none is served without: promises 1, 4, 5 and 8."""

import sys
from typing import NamedTuple

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from meshhooks import clock, testing
from meshhooks.packages import HOOK
from meshhooks.protocol import operations
from tests.builders import NOW, entry, gateway, manifest, package, service
from tests.promises.story import Fault, Troubled
from tests.unit.harness import edit

TENANTS, HOSTS, HOME = ("shop", "farm"), ("x", "y"), "istio-tenant-gateway"
POLICY, ROUTE, HTTP_ROUTE = "AuthorizationPolicy", "VirtualService", "HTTPRoute"
DRAIN = 45  # how long Envoy keeps a connection on its old filters
AROUND = [gateway(), service(HOME, "tenant-ingressgateway"), service("default", "kubernetes")]
APPS = ("tenant-ingressgateway", "green")  # the pods that Istio's Gateway may select
PARENTS = {"next": HOME, "last": HOME, "far": "edge"}  # of Gateway API, and their namespaces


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


class Served(NamedTuple):
    namespace: str
    host: str
    pods: str  # one of APPS or PARENTS


class Story(Troubled):
    def __init__(self, api="istio", drain=None):
        parents = [each for name in PARENTS for each in _parent(name)] if api != "istio" else []
        self.cluster = testing.Cluster([*AROUND, *parents], now=NOW)
        self.cluster.after_write = self._check_write
        self.provider, self.wishes = "one", {}
        self.api, self.apps = api, APPS[:1]
        self.gateway = {}  # its other settings
        self.login = {} if drain is None else {"drainSeconds": drain}
        self.drain = DRAIN if drain is None else min(drain, DRAIN)
        self.may_be_public = set()  # each namespace and host that has asked for no login
        self.guarded_since = {}  # by host and pods
        self.was_served, self.was_open = set(), set()  # before the next write
        if parents:
            self.attach("next")

    @property
    def settings(self):
        login = {"login": {"provider": self.provider, **self.login}} if self.provider else {}
        return {"packages": {"gateways": {"tenant": {"api": self.api, **login, **self.gateway}}}}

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

    def select(self, app):
        """Edit Istio's Gateway. With no selector it is on all pods."""
        self.cluster.apply(edit(gateway(), {"spec": {"selector": {"app": app} if app else None}}))
        self.apps = (app,) if app else APPS
        self.was_served, self.was_open = self.served(), self.open()

    def attach(self, name, *, by_labels=False):
        """Name another Gateway of Gateway API in the settings."""
        labels = {"podLabels": {"app": name}} if by_labels else {}
        self.gateway = {"kubernetesGateway": {"namespace": PARENTS[name], "name": name, **labels}}
        self.restart()

    def run(self, *, kill_after=None):
        # A snapshot of routes that is a minute old is beyond what the sweep allows for.
        return self._run(HOOK, kill_after, 1 if self.lags & {ROUTE, HTTP_ROUTE} else 31)

    def settle(self):
        for _ in range(3):  # a wait writes nothing, and so looks like rest
            last = self._settle(HOOK)
            self.cluster.advance(60)
            notes = (each["metadata"]["annotations"] for each in self.cluster.objects(POLICY))
            is_sweeping = any("meshhooks.dev/unused-since" in each for each in notes)
            if not (is_sweeping or any(case.pending for case in last.cases)):
                break

    def rest(self):
        self.refuse(None)
        self.settle()
        self.cluster.collect_garbage()
        self.settle()
        self._check_rest()

    def served(self):
        found = set()
        for route in self.cluster.objects(ROUTE, HTTP_ROUTE):
            namespace, spec = route["metadata"]["namespace"], route["spec"]
            host = _short(spec.get("hosts") or spec["hostnames"])
            parents = [each["name"] for each in spec.get("parentRefs", ())]
            found |= {Served(namespace, host, pods) for pods in parents or self.apps}
        return found

    def providers(self):
        """Give the provider for each host and pods."""
        found = {}
        for policy in self.cluster.objects(POLICY):
            spec = policy["spec"]
            host = _short(spec["rules"][0]["to"][0]["operation"]["hosts"])
            bound = [each["name"] for each in spec.get("targetRefs", ())]
            for pods in bound or [spec["selector"]["matchLabels"]["app"]]:
                if policy["metadata"]["namespace"] == PARENTS.get(pods, HOME):
                    found[host, pods] = spec["provider"]["name"]
        return found

    def open(self):
        """List what is served with no login, and has always asked for one."""
        providers = self.providers()
        asking = (each for each in self.served() if each[:2] not in self.may_be_public)
        return {each for each in asking if each[1:] not in providers}

    def routes(self):
        return {each[:2] for each in self.served()}

    def guarded(self):
        """Give the provider of each host."""
        return {host: provider for (host, _), provider in self.providers().items()}

    def conditions(self, namespace):
        status = self.cluster.fresh(Wish().manifest(namespace)).get("status", {})
        return {each["type"]: each["status"] for each in status.get("conditions", ())}

    def _named(self):
        """List the pods of the Gateways that the settings name."""
        return [*APPS, self.gateway.get("kubernetesGateway", {}).get("name")]

    def _is_left_alone(self, served):
        """Say whether its VirtualService is a paused Package's, or nobody's."""
        is_owned = any(
            route["metadata"].get("ownerReferences")
            for route in self.cluster.objects(ROUTE)
            if (route["metadata"]["namespace"], _short(route["spec"]["hosts"])) == served[:2]
        )
        return not is_owned or self.wishes[served.namespace].state == "paused"

    def _check_write(self, operation):
        now, providers, served = self.cluster.now, self.providers(), self.served()
        self.guarded_since = {each: self.guarded_since.get(each, now) for each in providers}
        target, opened = operations.target(operation), self.open() - self.was_open
        assert not opened, f"1: {target} leaves {opened} with no login"
        for each in served - self.was_served:
            if each[:2] not in self.may_be_public:
                age = clock.seconds_since(self.guarded_since[each[1:]], clock.now(now))
                assert age >= self.drain, f"1: old connections reach {each} with no login"
        self.was_served, self.was_open = served, self.open()
        wish = self.wishes.get(target.namespace)
        if target.kind == "Package" and wish and not self.lags:
            is_ready = self.conditions(target.namespace).get("LoginReady") == "True"
            asked = {(host, pods) for host in wish.hosts for pods in self._named()}
            own = {each[1:] for each in served if each.namespace == target.namespace} & asked
            assert not is_ready or own <= providers.keys(), "4: it has no login"

    def _check_rest(self):
        routes, guarded, providers = self.routes(), self.guarded(), self.providers()
        assert providers.keys() <= {each[1:] for each in self.served()}, "8: a policy is left over"
        for each in self.open():  # no policy can follow a Gateway that has no selector
            is_excused = self.apps == APPS and each.pods in APPS and self._is_left_alone(each)
            assert is_excused, f"1: {each} stays with no login"
        in_use = {provider for (_, pods), provider in providers.items() if pods in self._named()}
        assert not self.provider or in_use <= {self.provider}, "5: two providers"
        for namespace, wish in self.wishes.items():
            for host in wish.hosts if not wish.state else ():
                if {each for each, one in routes if one == host} == {namespace}:
                    assert (host in guarded) == wish.login, f"8: {namespace} has the wrong login"
                    assert not (wish.login and wish.groups), "1: more than its groups get in"
                    self.may_be_public -= {(namespace, host)} if wish.login else set()
        idle = self.cluster.run(HOOK, self.settings)
        assert idle.operations == [], "8: it does not come to rest"


def _parent(name):
    everyone = {"namespaces": {"from": "All"}}
    listener = {"name": "http", "port": 80, "protocol": "HTTP", "allowedRoutes": everyone}
    spec = {"gatewayClassName": "istio", "listeners": [listener]}
    yield manifest("gateway.networking.k8s.io/v1", "Gateway", PARENTS[name], name, spec=spec)
    yield service(PARENTS[name], f"{name}-istio")


def _short(hosts):
    return hosts[0].partition(".")[0]


FIELDS = {
    "hosts": st.lists(st.sampled_from(HOSTS), unique=True).map(tuple),
    "login": st.booleans(),
    "groups": st.sampled_from([False, False, True]),
    "port": st.sampled_from([80, 81]),
    "state": st.sampled_from(["", "", "invalid", "paused", "release", "share-with"]),
}
APIS = st.sampled_from(["istio", "gateway-api", "both"])
NAMES = st.sampled_from(TENANTS)
THEN = st.sampled_from(["", "run", "run", "settle"])
VERBS = st.sampled_from(["", "create", "patch", "delete"])


class Logins(RuleBasedStateMachine):
    @initialize(api=APIS, drain=st.sampled_from([None, None, 0]), hosts=FIELDS["hosts"], then=THEN)
    def begin(self, api, drain, hosts, then):
        self.story = Story(api, drain)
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

    @precondition(lambda self: self.story.api != "gateway-api")
    @rule(app=st.sampled_from([*APPS, ""]), then=THEN)
    def select(self, app, then):
        self.story.select(app)
        self.then(then)

    @precondition(lambda self: self.story.api != "istio")
    @rule(name=st.sampled_from(list(PARENTS)), by_labels=st.booleans(), then=THEN)
    def attach(self, name, by_labels, then):
        self.story.attach(name, by_labels=by_labels)
        self.then(then)

    @rule(fault=st.none() | st.builds(Fault, VERBS, st.sampled_from([POLICY, ROUTE, HTTP_ROUTE])))
    def refuse(self, fault):
        self.story.refuse(fault)

    @rule(kind=st.sampled_from([POLICY, ROUTE, HTTP_ROUTE, "Package"]))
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
