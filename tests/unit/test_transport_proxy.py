"""Which proxy is chosen, and what is said to it."""

import pytest

from meshhooks.cli.live import Cluster
from meshhooks.cluster import proxy
from meshhooks.cluster.api import UnavailableError
from meshhooks.cluster.proxy import Proxy
from meshhooks.errors import InputError
from tests.transport import cases, sites
from tests.transport.sites import SECRET

site = sites.site
pytestmark = pytest.mark.usefixtures("site")

ROUTES = [
    ("https://localhost", "", False),
    ("https://127.0.0.2", "", False),
    ("https://[::1]", "", False),
    ("https://api.test", "API.test", False),
    ("https://a.api.test", "api.test", False),
    ("https://myapi.test", "api.test", True),
    ("https://api.test", ".api.test", True),
    ("https://a.api.test", ".api.test", False),
    ("https://a.api.test", "*.api.test", False),
    ("https://api.test", "api.test:443", False),
    ("https://api.test", "api.test:", False),
    ("https://api.test:6443", "api.test:443", True),
    ("http://api.test", "api.test:80", False),
    ("http://api.test", "api.test:443", True),
    ("https://api.test", "0.0.0.0/0,,", True),
    ("https://[2001:db8::1]", "2001:db8::/32", False),
    ("https://[2001:db8::1]", "2001:db8:0::1", False),
    ("https://[2001:db8::1]", "[2001:db8::1]:443", False),
    ("https://[2001:db8::1]", "[2001:db8::1]:80", True),
]


@pytest.mark.parametrize(("server", "exceptions", "used"), ROUTES)
def test_no_proxy_has_gos_rules(server, exceptions, used, monkeypatch):
    monkeypatch.setenv("http_proxy", "proxy.test")
    monkeypatch.setenv("https_proxy", "proxy.test")
    monkeypatch.setenv("no_proxy", exceptions)
    assert proxy.choose(server) == (Proxy("proxy.test", 80) if used else None)


@pytest.mark.parametrize(("address", "exceptions", "used"), cases.PROXIED)
def test_a_request_takes_the_route(address, exceptions, used, site, monkeypatch):
    through, paths = cases.behind_proxy(site, monkeypatch, address, exceptions)
    assert Cluster(paths, None).api.request("GET", "/probe") == {}
    assert bool(through.seen) == used


def test_the_variable_is_that_of_the_scheme_and_upper_case_wins(monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "upper.test:1")
    monkeypatch.setenv("http_proxy", "lower.test:2")
    assert proxy.choose("http://api.test") == Proxy("upper.test", 1)
    assert proxy.choose("https://api.test") is None


def test_only_the_proxy_sees_its_login_and_only_the_server_ours(site):
    through = site.proxy()
    url = through.url.replace("//", "//me:p%40ss@")
    fields = {"proxy-url": url, "server": "https://[::1]", "tls-server-name": "api.test"}
    site.api(cluster=fields).request("GET", "/probe")
    assert through.seen[0].path == "[::1]:443"
    assert through.seen[0].headers["Proxy-Authorization"] == "Basic bWU6cEBzcw=="
    assert through.seen[0].identity == {}
    assert "Proxy-Authorization" not in site.server.seen[0].headers


def test_a_plain_server_with_no_port_is_on_port_80(site):
    through = site.proxy()
    through.upstream = site.serve(None)
    site.api(cluster={"proxy-url": through.url, "server": "http://api.test"}).request("GET", "/")
    assert through.seen[0].path == "api.test:80"


def test_a_failure_names_the_proxy_and_not_its_password(site):
    address = f"127.0.0.1:{site.serve(None).server_port}"  # it has no upstream, so it hangs up
    api = site.api(cluster={"proxy-url": f"http://me:{SECRET}@{address}"})
    with pytest.raises(UnavailableError, match=f"through the proxy {address}: ") as failure:
        api.request("GET", "/probe")
    assert SECRET not in str(failure.value)


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        (f"socks5://me:{SECRET}@proxy.test", "only http:// proxies work, not socks5://"),
        (f"https://me:{SECRET}@proxy.test", "only http:// proxies work, not https://"),
        (f"http://me:{SECRET}/@proxy.test", "is not a URL"),
        (f"http://me:12#{SECRET}@proxy.test", "is not a URL"),
        (f"{SECRET}://proxy.test", "is not a URL"),
        ("http://:1", "is not a URL"),
    ],
)
def test_a_proxy_that_cannot_be_used_is_refused(address, cause):
    with pytest.raises(InputError, match=f"^proxy-url.* {cause}") as refusal:
        proxy.choose("https://api.test", address)
    assert SECRET not in str(refusal.value)
