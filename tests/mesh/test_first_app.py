"""docs/start/first-app.md, to the letter, on a gateway from Istio's own chart."""

import os
import subprocess
from http.client import HTTPConnection

import yaml

from tests.builders import ROOT, manifest
from tests.charts import helm
from tests.e2e.kube import eventually, kubectl
from tests.mesh.pods import backends, client
from tests.pages import blocks, file_in

PAGE = ROOT / "docs/start/first-app.md"


def test_the_page_gives_an_app_its_host(kube, new_namespace, start, tmp_path):
    ingress, shop = new_namespace("istio-ingress"), new_namespace("shop")
    chart = f"{os.environ['ISTIO_DIR']}/manifests/charts/gateway"
    small = ROOT / "tests/cluster/mesh/gateway.yaml"
    rendered = helm("template", "istio-ingress", chart, "-n", ingress, "-f", small)
    kubectl("apply", "-f", "-", stdin=rendered.stdout)
    backends(kube, shop, "storefront")
    for name in ("gateway.yaml", "values.yaml", "package.yaml"):
        (tmp_path / name).write_text(file_in(PAGE, name))

    kubectl("apply", "-f", tmp_path / "gateway.yaml")
    start("expose_packages", settings=yaml.safe_load(file_in(PAGE, "values.yaml"))["settings"])
    [commands] = blocks(PAGE, "sh")
    output = subprocess.check_output(["bash", "-ec", commands], cwd=tmp_path, text=True)
    assert "Hosts gained (1)\n  Package shop/shop: shop.example.com\n" in output

    address = kube.fresh(manifest("v1", "Service", ingress, "istio-ingress"))["spec"]["clusterIP"]

    def from_outside():
        connection = HTTPConnection(address, timeout=2)
        connection.request("GET", "/", headers={"Host": "shop.example.com"})
        return connection.getresponse().status

    eventually(lambda: from_outside() == 200, 120)
    # The test cluster's DNS has no example.com, so any address stands in for the public one.
    inside = client(kube, shop, sidecar=True)
    by_name = "http://192.0.2.1", "GET", {"Host": "shop.example.com"}
    assert eventually(lambda: inside.request(*by_name).echo)["service"] == "storefront"
