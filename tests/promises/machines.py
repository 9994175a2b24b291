"""The state machines by which Hypothesis writes stories."""

import sys

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from meshhooks import sidecars, testing
from tests.builders import NOW
from tests.promises import upgrades
from tests.promises.asks import BACKENDS, Detour, Spec
from tests.promises.story import NAMESPACES, PLACES, Fault, Story
from tests.promises.tenants import HOSTS, RIVALS, TYPOS, Tenants, Wish
from tests.unit import world
from tests.unit.policies import KINDS

SELECTORS = [{}, {"app": "web"}, {"app": "db"}, {"app": "web", "tier": "front"}, {"tier": "front"}]
REMOTES = [
    {"direction": "Ingress", "remoteNamespace": "till"},
    {"direction": "Ingress", "remoteNamespace": "till", "remoteServiceAccount": "clerk"},
    {"direction": "Ingress", "remoteNamespace": "bank"},
    {"direction": "Egress", "remoteCidr": "203.0.113.0/24"},
    {"direction": "Ingress", "remoteNamespace": "*", "remoteSelector": {"app": "buyer"}},
    {"direction": "Ingress", "remoteNamespace": "*", "remoteSelector": {"app": "guest"}},
]
NAMES = st.sampled_from(list(PLACES))
FIELDS = {
    "selector": st.sampled_from(SELECTORS),
    "ports": st.sampled_from([[1], [2], [1, 2]]),
    "description": st.sampled_from(["", "old", "new"]),
}
RULES = st.builds(dict.__or__, st.sampled_from(REMOTES), st.fixed_dictionaries(FIELDS))
SPECS = st.builds(
    Spec,
    allow=st.lists(RULES, max_size=3).map(tuple),
    backend=st.sampled_from(["", *BACKENDS]),
    monitored=st.booleans(),
    typo=st.just(""),
)
DETOURS = st.builds(
    Detour,
    used=st.sampled_from(["own", "shared", ""]),
    service=st.sampled_from(["", "web"]),
    has_own=st.sampled_from([True, True, False]),
)
WATCHED = [*KINDS, "VirtualService", "Package"]
VERBS = st.sampled_from(["", "create", "patch", "delete"])
FAULTS = st.builds(
    Fault,
    VERBS,
    st.sampled_from(["", *WATCHED]),
    st.sampled_from(["", "", "till", "web", "db", "deny", "service", "-a-", "-b-"]),
)
# What the hook does after a change. Most stories would otherwise be of changes alone.
THEN = st.sampled_from(["", "run", "run", "settle"])


class Packages(RuleBasedStateMachine):
    """Promises 1, 2, 4 and 8."""

    @initialize(
        on=st.booleans(),
        specs=st.dictionaries(NAMES, SPECS, min_size=1),
        rests=st.booleans(),
        detour=st.none() | DETOURS,
    )
    def begin(self, on, specs, rests, detour):
        self.story = Story(on=on)
        if detour:
            self.story.reroute("shop", detour)
        for name, spec in specs.items():
            self.story.write(name, spec)
        if rests:
            self.story.rest()

    def then(self, step):
        if step:
            getattr(self.story, step)()

    def revise(self, name, then, **fields):
        spec = self.story.tenants[name].spec or Spec()
        self.story.write(name, spec._replace(**fields))
        self.then(then)

    @rule(name=NAMES, spec=SPECS, then=THEN)
    def write(self, name, spec, then):
        self.revise(name, then, **spec._asdict())

    @rule(name=NAMES, field=st.sampled_from(list(FIELDS)), data=st.data(), then=THEN)
    def edit_a_rule(self, name, field, data, then):
        first, *others = (self.story.tenants[name].spec or Spec()).allow or [data.draw(RULES)]
        self.revise(name, then, allow=(*others, first | {field: data.draw(FIELDS[field])}))

    @rule(then=THEN)
    def move_a_rule_to_the_neighbour(self, then):
        giver, taker = (self.story.tenants[name].spec or Spec() for name in "ab")
        self.revise("b", "", allow=(*taker.allow[-2:], *giver.allow[:1]))
        self.revise("a", then, allow=giver.allow[1:])

    @rule(name=NAMES, backend=st.sampled_from(["", *BACKENDS]), then=THEN)
    def change_the_backend(self, name, backend, then):
        self.revise(name, then, backend=backend)

    @rule(name=NAMES, section=st.sampled_from(["", "allow", "expose", "monitor"]), then=THEN)
    def make_a_typo(self, name, section, then):
        self.revise(name, then, typo=section)

    @rule(name=NAMES, mark=st.sampled_from(["paused", "release"]), then=THEN)
    def mark(self, name, mark, then):
        self.story.mark(name, mark)
        self.then(then)

    @rule(then=THEN)
    def take_the_marks_back(self, then):
        for name, tenant in self.story.tenants.items():
            for mark in sorted(tenant.marks):
                self.story.mark(name, mark)
        self.then(then)

    @rule(name=NAMES, runs=st.integers(0, 2), then=THEN)
    def restore_twice(self, name, runs, then):
        self.story.restore_twice(name, runs)
        self.then(then)

    @rule(name=NAMES, how=st.sampled_from(["delete", "orphan", "restore"]), then=THEN)
    def remove(self, name, how, then):
        if how == "restore":
            self.story.restore(name)
        else:
            self.story.delete(name, orphan=how == "orphan")
        self.then(then)

    @rule(then=THEN)
    def switch(self, then):
        self.story.switch()
        self.then(then)

    @rule(name=NAMES, token=st.sampled_from(["", "", *NAMESPACES]), then=THEN)
    def write_by_hand(self, name, token, then):
        if token:
            self.story.demand_token(token)
        else:
            self.story.edit_deny(name)
        self.then(then)

    @rule(
        namespace=st.sampled_from(NAMESPACES),
        text=st.sampled_from(["", "", "deny", "web", "-a-"]),
        then=THEN,
    )
    def mark_as_dry_run(self, namespace, text, then):
        self.story.mark_as_dry_run(namespace, text)
        self.story.catch_up()  # a write reads again what it relies on, and not every policy
        self.then(then)

    @rule(namespace=st.sampled_from(NAMESPACES), detour=DETOURS, rests=st.booleans(), then=THEN)
    def reroute(self, namespace, detour, rests, then):
        self.then("rest" if rests else "")
        self.story.reroute(namespace, detour)
        self.then(then)

    @rule(
        detour=DETOURS,
        text=st.sampled_from(["targetRefs", "-pods"]),
        added=RULES,
        leaves=st.booleans(),
    )
    def reroute_under_a_refusal(self, detour, text, added, leaves):
        if leaves:
            self.story.reroute("shop", detour)
            detour = Detour()
        allow = (self.story.tenants["a"].spec or Spec()).allow
        self.revise("a", "rest", allow=(*allow[-2:], added))
        before, was_ready = self.story.detours["shop"], self.story.is_ready("shop")
        self.story.refuse(Fault(text=text))
        self.story.reroute("shop", detour)
        self.story.settle()
        self.story.reroute("shop", before, is_undo=was_ready)

    @rule(fault=FAULTS)
    def refuse(self, fault):
        self.story.refuse(fault)

    @rule(name=NAMES, verb=VERBS, added=RULES, edits_deny=st.booleans())
    def add_a_rule_under_a_refusal(self, name, verb, added, edits_deny):
        self.story.rest()
        self.story.refuse(Fault(verb))
        if edits_deny:
            self.story.edit_deny(name)
        allow = (self.story.tenants[name].spec or Spec()).allow
        self.revise(name, "settle", allow=(*allow[-2:], added))

    @rule(name=NAMES, verb=VERBS, text=FIELDS["description"])
    def describe_under_a_refusal(self, name, verb, text):
        self.story.settle()
        self.story.refuse(Fault(verb))
        allow = (self.story.tenants[name].spec or Spec()).allow
        self.revise(name, "settle", allow=tuple(each | {"description": text} for each in allow))

    @rule(kind=st.sampled_from(WATCHED))
    def lag(self, kind):
        self.story.lag(kind)

    @rule(step=st.sampled_from(["catch_up", "restart", "collect_garbage", "settle", "rest"]))
    def go_on(self, step):
        self.then(step)

    @rule(kill_after=st.none() | st.integers(0, 5), lose=st.none() | FAULTS)
    def run(self, kill_after, lose):
        self.story.run(kill_after=kill_after, lose=lose)

    def teardown(self):
        if hasattr(self, "story") and not sys.exception():
            self.story.rest()


TENANTS = st.sampled_from(RIVALS)
CHOICES = {
    "hosts": st.sampled_from([("x",), ("x",), ("y",), ("x", "y"), ()]),
    "shares": st.booleans(),
    "udp": st.booleans(),
    "login": st.booleans(),
    "state": st.sampled_from(["", "", "invalid", "paused"]),
    "finalizer": st.booleans(),
}
WISHES = st.builds(
    Wish, **CHOICES | {"port": st.just(80), "state": st.just(""), "login": st.just(False)}
)
ROUTE_FAULTS = st.builds(
    Fault,
    VERBS,
    st.sampled_from(["", "VirtualService", "Package"]),
    st.sampled_from(["", *RIVALS]),
)


class Hosts(RuleBasedStateMachine):
    """Promises 3 and 5, and 8 for routes."""

    @initialize(
        wishes=st.dictionaries(TENANTS, WISHES, min_size=1), bystanders=st.sampled_from([1, 1, 4])
    )
    def begin(self, wishes, bystanders):
        # Each starts with nothing, so that the older is not always the holder.
        self.story = Tenants(dict.fromkeys(RIVALS, Wish()), bystanders)
        for namespace, wish in wishes.items():
            self.story.write(namespace, wish)
            self.story.rest()

    def then(self, step):
        if step:
            getattr(self.story, step)()

    @rule(namespace=TENANTS, field=st.sampled_from(list(CHOICES)), data=st.data(), then=THEN)
    def edit(self, namespace, field, data, then):
        wish = self.story.wishes.get(namespace, Wish())
        self.story.write(namespace, wish._replace(**{field: data.draw(CHOICES[field])}))
        self.then(then)

    @rule(namespace=TENANTS, hosts=CHOICES["hosts"], then=THEN)
    def ask(self, namespace, hosts, then):
        wish = self.story.wishes.get(namespace, Wish())
        self.story.write(namespace, wish._replace(hosts=hosts))
        self.then(then)

    @rule(port=st.sampled_from([80, 81]), then=THEN)
    def edit_a_bystander(self, port, then):
        namespace = self.story.bystanders[0]
        self.story.write(namespace, self.story.wishes[namespace]._replace(port=port))
        self.then(then)

    @rule(namespace=TENANTS, then=THEN)
    def delete(self, namespace, then):
        self.story.delete(namespace)
        self.then(then)

    @precondition(lambda self: not self.story.paused)
    @rule(namespace=TENANTS, twice=st.booleans())
    def restore(self, namespace, twice):
        """The proof of its hosts is gone, so the story stands still until it has that back."""
        self.story.rest()
        self.story.restore(namespace, twice=twice)
        self.story.settle()

    @rule(
        namespace=TENANTS,
        host=st.sampled_from(HOSTS),
        how=st.sampled_from(["by hand", "on offer", "marked"]),
        then=THEN,
    )
    def forge(self, namespace, host, how, then):
        self.story.forge(namespace, host, how)
        self.then(then)

    @rule(namespace=TENANTS, then=THEN)
    def pause(self, namespace, then):
        self.story.pause(namespace)
        self.then(then)

    @rule(scope=st.sampled_from(["*.uds.dev", "*.usd.dev", "shop/*", "farm/*"]), then=THEN)
    def edit_the_gateway(self, scope, then):
        self.story.admit(scope)
        self.then(then)

    @rule(setting=st.sampled_from(["", *TYPOS]), confirmed=st.booleans(), then=THEN)
    def edit_the_settings(self, setting, confirmed, then):
        self.story.mistype(setting, confirmed=confirmed)
        self.then(then)

    @precondition(lambda self: not self.story.paused)
    @rule(kill_after=st.none() | st.integers(0, 3))
    def upgrade(self, kill_after):
        """0.1.0 kept no proof of a host, so the story stands still until this version has run."""
        self.story.rest()
        self.story.upgrade()
        self.story.run(kill_after=kill_after)
        self.story.settle()

    @rule(fault=st.none() | ROUTE_FAULTS)
    def refuse(self, fault):
        self.story.refuse(fault)

    @rule(kind=st.sampled_from(["VirtualService", "Package", "Gateway"]))
    def lag(self, kind):
        self.story.lag(kind)

    @rule(step=st.sampled_from(["restart", "collect_garbage", "settle", "rest"]))
    def go_on(self, step):
        self.then(step)

    @rule(kill_after=st.none() | st.integers(0, 3))
    def run(self, kill_after):
        self.story.run(kill_after=kill_after)

    def teardown(self):
        if hasattr(self, "story") and not sys.exception():
            self.story.rest()


WORK = {"running": world.RUNNING, "waiting": world.WAITING, "done": world.ended()}
WORK |= {"failed": world.ended(1)}


class Jobs(RuleBasedStateMachine):
    """Promise 7. A pod has two containers of work, and may be replaced under its name."""

    @initialize(policy=st.sampled_from(["Never", "OnFailure"]))
    def begin(self, policy):
        self.cluster, self.policy = testing.Cluster(now=NOW), policy
        self.cluster.after_stop = self.check
        self.replace()

    def has_ended(self, state):
        return state == "done" or (state == "failed" and self.policy == "Never")

    def check(self, _):
        assert all(map(self.has_ended, self.states)), f"7: the work is {self.states}"
        self.asked = True

    def pod(self):
        work = [world.container(f"work-{n}", WORK[each]) for n, each in enumerate(self.states)]
        made = world.pod(*work, world.container("istio-proxy"), restartPolicy=self.policy)
        del made["metadata"]["uid"]
        return made

    @rule()
    def replace(self):
        self.states, self.asked = ["waiting", "waiting"], False
        self.cluster.delete(self.pod())
        self.cluster.apply(self.pod())

    @rule(states=st.lists(st.sampled_from(list(WORK)), min_size=2, max_size=2))
    def work(self, states):
        pairs = zip(self.states, states, strict=True)
        self.states = [old if self.has_ended(old) else new for old, new in pairs]
        self.cluster.apply(self.cluster.fresh(self.pod()) | {"status": self.pod()["status"]})

    @rule(lags=st.booleans(), refused=st.booleans())
    def trouble(self, lags, refused):
        self.cluster.refuses = lambda _: "no" if refused else ""
        if lags:
            self.cluster.lag("Pod")
        else:
            self.cluster.catch_up()

    @rule(kill_after=st.none() | st.integers(0, 1), seconds=st.sampled_from([1, 600]))
    def run(self, kill_after, seconds):
        self.cluster.run(sidecars.HOOK, kill_after=kill_after)
        self.cluster.advance(seconds)

    def teardown(self):
        if hasattr(self, "cluster") and not sys.exception():
            self.trouble(lags=False, refused=False)
            self.cluster.settle(sidecars.HOOK)
            assert self.asked == all(map(self.has_ended, self.states)), "8: its proxy stays"


APPS = st.sampled_from("aaabcd")  # the first wave has most to prove
AND_THEN = st.sampled_from(["", "run", "run", "finish", "soak"])


class Waves(RuleBasedStateMachine):
    """Promises 6 and 8. Every story begins some steps into the first wave's roll."""

    @initialize(
        names=st.sampled_from(["ad", "acd", "abcd"]),
        at_once=st.sampled_from([1, 9]),
        steps=st.sampled_from([3, 1, 0, 3]),
        crashes=st.booleans(),
        first=st.sampled_from(["green", "ambient"]),
    )
    def begin(self, names, at_once, steps, crashes, first):
        self.story = upgrades.Upgrade(names, at_once)
        self.story.move_tag(first)
        self.story.run()
        for _ in range(steps):
            self.progress("run")
        if crashes:
            self.crash("a", "run")

    def then(self, step):
        if step:
            getattr(self.story, step)()

    @rule(revision=st.sampled_from(upgrades.TARGETS), then=AND_THEN)
    def move_tag(self, revision, then):
        self.story.move_tag(revision)
        self.then(then)

    @rule(name=APPS, act=st.sampled_from(["delete", "create"]), then=AND_THEN)
    def replace(self, name, act, then):
        getattr(self.story, act)(name)
        self.then(then)

    @rule(name=APPS, then=st.sampled_from(["finish", "run", ""]))
    def deploy(self, name, then):
        self.story.deploy(name)
        self.then(then)

    @rule(name=APPS, replicas=st.sampled_from([0, 0, 1, 2, 3]), then=AND_THEN)
    def scale(self, name, replicas, then):
        self.story.scale(name, replicas)
        self.then(then)

    @rule(name=APPS, then=AND_THEN)
    def crash(self, name, then):
        self.story.crash(name)
        self.then(then)

    @rule(namespace=st.sampled_from(["dev", "stage"]), lifts=st.booleans(), then=AND_THEN)
    def decide(self, namespace, lifts, then):
        (self.story.lift if lifts else self.story.retreat)(namespace)
        self.then(then)

    @rule(seconds=st.sampled_from([90, 7200]), then=AND_THEN)
    def set_clock_back(self, seconds, then):
        self.story.set_clock_back(seconds)
        self.then(then)

    @rule(revision=st.sampled_from(upgrades.TARGETS), then=st.sampled_from(["run", "soak"]))
    def move_tag_unseen(self, revision, then):
        self.story.lag("MutatingWebhookConfiguration")
        self.move_tag(revision, then)

    @rule(runs=st.booleans(), is_seen=st.booleans(), then=AND_THEN)
    def switch_the_agent(self, runs, is_seen, then):
        if not is_seen:
            self.story.lag("DaemonSet")
        (self.story.start_the_agent if runs else self.story.stop_the_agent)()
        self.then(then)

    @rule(namespace=st.sampled_from(list(upgrades.WAVES)), then=AND_THEN)
    def guard(self, namespace, then):
        self.story.guard(namespace)
        self.then(then)

    @rule(kind=st.sampled_from(["Namespace", "Deployment", "Pod"]), refuses=st.booleans())
    def trouble(self, kind, refuses):
        if refuses:
            self.story.refuse_the_record()
        else:
            self.story.lag(kind)

    @rule()
    def mend(self):
        self.story.refuse(None)
        self.story.catch_up()

    @rule(then=AND_THEN)
    def progress(self, then):
        self.story.progress()
        self.then(then)

    @rule(seconds=st.sampled_from([1, 200, 1000]), kill_after=st.none() | st.integers(0, 3))
    def run(self, seconds, kill_after):
        self.story.run(seconds, kill_after)

    @rule()
    def go_on(self):
        self.story.finish()
        self.story.soak()

    def teardown(self):
        if hasattr(self, "story") and not sys.exception():
            self.story.rest()
