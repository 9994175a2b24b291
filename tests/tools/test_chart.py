"""The chart through `helm template`, as Argo CD runs it."""

import json

import pytest

from meshhooks.cli import rights
from meshhooks.engine.rights import Right
from meshhooks.previews import hooks
from tests.charts import CHART, granted, helm, only, render
from tests.settings import parse_settings

DATABASES = {
    "apiVersion": "example.com/v1",
    "kind": "Db",
    "plural": "dbz",
    "stuck": "a",
    "podNamespace": "db",
    "podLabels": {"a": "b"},
}
EVERYTHING = {"packages": {"domain": "a.example"}, "proxies": {"enabled": True}}
POLICIES = {"domain": "a.example", "policies": {"enabled": True}}
PROFILES = {
    "default": {},
    "everything": {**EVERYTHING, "sidecars": {"methods": ["signal", "ephemeral"]}},
    "dry run": {**EVERYTHING, "dryRun": True},
    "policies and monitors": {"packages": {**POLICIES, "monitors": {"enabled": True}}},
    "egress": {"packages": {**POLICIES, "egress": {"gateway": {"namespace": "a", "name": "b"}}}},
    "gateway api": {"packages": {"domain": "a.example", "gateways": {"tenant": {"api": "both"}}}},
    "policies in a dry run": {"packages": POLICIES, "dryRun": True},
    "one layer, with ranges": {
        "packages": {
            "domain": "a.example",
            "policies": {
                "enabled": True,
                "authorizationPolicies": False,
                "nodeCIDRs": ["10.0.0.0/8"],
                "kubeApiCIDRs": ["10.0.0.0/8"],
            },
        }
    },
    "dry run but for one": {"dryRun": True, "punch": {"dryRun": False}},
    "port-forward only": {"sidecars": {"methods": ["http"]}, "punch": {"enabled": False}},
    "no methods": {"sidecars": {"methods": []}},
    "reports only": {
        "sidecars": {"enabled": False},
        "proxies": {"enabled": True, "maxRollouts": 0},
    },
    "moves": {
        "proxies": {"enabled": True, "rollIntoAmbient": True, "namespaces": {"include": ["a"]}}
    },
    "some namespaces": {
        "sidecars": {"namespaces": {"include": ["a", "123"]}},
        "proxies": {"enabled": True, "namespaces": {"include": ["a"]}, "istioNamespaces": ["mesh"]},
    },
    "rules": {
        "punch": {
            "rules": {
                "db": DATABASES,
                "deckhouse": {"enabled": False},
                "upstream": {"podNamespace": "ops"},
            }
        }
    },
}


def settings_in(objects):
    return parse_settings(
        only(objects, "ConfigMap")["data"]["settings.json"].encode(), "settings.json"
    )


def pod_of(values):
    return only(render(values), "Deployment")["spec"]["template"]


@pytest.mark.parametrize("given", PROFILES.values(), ids=PROFILES)
def test_rbac_is_exactly_what_the_settings_need(given):
    objects = render({"settings": given, "rbac": {"istioNamespacesOnly": True}})
    actual = settings_in(objects)
    needed = {right for hook in hooks.chosen(None, actual) for right in rights.needed(hook, actual)}
    assert granted(objects) == needed | {
        Right(verb, "", "configmaps", "home") for verb in ("list", "watch")
    }
    assert {right[:3] for right in granted(render({"settings": given}))} == {
        right[:3] for right in granted(objects)
    }


def test_by_default_it_needs_no_namespace_but_its_own_and_packages_are_off():
    objects = render({"settings": {"proxies": {"enabled": True}}})
    assert {item["metadata"].get("namespace") for item in objects} == {None, "home"}
    assert settings_in(objects)["packages"] == {"enabled": False}
    assert "packages" not in {right.resource for right in granted(objects)}


def test_clear_away_keeps_the_rights_over_what_is_switched_off_and_restarts_the_pod():
    plain, clearing = ({"settings": EVERYTHING, "rbac": {"clearAway": on}} for on in (False, True))
    kept = {right.resource for right in granted(render(clearing)) - granted(render(plain))}
    assert kept == {
        *("networkpolicies", "authorizationpolicies", "servicemonitors", "podmonitors"),
        *("httproutes", "tlsroutes", "grpcroutes", "gateways", "listenersets"),
        "destinationrules",
    }
    assert pod_of(plain) != pod_of(clearing)


def test_a_dry_run_gets_no_write_verb():
    assert {right.verb for right in granted(render({"settings": PROFILES["dry run"]}))} == {
        "list",
        "watch",
    }


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"settings": {"sidecars": {"enabeld": True}}}, "enabeld"),
        ({"replicas": 2}, "replicas"),
        ({"image": {"digest": "latest"}}, "digest"),
        ({"settings": {"packages": {"enabled": True}}}, "needs settings.packages.domain"),
        (
            {
                "settings": {
                    "punch": {
                        "rules": {"db": {k: v for k, v in DATABASES.items() if k != "plural"}}
                    }
                }
            },
            "needs plural",
        ),
    ],
)
def test_wrong_values_are_refused(values, message):
    assert message in helm("template", CHART, values=values).stderr


def test_one_pod_at_a_time_and_a_new_one_when_the_settings_change():
    spec = only(render({}), "Deployment")["spec"]
    assert (spec["replicas"], spec["strategy"]) == (1, {"type": "Recreate"})
    assert (
        pod_of({"settings": {"dryRun": True}})["metadata"]["annotations"]
        != spec["template"]["metadata"]["annotations"]
    )


def test_values_reach_the_pod_as_they_were_written():
    digest, odd = "sha256:" + "a" * 64, 'a: "b"\n{{ c }}'
    image = {"registry": "registry.example/team", "digest": digest, "pullSecrets": ["login"]}
    pod = pod_of(
        {"image": image, "podAnnotations": {"note": odd}, "tolerations": [{"operator": "Exists"}]}
    )
    assert pod["spec"]["containers"][0]["image"] == f"registry.example/team/meshhooks@{digest}"
    assert (pod["spec"]["imagePullSecrets"], pod["spec"]["tolerations"]) == (
        [{"name": "login"}],
        [{"operator": "Exists"}],
    )
    assert pod["metadata"]["annotations"]["note"] == odd
    given = {"sidecars": {"ephemeralImage": odd, "maxActsPerRun": 10_000_000}}
    assert settings_in(render({"settings": given}))["sidecars"] == given["sidecars"]


def test_the_network_policy_admits_only_those_it_names():
    assert only(render({}), "NetworkPolicy")["spec"]["ingress"][0]["ports"] == [{"port": "metrics"}]
    assert "ingress" not in only(render({"networkPolicy": {"from": []}}), "NetworkPolicy")["spec"]


def test_neither_helm_nor_argo_cd_removes_the_crd():
    assert only(render({}), "CustomResourceDefinition")["metadata"]["annotations"] == {
        "helm.sh/resource-policy": "keep",
        "argocd.argoproj.io/sync-options": "Delete=false,Prune=false",
    }
    assert "CustomResourceDefinition" not in [
        item["kind"] for item in render({"crds": {"install": False}})
    ]


def test_monitoring_covers_both_paths_and_the_chart_lints():
    values = {
        "metrics": {
            "serviceMonitor": True,
            "prometheusRule": True,
            "dashboard": True,
            "labels": {"team": "a"},
        }
    }
    objects = render(values)
    monitor = only(objects, "ServiceMonitor")
    assert [endpoint["path"] for endpoint in monitor["spec"]["endpoints"]] == [
        "/metrics",
        "/metrics/hooks",
    ]
    assert (
        monitor["spec"]["selector"]["matchLabels"].items()
        <= only(objects, "Service")["metadata"]["labels"].items()
    )
    [dashboard] = [
        item for item in objects if "grafana_dashboard" in item["metadata"].get("labels", ())
    ]
    assert json.loads(dashboard["data"]["meshhooks.json"])["panels"]
    assert dashboard["metadata"]["labels"]["team"] == "a"
    assert helm("lint", "--strict", CHART, values=values).returncode == 0


def test_what_a_platform_sets_reaches_its_objects():
    rule = {"apiGroups": ["a"], "resources": ["bs"], "verbs": ["get"], "namespaces": ["c", "d"]}
    values = {
        "fullnameOverride": "chores",
        "commonLabels": {"team": "a"},
        "crds": {"install": False},
        "serviceAccount": {"annotations": {"role": "b"}},
        "podSecurityContext": {"fsGroup": 1},
        "securityContext": {"readOnlyRootFilesystem": False},
        "logLevel": "info",
        "extraEnv": [{"name": "GOGC", "value": "50"}],
        "extraVolumes": [{"name": "more", "emptyDir": {}}],
        "extraVolumeMounts": [{"name": "more", "mountPath": "/more"}],
        "rbac": {"extraRules": [rule], "reader": {"enabled": True}, "packagesForEditors": True},
    }
    objects, pod = render(values), pod_of(values)
    [container] = pod["spec"]["containers"]
    env = [(each["name"], each["value"]) for each in container["env"]]
    assert {item["metadata"]["labels"]["team"] for item in (*objects, pod)} == {"a"}
    assert pod["spec"]["serviceAccountName"] == "chores"
    assert only(objects, "ServiceAccount")["metadata"]["annotations"] == {"role": "b"}
    assert pod["spec"]["securityContext"].keys() == {"fsGroup", "runAsNonRoot", "seccompProfile"}
    assert container["securityContext"]["readOnlyRootFilesystem"] is False
    assert container["securityContext"]["allowPrivilegeEscalation"] is False
    assert [pair for pair in env if pair[0] == "GOGC"] == [("GOGC", "50")]
    assert ("LOG_LEVEL", "info") in env
    assert pod["spec"]["volumes"][-1:] == values["extraVolumes"]
    assert container["volumeMounts"][-1:] == values["extraVolumeMounts"]
    assert {Right("get", "a", "bs", home) for home in "cd"} <= granted(objects)


def test_the_pod_stays_out_of_both_kinds_of_mesh():
    labels = pod_of({})["metadata"]["labels"]
    assert labels["sidecar.istio.io/inject"] == "false"
    assert labels["istio.io/dataplane-mode"] == "none"


def test_the_reader_only_reads_and_no_secret():
    values = {"settings": PROFILES["rules"], "rbac": {"reader": {"enabled": True}}}
    role = [item for item in render(values) if item["metadata"]["name"].endswith(":reader")]
    assert {right.verb for right in granted(role)} == {"get", "list"}
    resources = {right.resource for right in granted(role)}
    assert {"packages", "cronjobs", "istiooperators", "httproutes", "dbz"} <= resources
    assert {"peerauthentications", "envoyfilters", "referencegrants"} <= resources
    assert not {"secrets", "*"} & resources


def test_the_service_monitor_does_not_select_by_the_label_that_argo_cd_rewrites():
    monitor = only(render({"metrics": {"serviceMonitor": True}}), "ServiceMonitor")
    assert "app.kubernetes.io/instance" not in monitor["spec"]["selector"]["matchLabels"]


def test_alerts_can_be_tuned_switched_off_and_linked():
    held = {"for": "1h", "above": 5, "labels": {"severity": "info"}}
    alerts = {"MeshhooksPodHeld": held, "MeshhooksPaused": {"enabled": False}}
    metrics = {"prometheusRule": True, "runbookUrl": "https://wiki.example/r", "overdueSeconds": 60}
    [group] = only(render({"metrics": {**metrics, "alerts": alerts}}), "PrometheusRule")["spec"][
        "groups"
    ]
    rules = {rule["alert"]: rule for rule in group["rules"]}
    tuned = rules["MeshhooksPodHeld"]
    assert "MeshhooksPaused" not in rules
    assert (tuned["for"], tuned["labels"]) == ("1h", {"severity": "info"})
    assert tuned["expr"].endswith(") > 5")
    assert tuned["annotations"]["runbook_url"] == "https://wiki.example/r#meshhookspodheld"
    assert rules["MeshhooksHookStopped"]["expr"].endswith("> 60")
    misspelt = {"metrics": {**metrics, "alerts": {"PodHeld": {}}}}
    assert "there is no alert PodHeld" in helm("template", CHART, values=misspelt).stderr
