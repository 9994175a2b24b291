"""kubectl and meshhooks read the same kubeconfig, and the server must see the same from both."""

import gzip
import os
import subprocess
from urllib.parse import parse_qsl

import pytest

from meshhooks.cli.live import Cluster
from meshhooks.cluster.api import ApiError
from meshhooks.errors import InputError
from tests.transport import cases, sites
from tests.transport.servers import Answer
from tests.transport.sites import SECRET, jwt

site = sites.site


@pytest.fixture
def kubectl(site):
    """Ask for /probe with kubectl, and return its exit status."""
    # A kubeconfig that gives no server must not send kubectl to its default, localhost:8080.
    default = site.serve(None)

    def run(paths):
        env = {**os.environ, "KUBECONFIG": paths, "KUBERNETES_MASTER": default.url}
        command = ["kubectl", "get", "--raw", "/probe"]
        return subprocess.run(command, env=env, stdin=subprocess.DEVNULL, timeout=60).returncode

    return run


def ours(paths):
    return Cluster(paths, None).api.request("GET", "/probe")


@pytest.mark.parametrize("name", cases.ACCEPTED)
def test_the_same_server_sees_the_same_identity(name, site, kubectl):
    paths = cases.ACCEPTED[name][0](site)
    assert kubectl(paths) == 0
    ours(paths)
    theirs, own = site.server.seen
    assert own.identity == theirs.identity
    assert own.headers["Host"] == theirs.headers["Host"]


@pytest.mark.parametrize("name", cases.REFUSED)
def test_both_refuse(name, site, kubectl):
    paths = cases.REFUSED[name][0](site)
    assert kubectl(paths) != 0
    with pytest.raises((InputError, ApiError)):
        ours(paths)
    assert site.server.seen == []


@pytest.mark.parametrize("name", cases.REFUSED_BY_US)
def test_what_only_kubectl_accepts_is_refused_by_name(name, site, kubectl):
    build, cause = cases.REFUSED_BY_US[name]
    assert kubectl(build(site)) == 0
    with pytest.raises(InputError, match=cause):
        ours(build(site))
    assert len(site.server.seen) == 1


@pytest.mark.parametrize(("address", "exceptions", "used"), cases.PROXIED)
def test_both_take_the_same_route(address, exceptions, used, site, kubectl, monkeypatch):
    proxy, paths = cases.behind_proxy(site, monkeypatch, address, exceptions)
    assert kubectl(paths) == 0
    ours(paths)
    tunnels = [(seen.path, seen.headers["Proxy-Authorization"]) for seen in proxy.seen]
    assert len(tunnels) == (2 if used else 0)
    assert tunnels[:1] == tunnels[1:]


def test_both_take_proxy_url_whatever_no_proxy_says(site, kubectl, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    proxy = site.proxy()
    paths = site.config(cluster={"proxy-url": proxy.url})
    assert kubectl(paths) == 0
    ours(paths)
    assert len(proxy.seen) == 2


@pytest.mark.parametrize("informed", [False, True])
def test_a_plugin_is_run_in_the_same_way(informed, site, kubectl):
    env = [{"name": "GREETING", "value": "hello"}]
    user = site.plugin(cases.TOKEN, args=["a b", ""], env=env, provideClusterInfo=informed)
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}
    paths = site.config(user, {"extensions": [extension], "tls-server-name": "api.test"})
    assert kubectl(paths) == 0
    their_call = (site.folder / "call").read_text()
    ours(paths)
    theirs, own = site.plugin_runs()
    if informed:  # the package passes on every field of the cluster
        del own["spec"]["cluster"]["certificate-authority"], own["spec"]["cluster"]["extensions"]
    assert own == theirs
    assert (site.folder / "call").read_text() == their_call


def test_an_oidc_token_is_renewed_and_saved_in_the_same_way(site, kubectl):
    issuer = site.serve()
    answer = Answer(body={"access_token": "a", "id_token": jwt(2**33), "refresh_token": "new"})
    assert kubectl(site.config(site.oidc(issuer, answer))) == 0
    their_file = site.saved_oidc()
    ours(site.config(site.oidc(issuer, answer)))
    asked = [(seen.path, seen.identity) for seen in issuer.seen]
    assert asked[2:] == asked[:2]
    their_form, own_form = (dict(parse_qsl(seen.body.decode())) for seen in issuer.seen[1::2])
    assert own_form == their_form | {"client_id": "cli", "client_secret": SECRET}
    assert site.saved_oidc() == their_file


def test_kubectl_goes_on_with_the_file_that_we_saved(site, kubectl):
    issuer = site.serve()
    answer = Answer(body={"access_token": "a", "id_token": jwt(2**33), "refresh_token": "1e3"})
    paths = site.config(site.oidc(issuer, answer) | {"as": "y"})
    ours(paths)
    assert kubectl(paths) == 0
    own, theirs = site.server.seen
    assert own.identity == theirs.identity
    assert len(issuer.seen) == 2


@pytest.mark.parametrize("status", [429, 500, 503, 403])
def test_both_retry_after_the_same_answers(status, site, kubectl):
    paths, refusal = site.config(), Answer(status, {"message": SECRET}, [("Retry-After", "1")])
    site.server.answers = [refusal]
    retried = kubectl(paths) == 0
    site.server.answers = [refusal]
    if retried:
        assert ours(paths) == {}
    else:
        with pytest.raises(ApiError):
            ours(paths)


def test_both_read_gzip(site, kubectl):
    paths = site.config()
    site.server.answers = [Answer(200, gzip.compress(b"{}"), [("Content-Encoding", "gzip")])] * 2
    assert kubectl(paths) == 0
    assert ours(paths) == {}
    theirs, own = site.server.seen
    assert own.headers["Accept-Encoding"] == theirs.headers["Accept-Encoding"]


def test_both_heed_disable_compression(site, kubectl):
    paths = site.config(cluster={"disable-compression": True})
    assert kubectl(paths) == 0
    ours(paths)
    theirs, own = site.server.seen
    assert theirs.headers["Accept-Encoding"] is None
    assert own.headers["Accept-Encoding"] == "identity"
