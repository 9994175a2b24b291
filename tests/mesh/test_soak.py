"""The soak on the mesh: policies, both kinds of gateway and an upgrade, under steady requests.

One tenant's namespace gets the churn and the admission faults. The others must not notice.
"""

import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from functools import partial

from tests.builders import entry, manifest, package
from tests.e2e import admission
from tests.e2e.kube import eventually, kubectl
from tests.e2e.routes import expose, reaches
from tests.e2e.soak import SETTINGS, Soak, retried
from tests.e2e.soak_checks import Witness
from tests.e2e.workloads import become_available, container
from tests.mesh.gateway_api import on
from tests.mesh.pods import IMAGE, INJECTED
from tests.mesh.revisions import is_on, start_app
from tests.mesh.traffic import steady

OWNED = "virtualservices", "serviceentries", "httproutes", "networkpolicies"
# The policies come before the routes, and each stage takes a run.
HEALTHY_WITHIN_SECONDS = 45


class MeshSoak(Soak):
    def __init__(self, *arguments, webhooks, revisions, apps, shop, bystander):
        super().__init__(*arguments)
        self.webhooks, self.revisions, self.apps = webhooks, revisions, apps
        self.shop, self.bystander = shop, bystander
        self.revision, self.in_force = "blue", ExitStack()

    def faults(self):
        return [
            *super().faults(),
            (self.freeze, self.lift),
            (self.slow_down, self.lift),
            (self.throttle, self.lift),
            (self.mistype, self.mend),
            (self.restore_from_backup,),
            (self.upgrade,),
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

    def upgrade(self):
        """The rolls go on during the faults that follow."""
        if self.is_upgraded():
            self.revision = "green" if self.revision == "blue" else "blue"
            retried(self.revisions.point_tag_at, self.revision)
            self.counts["tag_moves"] += 1

    def is_upgraded(self):
        return all(is_on(self.kube, app, self.revision) for app in self.apps)


def caller(kube, namespace, url):
    """Start a pod that calls for ever and logs each status, with or without an API server."""
    status = "%{http_code}%{onerror},lookup=%{time_namelookup},connect=%{time_connect}"
    call = f"curl -s -o /dev/null -m 15 -w '{status}' {url} && echo || echo ,exit=$?,at=$(date +%T)"
    loop = container("app", "sh", "-c", f"while true; do {call}; sleep 0.3; done", image=IMAGE)
    spec = {"terminationGracePeriodSeconds": 0, "containers": [loop]}
    kube.create(manifest("v1", "Pod", namespace, "caller", spec=spec))
    return lambda: kubectl("-n", namespace, "logs", "caller", "-c", "app").stdout.split()


def test_soak(kube, new_namespace, start, webhooks, revisions, tenant, successor, tmp_path):
    revisions.point_tag_at("blue")
    # An old pod serves on until the others know of its end, even across an API server's restart.
    apps = [start_app(kube, new_namespace, wave, lingers=25) for wave in ("1", "2")]
    become_available(kube, *apps)
    home, till, troubled = (
        apps[1]["metadata"]["namespace"],
        new_namespace(labels=INJECTED),
        new_namespace(),
    )
    rule = {"direction": "Ingress", "selector": {"app": "web"}, "remoteNamespace": till}
    network = {"allow": [{**rule, "port": 8080}], "serviceMesh": {"mode": "sidecar"}}
    shop = package(entry("steady", selector=None), namespace=home, network=network)
    bystander = package(namespace=new_namespace())

    settings = SETTINGS | on("both", policies={"enabled": True})
    settings["proxies"] = {"maxRollouts": 1}
    hooks = start(
        "stop_sidecars", "expose_packages", "refresh_proxies", settings=settings, as_in_a_pod=True
    )
    for each in (shop, bystander):
        reaches(kube, kube.create(each))
    url = "https://steady.uds.dev"
    eventually(lambda: tenant.request(url).status == successor.request(url).status == 200)
    allowed = caller(kube, till, f"http://web.{home}")
    denied = caller(kube, new_namespace(labels=INJECTED), f"http://web.{home}")
    eventually(lambda: allowed()[-3:] == ["200"] * 3 and denied(), 120)
    warm_up = len(allowed())

    scene = {"webhooks": webhooks, "revisions": revisions, "apps": apps}
    soak = MeshSoak(kube, troubled, hooks, tmp_path, **scene, shop=shop, bystander=bystander)
    witness = Witness(soak)
    gateways = (partial(each.request, url, timeout=15) for each in (tenant, successor))
    with steady(*gateways, pause=0.2) as outside, soak.in_force:
        soak.upgrade()
        soak.run()
        eventually(soak.is_upgraded, 300)
        eventually(lambda: len(kube.all("Pod", home)) == 1, 120)
        eventually(lambda: '"done"' in str(kube.fresh(apps[1])["metadata"]["annotations"]))
    reaches(kube, shop)

    inside, refused = Counter(allowed()[warm_up:]), Counter(denied())
    print(f"\nthrough the gateways: {outside}, allowed: {inside}, denied: {refused}")
    witness.check()
    assert set(outside) == {200}
    assert set(inside) == {"200"}
    assert refused.total() > 10
    assert "200" not in refused
