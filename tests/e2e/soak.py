"""Churn and faults for the soak, from one seed, with a record of what must hold at the end."""

import json
import os
import random
import subprocess
import threading
import time
from base64 import b64decode
from collections import Counter
from contextlib import suppress

from meshhooks.cluster.api import ApiError
from tests.builders import entry, package
from tests.e2e.kube import eventually, kubectl
from tests.e2e.routes import expose
from tests.e2e.workloads import container, is_complete, istio, job

# The work fails, and so shows, if its proxy has gone before it ends.
WORK = (
    "echo run >> /runs/{token}; sleep {seconds}; "
    "netstat -ltn | grep -q :15020 || {{ echo alone >> /runs/{token}; exit 1; }}"
)
MOST_JOBS_AT_ONCE = 25
SECONDS, SEED = int(os.environ.get("SOAK_SECONDS", "0")), int(os.environ.get("SOAK_SEED", "1"))
# Enough attempts to outlast any fault, and soon enough after one another for a short soak.
SETTINGS = {"sidecars": {"retrySeconds": 3, "flushSeconds": 10}}


def retried(call, *arguments):
    """The API server may be restarting."""
    return eventually(lambda: [call(*arguments)], 120)[0]


class Soak:
    def __init__(self, kube, ns, hooks, folder):
        self.kube, self.ns, self.hooks, self.runs = kube, ns, hooks, folder / "runs"
        self.runs.mkdir()
        self.random, self.counts = random.Random(SEED), Counter()
        self.jobs, self.tokens, self.packages = {}, [], {}
        self.refusing = False
        self.rights = set(hooks.account.rights)
        self.excused = set()  # the UIDs of routes that the soak deleted

    def run(self):
        """Go through every fault in a new order, and again until the time is up."""
        end = time.monotonic() + SECONDS
        while True:
            for steps in self.random.sample(self.faults(), len(self.faults())):
                for step in steps:
                    for _ in range(5):
                        self.churn()
                        time.sleep(0.6)  # the pace of the load, not a wait for anything
                    print(time.strftime("%T"), step.__name__)  # to set beside a lost request
                    step()
                    self.counts[step.__name__] += 1
            if time.monotonic() > end:
                return

    def churn(self):
        for action in self.random.choices(
            [self.new_job, self.change_package, self.recreate_job, self.damage], [5, 6, 1, 1], k=3
        ):
            action()

    def faults(self):
        """List each fault, followed by its cure."""
        return [
            (self.kill_driver,),
            (self.kill_hooks,),
            (self.restart_api_server,),
            (self.revoke, self.restore),
            (self.refuse, self.accept),
        ]

    def new_job(self, name=None):
        if (
            sum(not is_complete(each) for each in retried(self.kube.all, "Job", self.ns))
            >= MOST_JOBS_AT_ONCE
            and not name
        ):
            return
        self.tokens.append(token := f"job-{len(self.tokens)}")
        hangs, second = self.random.random() < 0.2, self.random.random() < 0.3
        sidecars = [
            istio("hang" if hangs else ""),
            *[container("daprd", "standin", "dapr")] * second,
        ]
        mount = {
            "volumes": [{"name": "runs", "hostPath": {"path": str(self.runs)}}],
            "mounts": [{"name": "runs", "mountPath": "/runs"}],
        }
        work = WORK.format(token=token, seconds=self.random.randint(2, 6))
        self.jobs[name or token] = retried(
            self.kube.create, job(self.ns, name or token, *sidecars, work=work, **mount)
        )
        self.counts.update(jobs=1, hung_execs=hangs)

    def recreate_job(self):
        done = [each for each in retried(self.kube.all, "Job", self.ns) if is_complete(each)]
        if done:
            retried(self.kube.delete, old := self.random.choice(done))
            self.new_job(old["metadata"]["name"])
            self.counts["jobs_recreated"] += 1

    def change_package(self):
        name = self.random.choice("abcdef")
        hosts = [
            f"{name}-{word}"
            for word in self.random.sample(
                ["red", "green", "blue", "app1", "app2"], self.random.randint(0, 3)
            )
        ]
        entries = [entry(host, port=self.random.choice([80, 81])) for host in hosts]
        if name in self.packages and self.random.random() < 0.2:
            retried(self.kube.delete, self.packages.pop(name))
            self.counts["packages_recreated"] += 1
        if name in self.packages:
            self.packages[name] = retried(expose, self.kube, self.packages[name], *entries)
        else:
            self.packages[name] = retried(
                self.kube.create, package(*entries, namespace=self.ns, name=name)
            )
        self.counts["package_changes"] += 1

    def damage(self):
        if routes := retried(self.kube.all, "VirtualService", self.ns, "meshhooks.dev/package-uid"):
            route = self.random.choice(routes)
            self.excused.add(route["metadata"]["uid"])
            with suppress(ApiError):  # the webhook may refuse this too
                self.kube.delete(route)
                self.counts["routes_deleted_by_the_soak"] += 1

    def kill_driver(self):
        self.hooks.restart()

    def kill_hooks(self):
        """Hooks live for moments, so this tries until it has hit one."""
        pattern = r"hooks/\w+\.py$|HOOK\.main"
        for _ in range(500):
            if subprocess.run(["pkill", "-KILL", "-f", pattern]).returncode == 0:
                self.counts["hook_processes_killed"] += 1
                return
            time.sleep(0.02)

    def restart_api_server(self):
        subprocess.run(["pkill", "-KILL", "-x", "kube-apiserver"], check=True)
        eventually(lambda: kubectl("get", "--raw", "/readyz"), 120)

    def revoke(self):
        kept = {right for right in self.rights if self.random.random() < 0.5}
        retried(self.hooks.account.allow, kept)

    def restore(self):
        retried(self.hooks.account.allow, self.rights)
        self.hooks.wait_until_none_is_left_out()

    def refuse(self):
        self.refusing = True

    def accept(self):
        self.refusing = False

    def admit(self, item):
        return "the soak says no" if self.refusing and item["kind"] != "Pod" else []


class History:
    """Every change to some kinds, in the order of the cluster's store, across API server restarts.

    It comes from etcd, since a watch on the API server would lose what happens while it is down.
    """

    def __init__(self, ns, *prefixes):
        self.changes, self.watchers = [], []
        for prefix in prefixes:
            command = [
                "etcdctl",
                "watch",
                "--prefix",
                "--prev-kv",
                "-w",
                "json",
                f"/registry/{prefix}/{ns}/",
            ]
            self.watchers.append(process := subprocess.Popen(command, stdout=subprocess.PIPE))
            threading.Thread(target=self._read, args=(process,), daemon=True).start()

    def _read(self, process):
        for line in process.stdout:
            for event in json.loads(line)["Events"]:
                before, after = (
                    json.loads(b64decode(event.get(key, {}).get("value", "")) or "null")
                    for key in ("prev_kv", "kv")
                )
                self.changes.append((event["kv"]["mod_revision"], before, after))

    def close(self):
        for process in self.watchers:
            process.kill()
            process.wait()
        return [
            (before, after)
            for _, before, after in sorted(self.changes, key=lambda change: change[0])
        ]
