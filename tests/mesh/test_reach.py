"""The model of connections, and the entries that come from logs, against real traffic."""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from meshhooks.cli import traffic
from meshhooks.cli.live import Cluster
from meshhooks.cli.settings import Loader
from meshhooks.sdk import clock
from meshhooks.traffic.mesh import NETWORK
from meshhooks.traffic.verdicts import ALLOWED, BLOCKED
from meshhooks.traffic.workloads import AMBIENT, PLAIN, SIDECAR
from tests.builders import manifest
from tests.e2e.command import meshhooks
from tests.e2e.kube import eventually, kubectl
from tests.e2e.test_policies import ON, reason
from tests.e2e.workloads import container
from tests.mesh import flows
from tests.mesh.flows import HTTP, TLS, Flow
from tests.mesh.pods import IMAGE, is_ready
from tests.unit.traffic import MODES, policy

pytestmark = pytest.mark.ambient


class Scene:
    """Pods that both answer and call, and two more that show when the firewall has caught up."""

    def __init__(self, kube, pods, aside):
        self.kube, self.pods, self.addresses = kube, pods, {}
        self.canary = Flow(*flows.pods_in(aside, PLAIN, 2), HTTP)
        self.everyone = [*pods, *self.canary[:2]]
        ports = [
            {"name": "http", "port": 80, "targetPort": HTTP},
            {"name": "tls", "port": 443, "targetPort": TLS},
        ]
        for pod in self.everyone:
            kube.create(manifest("v1", "ServiceAccount", *pod[:2]))
            spec = {"selector": pod.labels, "ports": ports}
            service = kube.create(manifest("v1", "Service", *pod[:2], spec=spec))
            self.addresses[pod] = service["spec"]["clusterIP"]
        for pod in self.everyone:
            kube.create(_manifest(pod))

    def wait_for_the_pods(self):
        eventually(lambda: all(is_ready(self.kube.fresh(_manifest(p))) for p in self.everyone), 180)

    def replace_the_pods(self):
        for pod in self.pods:
            self.kube.delete(_manifest(pod))
        eventually(lambda: not any(self.kube.fresh(_manifest(pod)) for pod in self.pods))
        for pod in self.pods:
            self.kube.create(_manifest(pod))

    def wait_for_the_firewall(self):
        """It writes all its rules at once, so the newest policy shows that it has the others."""
        self.wait_for_the_pods()
        eventually(lambda: self.open_among([self.canary]))
        self.kube.create(policy(NETWORK, self.canary.callee.namespace, podSelector={}))
        eventually(lambda: not self.open_among([self.canary]))

    def open_among(self, some):
        callers = {flow.caller for flow in some}
        batches = [[flow for flow in some if flow.caller == caller] for caller in callers]
        with ThreadPoolExecutor(6) as pool:
            return set().union(*pool.map(self._open_from_one_pod, batches))

    def expect(self, allowed, blocked):
        """Proxies learn of endpoints and policies late, so a flow that differs is tried again."""
        left = allowed | blocked

        def agrees():
            nonlocal left
            left = self.open_among(left) ^ (left & allowed)
            assert not left, "\n".join(
                f"{each} is open: {each in blocked}" for each in sorted(left)
            )
            return True

        eventually(agrees, 45)
        # Now that all is ready, no flow can pass for blocked that was only early.
        assert sorted(map(str, self.open_among(blocked))) == []

    def _open_from_one_pod(self, batch):
        urls = {
            f"{'https' if flow.port == TLS else 'http'}://{self.addresses[flow.callee]}/": flow
            for flow in batch
        }
        curl = ["curl", "--silent", "--no-progress-meter", "--insecure", "--max-time", 3]
        curl += ["--parallel", "--parallel-immediate"]
        curl += ["--write-out", "%{stderr}tried %{url} %{response_code}\n", *urls]
        namespace, name, _ = batch[0].caller
        done = kubectl("-n", namespace, "exec", name, "-c", "app", "--", *curl, check=False)
        lines = (line.split() for line in done.stderr.splitlines() if line.startswith("tried "))
        codes = {url: code for _, url, code in lines}
        assert codes.keys() == urls.keys(), done.stderr
        return {urls[url] for url, code in codes.items() if code == "200"}


def _manifest(pod):
    probe = {"tcpSocket": {"port": HTTP}, "periodSeconds": 1, "failureThreshold": 120}
    ports = [{"name": "web", "containerPort": HTTP}]
    app = container("app", "echo-server", pod.name, image=IMAGE, startupProbe=probe, ports=ports)
    spec = {"terminationGracePeriodSeconds": 0, "serviceAccountName": pod.name, "containers": [app]}
    return manifest("v1", "Pod", *pod[:2], labels=pod.labels, spec=spec)


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "settings.json").write_text(json.dumps(flows.SETTINGS))
    return tmp_path / "settings.json"


def _enforce(kube, start, packages):
    hooks = start("expose_packages", settings={"packages": ON})
    eventually(lambda: all(reason(kube, e, "PoliciesReady") == "InPlace" for e in packages), 90)
    hooks.stop()


def test_the_model_agrees_with_real_traffic_on_every_flow_that_it_decides(
    kube, new_namespace, create, start, settings
):
    world = flows.World([new_namespace(labels=MODES[mode]) for mode, _ in flows.LAYOUT])
    scene = Scene(kube, world.pods, new_namespace())
    for each in world.policies:
        create(each)  # which takes the one in the root namespace away again
    _enforce(kube, start, [kube.create(each) for each in world.packages])
    scene.wait_for_the_firewall()  # before the first call, as an open tunnel outlives a policy

    cluster = Cluster(str(kube.folder / "kubeconfig"), None)
    mesh = traffic.at_rest(cluster, Loader({}).local(str(settings)), clock.now(None))
    made = flows.among(world.pods)
    words = flows.decided(mesh, made)
    flows.assert_varied(words)
    allowed = {flow for flow, word in words.items() if word == ALLOWED}
    blocked = words.keys() - allowed
    scene.expect(allowed, blocked)
    print(f"Of {len(made)} flows, {len(allowed)} allowed and {len(blocked)} blocked ones agree")

    caller, callee, port = min(blocked)
    done = meshhooks("reach", caller, f"{callee}:{port}", "--config", settings, "-o", "json")
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (1, BLOCKED)


def test_entries_from_real_logs_admit_the_logged_calls_and_no_others(
    kube, new_namespace, start, settings, tmp_path
):
    homes = {new_namespace(labels=MODES[mode]): mode for mode in (SIDECAR, AMBIENT)}
    pods = [pod for home, mode in homes.items() for pod in flows.pods_in(home, mode, 3)]
    scene = Scene(kube, pods, new_namespace())
    packages = {home: kube.create(flows.package(home, mode)) for home, mode in homes.items()}
    scene.wait_for_the_pods()
    made = flows.some_calls(pods)
    scene.expect(made, set())

    def observe(calls, *proxies):
        """A proxy writes its log in batches."""
        options = "-c", "istio-proxy", "--tail=-1", "--prefix", "--timestamps"
        texts = (kubectl("logs", "-n", home, "-l", label, *options) for home, label in proxies)
        log = tmp_path / "proxies.log"
        log.write_text("".join(each.stdout for each in texts))
        done = meshhooks("observe", "--logs", log, "--config", settings, "-o", "json")
        assert done.returncode == 1, done.stdout + done.stderr
        answer = json.loads(done.stdout)
        ours = [each for each in answer["calls"] if each["to"].partition("/")[0] in homes]
        found = {(each["from"], each["to"], each["port"], each["verdict"]) for each in ours}
        least, most = ({(str(a), str(b), port, BLOCKED) for a, b, port in e} for e in (calls, made))
        assert least <= found <= most
        return answer

    proxies = {SIDECAR: (next(iter(homes)), "app"), AMBIENT: ("istio-system", "app=ztunnel")}
    for mode, proxy in proxies.items():  # each alone, or one log could make up for the other
        passing = {each for each in made if mode in (each.caller.mode, each.callee.mode)}
        if mode == AMBIENT:  # ztunnel logs at the close, and a sidecar keeps HTTP connections open
            passing -= {each for each in made if (each.caller.mode, each.port) == (SIDECAR, HTTP)}
        eventually(partial(observe, passing, proxy), 30)
    for each in eventually(partial(observe, made, *proxies.values()), 30)["entries"]:
        kube.patch(packages[each["namespace"]], {"spec": {"network": {"allow": each["allow"]}}})
    _enforce(kube, start, packages.values())
    # New pods have no connection from before. Their proxies must find istiod behind the policies.
    scene.replace_the_pods()
    scene.wait_for_the_firewall()
    others = set(flows.among(pods)) - made
    scene.expect(made, others)
    print(f"{len(made)} logged calls get through, and none of {len(others)} others")
