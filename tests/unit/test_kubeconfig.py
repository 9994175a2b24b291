"""Which cluster and identity a kubeconfig, or a pod, leads to."""

import os
import ssl
import subprocess
import sys

import pytest

from meshhooks.cli.live import Cluster
from meshhooks.cluster import connect, credentials
from meshhooks.cluster.api import Api, ApiError, UnavailableError
from meshhooks.errors import InputError
from tests.transport import cases, sites
from tests.transport.sites import SECRET, pem

site = sites.site
REFUSED = cases.REFUSED | cases.REFUSED_BY_US


@pytest.fixture
def pod(site, monkeypatch):
    """A service account for the site's server."""
    monkeypatch.setattr(credentials, "_ACCOUNT", str(site.folder))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(site.server.server_port))
    site.write("token", "pod\n")


def identity(site, api):
    api.request("GET", "/probe")
    return site.server.seen[-1].identity


@pytest.mark.parametrize("name", cases.ACCEPTED)
def test_the_server_sees_the_identity(name, site, monkeypatch):
    build, expected = cases.ACCEPTED[name]
    monkeypatch.setenv("KUBECONFIG", build(site))
    assert identity(site, Cluster(None, None).api) == expected


def test_a_token_file_may_have_a_byte_order_mark(site):
    kubeconfig = cases.user({"tokenFile": "t"}, t=f"\ufeff{SECRET}\r\n")(site)
    assert identity(site, Cluster(kubeconfig, None).api) == cases.bearer()


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_its_cause_and_no_secret(name, site, monkeypatch, capfd, caplog):
    monkeypatch.setattr(os, "isatty", lambda _: False)
    build, cause = REFUSED[name]
    with pytest.raises((InputError, UnavailableError)) as refusal:
        Cluster(build(site), None).api.request("GET", "/probe")
    assert cause in str(refusal.value)
    assert SECRET not in str(refusal.value) + capfd.readouterr().err + caplog.text
    assert site.server.seen == []


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (cases.listed("absent"), "no such file"),
        (cases.listed("empty"), "it sets no current-context; add a context"),
        (cases.listed("blank"), "it sets no current-context; choose one with --context: prod"),
        (cases.listed("prod/inside", "staging"), "inside cannot be read"),
        (cases.top({"clusters": []}), "needs the cluster 'test'"),
        (cases.user({"as": " "}), "`as` is blank"),
        (cases.user({"as": "u", "as-groups": [None]}), "an as- field is not text"),
        (cases.address(""), "is missing or not a URL"),
        (cases.address("ftp://127.0.0.1:{}"), "not a URL"),
        (cases.address("https://127.0.0.1:x"), "not a URL"),
        (cases.address("https://127.0.0.1:{}/a b"), "not a URL"),
        (cases.address(f"https://me:{SECRET}@127.0.0.1:{{}}"), "holds a login"),
    ],
)
def test_what_leads_nowhere_is_refused(build, cause, site):
    with pytest.raises(InputError, match=r"^cannot use the kubeconfig ") as refusal:
        connect.of_kubeconfig(build(site), None)
    assert cause in str(refusal.value)
    assert SECRET not in str(refusal.value)


@pytest.mark.parametrize("contents", [f"a:\n- {SECRET}", f'{{"a": "{SECRET}"}}', SECRET * 50])
def test_contents_in_place_of_a_name_are_not_shown(contents, pod, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", contents)
    for context in (None, "test"):
        with pytest.raises(InputError, match=r"^a kubeconfig's contents were given") as refusal:
            Cluster(None, context)
        assert SECRET not in str(refusal.value)


def test_a_named_context_beats_the_current_one(site):
    cluster = Cluster(cases.listed("prod", "staging")(site), "staging")
    assert cluster.title == f"cluster staging ({site.server.url})"


def test_a_context_may_have_a_namespace_and_no_user(site):
    contexts = [{"name": "test", "context": {"cluster": "test", "namespace": "shop"}}]
    api = Cluster(cases.top({"contexts": contexts})(site), None).api
    assert api.credentials.namespace == "shop"
    assert identity(site, api) == {}


def test_a_plain_server_needs_no_user_to_be_defined(site):
    document = site.document(cluster={"server": site.serve(None).url}) | {"users": []}
    assert Cluster(site.write("config", document), None).api.request("GET", "/probe") == {}


def test_one_file_may_have_a_tilde_and_a_colon(site):
    site.write("a:b", site.document())
    assert connect.of_kubeconfig("~/site/a:b", None).context == "test"


def test_the_servers_path_comes_before_each_request(site):
    site.api(cluster={"server": f"{site.server.url}/k8s/c-1/?a=b"}).request("GET", "/probe")
    assert site.server.seen[0].path == "/k8s/c-1/probe"


def test_a_hook_of_apply_is_the_same_to_the_same_server(site, monkeypatch):
    cluster = Cluster(cases.listed("prod", "sub/user", "staging")(site), "staging")
    monkeypatch.setenv("KUBE_CONFIG", cluster.kubeconfig)
    monkeypatch.setenv("KUBE_CONTEXT", cluster.api.credentials.context)
    assert identity(site, Api(connect.of_runtime())) == cases.AS_ALICE


def test_a_token_file_is_read_again_and_may_be_missing_for_a_while(site):
    path = site.write("token", "first")
    api = site.api({"tokenFile": path})
    site.write("token", "second")
    assert identity(site, api) == cases.bearer("second")
    os.remove(path)
    assert identity(site, api) == cases.bearer("second")


def test_strict_checks_are_off_even_where_python_turns_them_on(monkeypatch):
    strict = ssl.create_default_context()
    strict.verify_flags |= ssl.VERIFY_X509_STRICT
    monkeypatch.setattr(ssl, "create_default_context", lambda cafile: strict)
    assert not credentials.tls_context(None).verify_flags & ssl.VERIFY_X509_STRICT


@pytest.mark.parametrize("authority", ["intermediate", "bare-ca"])
def test_a_pod_trusts_what_a_kubeconfig_would(authority, site, pod, monkeypatch):
    site.server = site.serve(f"under-{authority}")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(site.server.server_port))
    site.write("ca.crt", pem(f"{authority}.crt"))
    assert identity(site, Api(connect.of_runtime())) == cases.bearer("pod")


def test_a_pod_with_no_ca_is_told_to_mount_it(site, pod):
    (site.folder / "ca.crt").unlink()
    with pytest.raises(InputError, match="mount its token"):
        credentials.of_service_account()


def test_a_pod_with_no_token_sends_nothing(site, pod):
    (site.folder / "token").unlink()
    with pytest.raises(ApiError, match="token cannot be read"):
        Api(credentials.of_service_account()).request("GET", "/probe")
    assert site.server.seen == []


def test_a_pod_sends_its_token_to_no_server_that_its_ca_did_not_sign(site, pod):
    site.write("ca.crt", pem("bare-ca.crt"))
    with pytest.raises(UnavailableError, match="certificate verify failed"):
        Api(credentials.of_service_account()).request("GET", "/probe")
    assert site.server.seen == []


def test_a_pod_may_have_an_ipv6_server(pod, monkeypatch):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "::1")
    monkeypatch.delenv("KUBERNETES_SERVICE_PORT")
    assert credentials.of_service_account().server == "https://[::1]:443"


@pytest.mark.parametrize("name", ["absent", "empty", "blank"])
def test_a_pod_uses_its_account_when_no_kubeconfig_chooses(name, site, pod, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", cases.listed(name)(site))
    cluster = Cluster(None, None)
    assert cluster.kubeconfig == ""
    assert identity(site, cluster.api) == cases.bearer("pod")


def test_a_pod_uses_a_kubeconfig_that_chooses(site, pod, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", site.config())
    assert identity(site, Cluster(None, None).api) == cases.bearer()


@pytest.mark.parametrize("options", [("absent", None), (None, "prod")])
def test_a_pod_does_not_ignore_an_option(options, pod):
    with pytest.raises(InputError):
        Cluster(*options)


def test_a_service_account_imports_nothing_heavy(site, pod):
    script = (
        "import sys; from meshhooks.cluster import api, connect, credentials;"
        "credentials._ACCOUNT = sys.argv[1];"
        "api.Api(connect.of_runtime()).request('GET', '/probe'); print(*sys.modules)"
    )
    imported = subprocess.check_output([sys.executable, "-c", script, site.folder], text=True)
    assert not {"kubernetes", "yaml", "jsonschema", "subprocess"} & set(imported.split())
