"""The real oauth2-proxy guards a host, on both kinds of gateway: docs/tasks/login.md."""

import json
import re
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from tests.builders import entry, manifest, package
from tests.e2e.command import meshhooks
from tests.e2e.kube import eventually
from tests.e2e.routes import condition, reaches
from tests.e2e.workloads import container
from tests.mesh.gateway_api import on
from tests.mesh.gateways import send
from tests.mesh.pods import IMAGE, backends, is_ready
from tests.mesh.traffic import steady

HOME, HOST = "login", "secret.uds.dev"
URL, ISSUER = f"https://{HOST}/", f"http://issuer.{HOME}.svc.cluster.local:8080"
PROXY = [
    *("--provider=oidc", f"--oidc-issuer-url={ISSUER}", "--client-id=mesh", "--client-secret=none"),
    *("--http-address=0.0.0.0:4180", "--upstream=static://200", "--email-domain=example.com"),
    *(f"--cookie-secret={'x' * 32}", "--skip-provider-button", "--set-xauthrequest"),
]
TRICKS = [
    {},
    {"authorization": "Bearer made.up.token", "x-auth-request-email": "user@example.com"},
    {"cookie": "_oauth2_proxy=made-up"},
    *(
        {"host": host}
        for host in (f"{HOST}:443", f"{HOST}:1", f"{HOST}:", f"{HOST}.", HOST.upper())
    ),
]


def serve(kube, name, port, *command):
    """Return the Service's address, and the pod once it is ready."""
    ports = [{"name": "http", "port": port}]
    spec = {"selector": {"app": name}, "ports": ports}
    service = kube.create(manifest("v1", "Service", HOME, name, spec=spec))
    probe = {"tcpSocket": {"port": port}, "periodSeconds": 1}
    containers = [container("app", *command, image=IMAGE, readinessProbe=probe)]
    spec = {"terminationGracePeriodSeconds": 0, "containers": containers}
    pod = kube.create(manifest("v1", "Pod", HOME, name, labels={"app": name}, spec=spec))
    eventually(lambda: is_ready(kube.fresh(pod)), 120)
    return service["spec"]["clusterIP"], pod


def settings(**login):
    both = on("both")
    both["packages"]["gateways"]["tenant"]["login"] = {"provider": "oauth2-proxy", **login}
    return both


def log_in(gateway, issuer):
    """Follow the redirects as a browser would, and return the header with the session."""

    def cookies(reply):
        return {
            "cookie": "; ".join(re.findall(r"_oauth2_proxy\w*=[^;]+", reply.headers["set-cookie"]))
        }

    refused = gateway.request(URL)
    assert (refused.status, refused.headers["location"].partition("/authorize")[0]) == (302, ISSUER)
    with closing(HTTPConnection(issuer, 8080)) as connection:
        callback = send(connection, refused.headers["location"]).headers["location"]
    assert urlsplit(callback).hostname == HOST
    return cookies(gateway.request(callback, headers=cookies(refused)))


def status_on(connection):
    try:
        return send(connection, URL).status
    except (OSError, HTTPException):
        return 0


def test_no_request_reaches_the_app_without_a_login_from_the_first_write_to_the_last(
    kube, ns, new_namespace, start, tenant, successor, tmp_path
):
    new_namespace(HOME)
    issuer, _ = serve(kube, "issuer", 8080, "oidc-server", ISSUER)
    _, provider = serve(kube, "oauth2-proxy", 4180, "oauth2-proxy", *PROXY)
    backends(kube, ns, "web")
    gateways = tenant, successor
    hooks = start("expose_packages", settings=settings())
    reaches(kube, kube.create(package(entry("open", selector=None), namespace=ns, name="open")))
    for gateway in gateways:
        eventually(lambda g=gateway: g.request("https://open.uds.dev").status == 200)

    def policies():
        return kube.all("AuthorizationPolicy", labels="meshhooks.dev/login")

    anonymous = [partial(g.request, URL, headers=trick) for g in gateways for trick in TRICKS]
    neighbours = [partial(g.request, "https://open.uds.dev") for g in gateways]
    with (
        ExitStack() as stack,
        steady(*anonymous, pause=0.5) as refused,
        steady(*neighbours, pause=0.2) as answered,
    ):
        # These keep the filters that the gateway had before the policy.
        pooled = [stack.enter_context(closing(g.connect(URL))) for g in gateways]
        assert list(map(status_on, pooled)) == [404, 404]
        sso = [{"clientId": "web", "enableAuthserviceSelector": {"app": "web"}}]
        made = kube.create(package(entry("secret", selector=None), namespace=ns, sso=sso))
        said = condition(reaches(kube, made, timeout=120), "LoginReady")
        assert (said["status"], len(policies())) == ("True", 2)
        assert "SSO client is left to the administrator" in said["message"]

        for gateway in gateways:
            session = eventually(partial(log_in, gateway, issuer))
            echo = eventually(lambda g=gateway, own=session: g.request(URL, headers=own).echo)
            assert echo["headers"]["x-auth-request-email"] == "user@example.com"
        assert 200 not in map(status_on, pooled)

        given = tmp_path / "settings.json"
        given.write_text(json.dumps({"packages": settings()["packages"] | {"domain": "uds.dev"}}))
        assert "has oauth2-proxy, the provider" in meshhooks("doctor", "--config", given).stdout
        explained = meshhooks("explain", URL, "--config", given).stdout
        assert explained.count("Login: oauth2-proxy must first admit every request") == 2

        kube.delete(provider)
        for gateway in gateways:
            eventually(lambda g=gateway: g.request(URL, headers=session).status == 403)

        hooks.restart(settings(drainSeconds=3))
        kube.delete(made)
        eventually(lambda: not policies(), timeout=120)  # the sweep waits for a minute
        tenant.sync()
        assert tenant.request(URL, headers=session).status == 404

    print(refused, answered)
    assert {302, 403, 404} <= refused.keys() <= {302, 400, 403, 404}
    assert answered.keys() == {200}
