"""What istiod says about its proxies, and istioctl."""

import json
import os
import re
import subprocess
from urllib.request import Request, urlopen

from meshhooks.protocol.objects import Ref


def istioctl(*arguments):
    # Without these, Istio's programs ask the metadata addresses of three clouds where they run.
    env = os.environ | {"CLOUD_PLATFORM": "none", "GCE_METADATA_HOST": "127.0.0.1:1"}
    kubeconfig = f"--kubeconfig={os.environ['CLUSTER_DIR']}/kubeconfig"
    return subprocess.run(
        ["istioctl", kubeconfig, *arguments], env=env, capture_output=True, text=True, timeout=180
    )


class Istiod:
    def __init__(self, kube):
        service = kube.api.get(Ref("v1", "Service", "istio-system", "istiod"))
        self.url = f"http://{service['spec']['clusterIP']}:15014"
        # Its debug pages want an account of its own namespace.
        path = kube.api.path(Ref("v1", "ServiceAccount", "istio-system", "default"), "token")
        wanted = {"spec": {"audiences": ["istio-ca"], "expirationSeconds": 86400}}
        self.token = kube.api.request("POST", path, wanted)["status"]["token"]

    def page(self, path):
        request = Request(self.url + path, headers={"Authorization": f"Bearer {self.token}"})
        with urlopen(request, timeout=30) as page:
            return page.read().decode()

    def rejects(self):
        """`pilot_total_xds_rejects`, over all types. It only rises, so compare two readings."""
        values = re.findall(r"^pilot_total_xds_rejects\S* (\S+)$", self.page("/metrics"), re.M)
        return sum(map(float, values))

    def pushes(self, pod):
        """The last push of each type to a pod's proxy: `sent`, `acked` and `lastError`."""
        proxies = {each["proxy"]: each for each in json.loads(self.page("/debug/syncz"))}
        name = f"{pod['metadata']['name']}.{pod['metadata']['namespace']}"
        return list(proxies[name]["resources"].values())
