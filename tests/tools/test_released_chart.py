"""Every value of the release's chart still has its effect: see tests/released."""

import json

import pytest
import yaml

from tests.builders import ROOT
from tests.charts import only, render

EVERY_KEY = ROOT / "tests/released/every-key"
VALUES = yaml.safe_load((EVERY_KEY / "values.yaml").read_text())
SETTINGS = yaml.safe_load((EVERY_KEY / "settings.yaml").read_text())


@pytest.fixture(scope="module")
def objects():
    return render({**VALUES, "settings": SETTINGS})


@pytest.fixture
def pod(objects):
    return only(objects, "Deployment")["spec"]["template"]


@pytest.fixture
def container(pod):
    return pod["spec"]["containers"][0]


def config_map(objects, name):
    return only([item for item in objects if item["metadata"]["name"] == name], "ConfigMap")


def test_the_settings_reach_the_pod_whole(objects):
    assert json.loads(config_map(objects, "meshhooks")["data"]["settings.json"]) == SETTINGS


def test_the_image_is_the_one_named(pod, container):
    digest = VALUES["image"]["digest"]
    assert container["image"] == f"registry.example/platform/meshhooks@{digest}"
    assert container["imagePullPolicy"] == "Always"
    assert pod["spec"]["imagePullSecrets"] == [{"name": "pull"}]


def test_the_tag_counts_where_there_is_no_digest():
    objects = render({**VALUES, "image": {**VALUES["image"], "digest": ""}})
    [container] = only(objects, "Deployment")["spec"]["template"]["spec"]["containers"]
    assert container["image"] == "registry.example/platform/meshhooks:7"


def test_the_runtime_gets_its_limits_and_its_address(container):
    env = {variable["name"]: variable.get("value") for variable in container["env"]}
    assert container["resources"] == VALUES["resources"]
    assert env["OBJECT_PATCHER_KUBE_CLIENT_QPS"] == "40"
    assert env["OBJECT_PATCHER_KUBE_CLIENT_BURST"] == "80"
    assert env["SHELL_OPERATOR_LISTEN_ADDRESS"] == "127.0.0.1"


@pytest.mark.parametrize("key", ["priorityClassName", "nodeSelector", "tolerations", "affinity"])
def test_the_pod_is_placed_as_asked(key, pod):
    assert pod["spec"][key] == VALUES[key]


def test_the_pod_has_the_labels_and_annotations(pod):
    assert pod["metadata"]["labels"]["tier"] == "control"
    assert pod["metadata"]["annotations"]["example.com/owner"] == "platform"


def test_an_upgrade_finds_the_same_deployment(objects):
    deployment = only(objects, "Deployment")
    labels = {"app.kubernetes.io/name": "meshhooks", "app.kubernetes.io/instance": "meshhooks"}
    assert deployment["metadata"]["name"] == "meshhooks"
    assert deployment["spec"]["selector"] == {"matchLabels": labels}  # it cannot be changed


def test_the_crd_is_left_out(objects):
    assert "CustomResourceDefinition" not in [item["kind"] for item in objects]


def test_rights_in_istios_namespaces_are_granted_there(objects):
    homes = {item["metadata"]["namespace"] for item in objects if item["kind"] == "Role"}
    assert {"istio-system", "istio-canary", "istio-operator"} <= homes


def test_the_monitoring_objects_have_the_labels(objects):
    assert only(objects, "ServiceMonitor")["metadata"]["labels"]["team"] == "platform"
    assert only(objects, "PrometheusRule")["metadata"]["labels"]["team"] == "platform"
    assert config_map(objects, "meshhooks-dashboard")["metadata"]["labels"]["team"] == "platform"


def test_only_the_named_peers_reach_the_metrics(objects):
    [rule] = only(objects, "NetworkPolicy")["spec"]["ingress"]
    assert rule["from"] == VALUES["networkPolicy"]["from"]
