"""The pages, followed by their own commands: on files, or on the simulated cluster."""

import re
import subprocess
import sys
from itertools import groupby

import pytest
import yaml

from meshhooks import testing
from meshhooks.packages import HOOK
from tests.builders import NOW, ROOT, entry, gateway, manifest, package, service
from tests.pages import blocks, commands, file_in, steps, values_after
from tests.unit.changes import write
from tests.unit.harness import edit
from tests.unit.packages import served

SETTINGS = {"packages": {"domain": "example.com"}}
HOST = "pay.example.com"


def conditions(cluster, namespace, name):
    status = cluster.fresh(package(namespace=namespace, name=name))["status"]
    return {each["type"]: each["status"] for each in status["conditions"]}


def kubectl(cluster, page, words):
    match words[1:]:
        case ["apply", "-f", name]:
            given = yaml.safe_load(file_in(page, name))
            cluster.apply({**(cluster.fresh(given) or given), "spec": given["spec"]})
        case ["-n", namespace, "annotate", "package", name, change]:
            key, _, value = change.removesuffix("-").partition("=")
            live = cluster.fresh(package(namespace=namespace, name=name))
            cluster.apply(edit(live, {"metadata": {"annotations": {key: value or None}}}))
        case ["-n", namespace, "wait", condition, target]:
            found = conditions(cluster, namespace, target.removeprefix("package/"))
            assert found[condition.removeprefix("--for=condition=")] == "True"
        case _:
            pytest.fail(f"The test cannot follow {words}.")


def test_an_app_teams_package_gets_each_condition_that_its_page_lists():
    page = ROOT / "docs/start/app-teams.md"
    namespace = manifest("v1", "Namespace", "", "shop", labels={"istio-injection": "enabled"})
    cluster = testing.Cluster([namespace, gateway(), service("shop", "storefront")], now=NOW)
    features = {"policies": {"enabled": True}, "monitors": {"enabled": True}}
    for words in steps(page)[1:]:  # the first is a plan
        kubectl(cluster, page, words)
        cluster.settle(HOOK, edit(SETTINGS, {"packages": features}))

    listed = re.findall(r"^\| `([A-Z]\w+)` \|", page.read_text(), re.MULTILINE)
    found = conditions(cluster, "shop", "shop")
    assert len(listed) == 3
    assert "FullyHandled" not in found
    assert {name: found[name] for name in listed} == dict.fromkeys(listed, "True")


def test_a_host_keeps_a_route_as_it_moves_past_an_older_rival():
    page = ROOT / "docs/tasks/moving-a-host.md"
    old = package(*(entry(host, service="storefront") for host in ("shop", "pay")), name="shop")
    backends = service("shop", "storefront"), service("billing", "pay")
    cluster = testing.Cluster([gateway(), *backends, old], now=NOW)
    cluster.settle(HOOK, SETTINGS)
    cluster.advance(60)
    cluster.apply(package(entry("pay"), namespace="rival"))
    cluster.settle(HOOK, SETTINGS)
    cluster.advance(60)

    def teams(kind="VirtualService"):
        found = (each.split(":") for each in served(cluster.objects(), kind))
        return [namespace for namespace, host in found if host == HOST]

    seen = [teams()]
    cluster.after_write = lambda *_: seen.append(teams())
    for words in steps(page):
        kubectl(cluster, page, words)
        cluster.settle(HOOK, SETTINGS)

    assert [each for each, _ in groupby(seen)] == [["shop"], ["billing", "shop"], ["billing"]]
    assert teams() == teams("ServiceEntry") == ["billing"]


def test_a_new_hook_passes_its_tests_and_makes_a_plan(meshhooks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    output = ""
    for words in steps(ROOT / "docs/tasks/writing-a-hook.md"):
        match words:
            case ["meshhooks", *arguments]:
                status, printed, errors = meshhooks(*arguments)
                assert (status, errors) == (0, "")
                output += printed
            case ["cd", folder]:
                monkeypatch.chdir(folder)
            case ["pytest", *_]:
                output += subprocess.check_output([sys.executable, "-m", *words], text=True)
            case _:
                assert words == ["pip", "install", "pytest", "syrupy"]  # this suite has both
    assert "1 snapshot passed" in output
    assert "delete Pod sandbox/evicted" in output


@pytest.fixture
def follow(meshhooks, tmp_path, monkeypatch):
    """Run a page's command with its settings, and with files in place of the cluster."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MESHHOOKS_CONFIG", "values.yaml")  # in place of the release's

    def run(name, start, *files):
        page = ROOT / f"docs/tasks/{name}.md"
        (tmp_path / "values.yaml").write_text(yaml.safe_dump(values_after(page)))
        _, output, errors = meshhooks(*commands(page, f"meshhooks {start}")[0][1:], *files)
        assert errors == ""
        return output

    return run


@pytest.mark.parametrize(
    ("name", "start", "example", "shown"),
    [
        ("bringing-in-policies", "plan -n", "cluster", "create NetworkPolicy shop/"),
        ("moving-to-gateway-api", "plan -A", "cluster", "create HTTPRoute shop/"),
        ("operating", "plan -A", "cluster", "shop/storefront: shop.example.com"),
        ("moving-to-ambient", "ambient -n", "ambient", "Deployment shop/web  opens"),
        ("upgrading-istio", "revisions --move-tag", "upgrade.yaml", "if stable pointed at green"),
        ("why-is-this-call-blocked", "explain", "calls/apps", "it is valid: yes"),
    ],
)
def test_a_command_for_the_cluster_works_on_a_dump(name, start, example, shown, follow):
    assert shown in follow(name, start, ROOT / "examples" / example)


def test_the_package_with_a_login_gets_the_pages_provider(follow, tmp_path):
    wiki = yaml.safe_load(blocks(ROOT / "docs/tasks/login.md", "yaml")[-1])
    with_tls = gateway(protocol="HTTPS", tls={"mode": "SIMPLE"})
    public = edit(with_tls, {"metadata": {"namespace": "istio-ingress", "name": "public"}})
    dump = write(tmp_path / "dump.yaml", wiki, public)
    assert "oauth2-proxy" in follow("login", "explain", dump)


def test_explain_lists_the_callers_of_a_remote_host(meshhooks, monkeypatch):
    monkeypatch.chdir(ROOT / "examples/egress")
    [url] = re.findall(r"explain (https:[^`]+)`", (ROOT / "docs/tasks/egress.md").read_text())
    output = meshhooks("explain", url, "apps.yaml", "--config", "settings.yaml")[1]
    assert "shop/checkout, via istio-egress/waypoint: allowed, as an ALLOW rule matches" in output


def test_the_runbooks_plans_name_real_hooks_and_reasons(meshhooks):
    plans = commands(ROOT / "docs/tasks/runbook.md", "meshhooks plan")
    example = ROOT / "examples/cluster", "--config", ROOT / "examples/settings.yaml"
    assert plans
    for words in plans:
        status, _, errors = meshhooks(*words[1:], *example)
        assert (status, errors) == (0, "")
