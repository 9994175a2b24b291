"""The faults that the soak adds on the mesh."""

import time
from contextlib import ExitStack, contextmanager

from tests.builders import entry
from tests.e2e import admission
from tests.e2e.kube import eventually, kubectl
from tests.e2e.routes import expose, reaches
from tests.e2e.soak import Soak

OWNED = "virtualservices", "serviceentries", "httproutes", "networkpolicies"
# The policies come before the routes, and each stage takes a run.
HEALTHY_WITHIN_SECONDS = 45


class MeshSoak(Soak):
    def __init__(self, *arguments, webhooks, apps, shop, bystander):
        super().__init__(*arguments)
        self.webhooks, self.apps = webhooks, apps
        self.shop, self.bystander = shop, bystander
        self.in_force = ExitStack()

    def faults(self):
        return [
            *super().faults(),
            (self.freeze, self.lift),
            (self.slow_down, self.lift),
            (self.throttle, self.lift),
            (self.mistype, self.mend),
            (self.restore_from_backup,),
            (self.replace_pods,),
        ]

    def freeze(self):
        operation = self.random.choice(["CREATE", "UPDATE", "DELETE"])
        self.in_force.enter_context(admission.policy(self.kube, self.ns, operation, *OWNED))

    def slow_down(self):
        """The run under way may be past its dry runs. Its time is counted, and not judged."""
        slow = admission.webhook(self.kube, self.webhooks, self.ns, *OWNED, delay=3)
        self.in_force.enter_context(slow)
        with self.timing("longest_run_that_a_new_webhook_caught"):
            before = eventually(self.hooks.runs)["expose_packages"]
            eventually(lambda: self.hooks.runs()["expose_packages"] > before, 300)

    def throttle(self):
        busy = admission.webhook(self.kube, self.webhooks, self.ns, *OWNED, code=429)
        self.in_force.enter_context(busy)

    def lift(self):
        """But first, another namespace must get a new host."""
        self.hooks.wait_until_none_is_left_out()  # the fault before may have killed the runtime
        self.counts["hosts_of_another"] += 1
        wanted = entry(f"bystander{self.counts['hosts_of_another']}")
        with self.timing("longest_wait_of_another"):
            changed = expose(self.kube, self.bystander, wanted)
            reaches(self.kube, changed, timeout=HEALTHY_WITHIN_SECONDS)
        self.in_force.close()

    @contextmanager
    def timing(self, name):
        began = time.monotonic()
        yield
        self.counts[name] = max(self.counts[name], round(time.monotonic() - began))

    def refuse(self):
        refusing = admission.webhook(self.kube, self.webhooks, self.ns, *OWNED, code=403)
        self.in_force.enter_context(refusing)

    def accept(self):
        self.lift()

    def mistype(self):
        network = self.shop["spec"]["network"]
        [exposed], [rule] = network["expose"], network["allow"]
        slipped = self.random.choice(
            [
                {"expose": [{**exposed, "gatway": "admin"}]},
                {"expose": [{**exposed, "advancedHTTP": {"match": [{"url": {"prefix": "/a"}}]}}]},
                {"allow": [{**rule, "remoteNamespace": "*", "labels": {"a typo": "x"}}]},
            ]
        )
        self.kube.patch(self.shop, {"spec": {"network": slipped}})
        reason = "InvalidPolicies" if "allow" in slipped else "InvalidPackage"
        reaches(self.kube, self.shop, reason, 120)

    def mend(self):
        self.kube.patch(self.shop, {"spec": self.shop["spec"]})

    def restore_from_backup(self):
        """The Package gets a new UID, and its objects lose their owner."""
        meta = self.shop["metadata"]
        kubectl("-n", meta["namespace"], "delete", "package", meta["name"], "--cascade=orphan")
        self.kube.create(self.shop)

    def replace_pods(self):
        """The rolls go on during the faults that follow."""
        if self.apps.are_rolled():
            self.apps.roll()
            self.counts["rolls"] += 1
