"""What people and faults do to an upgrade on a simulated cluster, with promise 6 checked.

The story plays the Deployment controller, and keeps its own account of what has run where. A move
to ambient is one more target: the namespaces are labelled for it, in place of the tag.
"""

from itertools import count

from meshhooks import testing
from meshhooks.protocol import operations
from meshhooks.proxies import HOOK
from tests.builders import NOW, injector_config, injector_webhooks, stored
from tests.promises.story import Fault, Troubled
from tests.unit import moves, world
from tests.unit.harness import edit

VERSIONS = {"blue": "1.29.4", "green": "1.30.3", "red": "1.31.0"}
TARGETS = (*VERSIONS, "ambient")
WAVES = {"dev": 1, "stage": 2, "prod": 3}
HOMES = {"a": "dev", "b": "dev", "c": "stage", "d": "prod"}
SOAK = 300  # the default
RECORD, SOAKS = "meshhooks.dev/proxy-refresh", "meshhooks.dev/proxy-soaks"


class Pod:
    def __init__(self, name, revision, is_ours):
        self.name, self.revision, self.restarts = name, revision, 0
        self.is_ours = is_ours  # the hook's roll made it, for the target that still stands
        self.is_lost = False  # it has no sidecar, and no agent was there to enrol it


class App:
    """A Deployment. Its rollout is `mixed`, then lacks its `last` pod, and then is over."""

    def __init__(self, name):
        self.name, self.namespace, self.wave = name, HOMES[name], WAVES[HOMES[name]]
        self.manifest = world.workload(self.namespace, name)
        del self.manifest["metadata"]["uid"]
        self.exists, self.replicas, self.pods, self.phase = False, 2, [], ""
        self.template, self.templates = None, 0
        self.since = {}  # by revision, when it began to run that
        self.rolled_to = ""  # by the hook, with no other change of its template since
        self.may_need_repair = False
        self.missed = False  # the tag moved under a roll, so its one attempt may be spent

    @property
    def status(self):
        count, updated, available = self.replicas, self.replicas, self.replicas
        if self.phase == "mixed":
            count, updated = self.replicas + 1, 1
        elif self.phase == "last":
            available -= 1
        return {"replicas": count, "updatedReplicas": updated, "availableReplicas": available}


class Upgrade(Troubled):
    def __init__(self, names=tuple(HOMES), max_rollouts=1):
        self.cluster = testing.Cluster(now=NOW)
        self.cluster.after_write = self._check_write
        own = {"enabled": True, "minStaleSeconds": 0, "maxRollouts": max_rollouts}
        own["rollIntoAmbient"] = True
        self.settings = {"proxies": own}
        self.apps = {name: App(name) for name in HOMES}
        self.retreated, self.serials, self.elapsed = set(), count(), 0
        self.proved = {(wave, "blue") for wave in WAVES.values()}
        self.halted, self.has_crashed = set(), False
        for revision, version in VERSIONS.items():
            self.cluster.apply(injector_webhooks(revision))
            self.cluster.apply(injector_config(revision, version))
            self.cluster.apply(world.istiod(revision))
        for name, wave in WAVES.items():
            labels = {"meshhooks.dev/refresh-proxies": "true", "meshhooks.dev/wave": str(wave)}
            self.cluster.apply(world.namespace(name, {"istio.io/rev": "stable", **labels}))
        self.tag, self.guarded = "", set()  # the namespaces with a policy that a move would open
        self.cluster.apply(moves.agent("ztunnel"))
        self.start_the_agent()
        self.move_tag("blue")
        for name in names:
            self.create(name)
        self.progress()

    # What people do.

    def move_tag(self, revision):
        if revision != self.tag:
            self.tag, self.halted = revision, set()
            if revision != "ambient":
                self.cluster.apply(injector_webhooks(revision, tag="stable"))
            for namespace in WAVES:
                self._label(namespace)
            self._start_anew(self.apps.values())

    def retreat(self, namespace):
        """A team names the old revision in place of the tag, or takes that back."""
        self.retreated ^= {namespace}
        self._label(namespace)
        self._start_anew(self._in(namespace))

    def guard(self, namespace):
        """A policy appears that ztunnel would drop, or goes again."""
        self.guarded ^= {namespace}
        policy = moves.policy("DENY", moves.ADMIN, home=namespace)
        (self.cluster.apply if namespace in self.guarded else self.cluster.delete)(policy)

    def lift(self, namespace):
        self._edit(world.namespace(namespace), {"metadata": {"annotations": {SOAKS: None}}})
        self.halted.discard(WAVES[namespace])
        for app in self._in(namespace):
            for pod in app.pods:
                pod.is_ours = False

    def create(self, name):
        app = self.apps[name]
        if not app.exists:
            self.cluster.apply(app.manifest)
            app.exists, app.replicas, app.template = True, 2, app.manifest["spec"]["template"]
            app.rolled_to, app.phase = "", "last"
            self._publish(app, [self._pod(app), self._pod(app)])

    def delete(self, name):
        app = self.apps[name]
        if app.exists:
            self._publish(app, [])
            self.cluster.delete(app.manifest)
            app.exists, app.phase = False, ""

    def scale(self, name, replicas):
        app = self.apps[name]
        if app.exists and replicas != app.replicas:
            self._edit(app.manifest, {"spec": {"replicas": replicas}})
            more = [self._pod(app) for _ in range(replicas - len(app.pods))]
            app.phase = (app.phase or ("last" if more else "")) if replicas else ""
            app.replicas = replicas
            self._publish(app, [*app.pods, *more][:replicas])

    def deploy(self, name):
        app = self.apps[name]
        if app.exists:
            version = {"metadata": {"labels": {"version": str(next(self.serials))}}}
            self._edit(app.manifest, {"spec": {"template": version}})
            app.rolled_to = ""

    # What the cluster does.

    def progress(self):
        """Take each rollout one step on."""
        for app in self._existing():
            template = self.cluster.fresh(app.manifest)["spec"]["template"]
            pods = app.pods
            if template != app.template:
                app.template, app.templates = template, app.templates + 1
                if app.replicas:
                    app.phase, pods = "mixed", [*pods[: app.replicas], self._pod(app)]
            elif app.phase == "mixed":
                kept = pods[app.replicas :]
                new = [self._pod(app) for _ in range(app.replicas - len(kept))]
                app.phase, pods = "last", [*kept, *new]
            else:
                app.phase = ""
            self._publish(app, pods)

    def crash(self, name):
        app = self.apps[name]
        if app.pods and app.pods[-1].revision != "ambient":
            app.pods[-1].restarts += 6
            self.has_crashed = True
            self._publish(app, app.pods)

    def stop_the_agent(self):
        self.has_an_agent = False
        self.cluster.apply(moves.agent("istio-cni-node", ready=0))

    def start_the_agent(self):
        self.has_an_agent = True
        self.cluster.apply(moves.agent("istio-cni-node"))

    def refuse_the_record(self):
        self.refuse(Fault(kind="Namespace"))

    def set_clock_back(self, seconds):
        self.cluster.advance(-seconds)

    # What the hook does.

    def run(self, seconds=1, kill_after=None):
        sees_all = not (self.lags or self.refusal) and kill_after is None
        if sees_all:
            self._note_what_is_seen()
        run = self._run(HOOK, kill_after, seconds)
        assert self.has_crashed or "SoakFailed" not in run.reasons, "6: it halted with no cause"
        if sees_all:
            assert not self.halted or "SoakFailed" in run.reasons, "6: a halt is not told"
            for app in self._existing():
                app.may_need_repair &= bool(app.phase) or not self._has_acted_on(app)
        self.elapsed += seconds
        self.proved |= {
            (app.wave, revision)
            for app in self.apps.values()
            for revision, since in app.since.items()
            if self.elapsed - since >= SOAK
        }
        return run

    def finish(self):
        """Let the rollouts end, with the hook watching."""
        for _ in range(3):
            self.progress()
            self.run()

    def soak(self):
        self.run(SOAK)
        self.run()
        self.run()

    def rest(self):
        """End the faults and lift each halt. Every workload must then come to the tag."""
        self.refuse(None)
        self.catch_up()
        for namespace in sorted(self.retreated):
            self.retreat(namespace)
        for namespace in sorted(self.guarded):
            self.guard(namespace)
        self.start_the_agent()
        for app in self._existing():
            for pod in app.pods:
                pod.is_lost = False  # the agent enrols what it has missed
        for name in HOMES:
            self.create(name)
            self.scale(name, 2)
        for _ in range(12):
            for _ in range(3):
                self.progress()
            run = self.run(SOAK)
            for case in run.cases:
                reasons = {finding.reason for finding in case.findings}
                if "SoakFailed" in reasons:
                    self.lift(case.subject.name)
                if "RollDidNotHelp" in reasons and (app := self.apps[case.subject.name]).missed:
                    self._edit(app.manifest, {"metadata": {"annotations": {RECORD: None}}})
            if not (self.run().operations or self.run().operations or run.reasons):
                break
        last = self.run()
        assert (last.operations, last.reasons) == ([], []), "8: it does not come to rest"
        assert {pod.revision for app in self._existing() for pod in app.pods} == {self.tag}

    # The promise.

    def _note_what_is_seen(self):
        """A hook answers only for what it could see: a proxy that is gone, or that has crashed."""
        for app in self.apps.values():
            running = {pod.revision for pod in app.pods}
            app.since = {key: since for key, since in app.since.items() if key in running}
            has_failed = any(pod.is_ours and (pod.restarts or pod.is_lost) for pod in app.pods)
            if has_failed and self._follows_the_tag(app) and not self._is_proved(app.wave):
                self.halted.add(app.wave)

    def _check_write(self, operation):
        event = operations.created(operation) or {}
        if event.get("message") == "The rollout to ambient is done." and not self.lags:
            pods = self.apps[event["involvedObject"]["name"]].pods
            assert all(pod.revision == "ambient" and not pod.is_lost for pod in pods), "not done"
        if "spec" not in operation.get("mergePatch", {}):
            return
        app = self.apps[operations.target(operation).name]
        target = self._target(app)
        if target == "ambient":
            assert self.has_an_agent, f"{app.name} was rolled out of the mesh"
            assert app.namespace not in self.guarded, f"the roll of {app.name} opened a path"
        is_repair = app.may_need_repair or bool(app.phase)
        goes_back = is_repair and (target == "blue" or (app.wave, target) in self.proved)
        app.rolled_to, app.may_need_repair = target, True
        if goes_back or not self._follows_the_tag(app):
            return
        said = f"6: {app.namespace} got {target}"
        assert all(wave > app.wave for wave in self.halted), f"{said} through a halt"
        if self.lags & {"Deployment", "Pod"}:  # it may not know of a workload that is new
            return
        for other in self._existing():
            if other.wave < app.wave and self._follows_the_tag(other):
                assert self._is_proved(other.wave), (
                    f"{said}, which {other.namespace} has not soaked"
                )
                is_behind = any(pod.revision != target for pod in other.pods)
                assert not is_behind or self._is_excused(other), f"{said} before {other.name}"

    def _is_excused(self, app):
        """The docs say which workloads a wave does not wait for."""
        return app.missed or bool(app.phase) or not self._has_acted_on(app)

    def _is_proved(self, wave):
        return (wave, self.tag) in self.proved

    def _follows_the_tag(self, app):
        return app.namespace not in self.retreated

    def _target(self, app):
        return self.tag if self._follows_the_tag(app) else "blue"

    def _has_acted_on(self, app):
        return self.cluster.fresh(app.manifest)["spec"]["template"] == app.template

    def _start_anew(self, apps):
        for app in apps:
            app.missed |= app.may_need_repair
            app.rolled_to = ""
            for pod in app.pods:
                pod.is_ours = False

    def _pod(self, app):
        target = self._target(app)
        app.since.setdefault(target, self.elapsed)
        pod = Pod(f"{app.name}-{next(self.serials)}", target, app.rolled_to == target)
        pod.is_lost = target == "ambient" and not self.has_an_agent
        self.has_crashed |= pod.is_lost
        return pod

    def _label(self, namespace):
        named = "blue" if namespace in self.retreated else "stable"
        is_ambient = named == "stable" and self.tag == "ambient"
        labels = {"istio.io/rev": None if is_ambient else named}
        labels["istio.io/dataplane-mode"] = "ambient" if is_ambient else None
        self._edit(world.namespace(namespace), {"metadata": {"labels": labels}})
        for app in self._in(namespace):
            if app.exists:
                self._publish(app, app.pods)

    def _publish(self, app, pods):
        live = self.cluster.fresh(app.manifest)
        for pod in app.pods:
            self.cluster.delete(self._objects(live, pod)[-1])
        app.pods = pods
        for pod in pods:
            for each in self._objects(live, pod):
                self.cluster.apply(each)
        seen = {"observedGeneration": live["metadata"]["generation"]}
        status = app.status | (seen if self._has_acted_on(app) else {})
        revision = {"deployment.kubernetes.io/revision": str(app.templates)}
        self._edit(live, {"metadata": {"annotations": revision}, "status": status})

    def _objects(self, owner, pod):
        if pod.revision == "ambient":  # which lets go of its pods when the label goes
            is_enrolled = self._target(self.apps[owner["metadata"]["name"]]) == "ambient"
            self.has_crashed |= not is_enrolled
            marks = moves.ENROLLED if is_enrolled and not pod.is_lost else {}
            replica_set, made = world.pods_of(owner, None, annotations=marks)
        else:
            image = f"localhost/proxyv2:{VERSIONS[pod.revision]}"
            replica_set, made = world.pods_of(owner, image, pod.revision, labels=moves.HBONE)
        made["metadata"]["name"] = pod.name
        made["status"]["containerStatuses"][0]["restartCount"] = pod.restarts
        return replica_set, stored(made)

    def _edit(self, manifest, patch):
        self.cluster.apply(edit(self.cluster.fresh(manifest), patch))

    def _existing(self):
        return [app for app in self.apps.values() if app.exists]

    def _in(self, namespace):
        return [app for app in self.apps.values() if app.namespace == namespace]
