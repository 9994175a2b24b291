"""The two things that can drive the hooks. A test sees only what they have in common."""

import json
import os
import re
import signal
import socket
import subprocess
import threading
from contextlib import suppress
from urllib.request import urlopen

from tests.builders import ROOT
from tests.e2e.kube import eventually


class Driver:
    process = None

    def __init__(
        self,
        names,
        settings,
        account,
        folder,
        env=None,
        hooks_dir=ROOT / "hooks",
        apply_timeout="3s",
        as_in_a_pod=False,
    ):
        """The run cache lasts for one `apply`, so a test that needs it sets a long timeout.

        With `as_in_a_pod`, a hook may end the runtime to get new watches, and it is started again.
        """
        self.apply_timeout, self.as_in_a_pod = apply_timeout, as_in_a_pod
        self.restarting = threading.RLock()
        self.names, self.account, self.folder, self.hooks_dir = names, account, folder, hooks_dir
        self.env = {key: value for key, value in os.environ.items() if key != "KUBECONFIG"} | (
            env or {}
        )
        self.settings, self.log_path = folder / "settings.json", folder / "driver.log"
        self.settings.write_text(json.dumps(settings))

    def log(self):
        return self.log_path.read_text()

    def logged(self, *words):
        """The lines of the log that have all these words."""
        return [line for line in self.log().splitlines() if all(word in line for word in words)]

    def sweep(self, times=2):
        """Wait until every hook has run from start to end on what the cluster holds now."""
        before = eventually(self.runs)
        eventually(
            lambda: all(count >= before[name] + times for name, count in self.runs().items()), 90
        )

    def restart(self, change=None):
        self.stop()
        if change:
            settings = json.loads(self.settings.read_text())
            self.settings.write_text(
                json.dumps({key: own | change.get(key, {}) for key, own in settings.items()})
            )
        self.start()

    def _spawn(self, command, env):
        with open(self.log_path, "a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = subprocess.Popen(
                command, env=self.env | env, start_new_session=True, **streams
            )

    def _kill(self):
        """With no warning, and the hooks too, as when a node dies."""
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


class Runtime(Driver):
    def start(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        env = {
            "KUBE_CONFIG": str(self.account.kubeconfig),
            "MESHHOOKS_CONFIG": str(self.settings),
            "OBJECT_PATCHER_KUBE_CLIENT_QPS": "500",
            "OBJECT_PATCHER_KUBE_CLIENT_BURST": "1000",
            "GOGC": "22",
            "KUBE_FEATURE_WatchListClient": "true",
            "KUBE_CLIENT_QPS": "50",
            "KUBE_CLIENT_BURST": "100",
            "TMPDIR": str(self.folder),
            "MESHHOOKS_MAY_RESTART": "1" if self.as_in_a_pod else "",
        }
        flags = {
            "hooks-dir": self.hooks_dir,
            "tmp-dir": self.folder / f"runtime-{self.port}",
            "listen-address": "127.0.0.1",
            "listen-port": self.port,
            "debug-unix-socket": f"/run/shell-operator-{self.port}.socket",
        }
        self._spawn(
            ["shell-operator", "start", *(f"--{key}={value}" for key, value in flags.items())],
            env | self.env,
        )
        if self.as_in_a_pod:
            threading.Thread(target=self._be_the_kubelet, args=(self.process,), daemon=True).start()

    def _be_the_kubelet(self, process):
        process.wait()
        with self.restarting:
            if process is self.process:
                self.start()

    def stop(self):
        with self.restarting:
            self._kill()
            if self.as_in_a_pod:
                self.process = None

    def wait_until_none_is_left_out(self):
        def has_decided(name):
            return self.metric("meshhooks_dry_run", hook=f"{name}.py") is not None

        eventually(lambda: all(map(has_decided, self.names)), 120)

    def metric(self, name, /, **labels):
        """The sum of the series that have these labels, or None if there is none."""
        path = "metrics/hooks" if name.startswith("meshhooks_") else "metrics"
        with urlopen(f"http://127.0.0.1:{self.port}/{path}", timeout=10) as page:
            series = re.findall(rf"^{name}\{{(.*)\}} (\S+)$", page.read().decode(), re.MULTILINE)
        values = [
            float(v)
            for have, v in series
            if all(f'{key}="{value}"' in have for key, value in labels.items())
        ]
        return sum(values) if values else None

    def held(self, **labels):
        return self.metric("meshhooks_work_held", **labels)

    def runs(self):
        count = "shell_operator_hook_run_seconds_count"
        return {name: self.metric(count, hook=f"{name}.py") or 0 for name in self.names}

    def wait_until_started(self):
        eventually(lambda: all(self.runs().values()))


class RepeatedApply(Driver):
    finished = 0

    def start(self):
        self.running, self.lock = True, threading.Lock()
        self.thread = threading.Thread(target=self._repeat, daemon=True)
        self.thread.start()

    def stop(self):
        with self.lock:
            self.running = False
            self._kill()
        self.thread.join()

    def runs(self):
        return dict.fromkeys(self.names, self.finished)

    def wait_until_none_is_left_out(self):
        """Each `apply` asks anew."""

    def _repeat(self):
        options = ["--config", self.settings, "--kubeconfig", self.account.kubeconfig]
        options += ["--timeout", self.apply_timeout, "--yes", "-A"]
        while True:
            with self.lock:
                if not self.running:
                    return
                self._spawn(["meshhooks", "apply", "--hook", *self.names, *options], {})
            self.finished += self.process.wait() in (0, 1)
