"""Credentials that expire: those of exec plugins, and OIDC tokens."""

import json
import logging
import os
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

from meshhooks.cluster import connect
from meshhooks.cluster.api import ApiError, UnavailableError
from meshhooks.errors import InputError
from tests.transport import sites
from tests.transport.cases import BOB, FRESH, RENEWED, TOKEN, bearer
from tests.transport.servers import Answer
from tests.transport.sites import PAST, SECRET, V1, data, jwt, pem

site = sites.site


@pytest.mark.parametrize("expiry", [None, "1970-01-01T00:01:00Z"])
def test_a_plugins_token_is_kept_however_short_its_life(expiry, site, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 59)
    api = site.api(site.plugin(TOKEN | {"expirationTimestamp": expiry}))
    api.headers()
    api.headers()
    assert len(site.plugin_runs()) == 1


def test_an_expired_token_is_replaced(site):
    api = site.api(site.plugin(TOKEN | {"expirationTimestamp": PAST}))
    site.plugin({"token": "second"})
    assert ("Authorization", "Bearer second") in api.headers()


def test_a_renewed_certificate_gets_a_new_connection(site):
    api = site.api(site.plugin(BOB | {"expirationTimestamp": PAST}))
    api.request("GET", "/probe")
    site.plugin(BOB | {"clientCertificateData": pem("alice.crt")})
    api.request("GET", "/probe")
    assert [seen.certificate for seen in site.server.seen] == ["bob", "alice"]


@pytest.mark.parametrize(("status", "token"), [(401, "second"), (403, SECRET)])
def test_a_rejected_token_is_replaced(status, token, site):
    api = site.api(site.plugin(TOKEN))
    site.plugin({"token": "second"})
    site.server.answers = [Answer(status)]
    with pytest.raises(ApiError):
        api.request("GET", "/probe")
    assert ("Authorization", f"Bearer {token}") in api.headers()


def test_a_plugin_that_fails_in_mid_run_stops_the_request(site):
    api = site.api(site.plugin(TOKEN | {"expirationTimestamp": PAST}))
    site.plugin(TOKEN, exit_status=1)
    with pytest.raises(UnavailableError, match=r"no credentials for .*plugin failed") as failure:
        api.request("GET", "/probe")
    assert SECRET not in str(failure.value)
    assert site.server.seen == []


def test_a_plugin_gets_our_folder_and_its_arguments_and_variables(site):
    site.api(site.plugin(TOKEN, args=["a b", ""], env=[{"name": "GREETING", "value": "hello"}]))
    assert (site.folder / "call").read_text().splitlines() == [os.getcwd(), "hello", "a b", ""]


def test_a_bare_command_is_looked_up_on_the_path(site, monkeypatch):
    user = site.plugin(TOKEN, command="login")
    (site.folder / "plugin").rename(site.folder.parent / "login")
    for name in ("output", "status"):
        (site.folder / name).rename(site.folder.parent / name)
    monkeypatch.setenv("PATH", str(site.folder.parent), prepend=os.pathsep)
    assert ("Authorization", f"Bearer {SECRET}") in site.api(user).headers()


def test_what_a_failed_plugin_says_is_shown_but_is_not_in_the_error(site, capfd):
    user = site.plugin(TOKEN, command="sh", args=["-c", "echo session over >&2; exit 3"])
    with pytest.raises(InputError, match="plugin sh failed") as failure:
        site.api(user)
    assert "session over" not in str(failure.value)
    assert "returned 3. session over" in capfd.readouterr().err


def test_a_plugin_that_fails_in_a_terminal_is_refused(site, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setattr(sys, "stdin", None)
    with pytest.raises(InputError, match="plugin failed"):
        site.api(site.plugin(TOKEN, exit_status=1))
    assert site.plugin_runs()[0]["spec"]["interactive"]


def test_a_plugins_prompt_reaches_the_terminal_when_our_output_is_piped(site):
    script = (
        "import fcntl, sys, termios; fcntl.ioctl(2, termios.TIOCSCTTY, 0);"
        "from meshhooks.cluster import connect; connect.of_kubeconfig(sys.argv[1], None)"
    )
    user = site.plugin(TOKEN, command="sh", args=["-c", "echo enter the code >&2; cat output"])
    command = [sys.executable, "-c", script, site.config(user)]
    ours, theirs = os.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
        subprocess.check_output(command, stderr=terminal, cwd=site.folder, start_new_session=True)
        os.write(theirs, b"the end")
        assert b"enter the code" in screen.read(1000)


@pytest.mark.parametrize(("mode", "interactive"), [(None, True), (None, False), ("Always", True)])
def test_a_plugin_is_told_whether_it_may_ask(mode, interactive, site, monkeypatch):
    monkeypatch.setattr(os, "isatty", lambda descriptor: interactive and descriptor < 2)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: interactive)
    monkeypatch.setattr(sys, "stdin", None)
    site.api(site.plugin(TOKEN, interactiveMode=mode))
    spec = {"interactive": interactive}
    assert site.plugin_runs() == [{"apiVersion": V1, "kind": "ExecCredential", "spec": spec}]


@pytest.mark.parametrize(
    ("mode", "terminal", "read"), [(None, True, "typed"), (None, False, ""), ("Never", True, "")]
)
def test_a_plugin_reads_our_input_only_from_a_terminal(mode, terminal, read, site):
    """Other input is a user's manifests, which `-f -` has yet to read."""
    script = (
        f"import os, sys; os.isatty = lambda descriptor: {terminal} and descriptor == 0;"
        "from meshhooks.cluster import connect; connect.of_kubeconfig(sys.argv[1], None)"
    )
    user = site.plugin(
        TOKEN, command="sh", args=["-c", "cat >read; cat output"], interactiveMode=mode
    )
    command = [sys.executable, "-c", script, site.config(user)]
    subprocess.run(command, input=b"typed", cwd=site.folder, check=True)
    assert (site.folder / "read").read_text() == read


def test_a_plugin_may_ask_for_the_cluster(site):
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}
    site.api(site.plugin(TOKEN, provideClusterInfo=True), {"extensions": [extension]})
    assert site.plugin_runs()[0]["spec"]["cluster"] == {
        "server": site.server.url,
        "certificate-authority-data": data("ca.crt"),
        "config": {"audience": "a"},
        "certificate-authority": str(site.folder / "ca.crt"),
        "extensions": [extension],
    }


def test_an_oidc_token_is_renewed_once_and_saved(site):
    issuer = site.serve()
    site.api(site.oidc(issuer, RENEWED)).request("GET", "/probe")
    discovery, renewal = issuer.seen
    assert discovery.path == "/.well-known/openid-configuration"
    assert dict(parse_qsl(renewal.body.decode())) == {
        "grant_type": "refresh_token",
        "refresh_token": f"old-{SECRET}",
        "client_id": "cli",
        "client_secret": SECRET,
    }
    assert renewal.identity == {"authorization": ["Basic Y2xpOnMzY3IzdA=="]}
    assert site.server.seen[0].identity == bearer(FRESH)
    assert site.saved_oidc()["id-token"] == FRESH
    assert site.saved_oidc()["refresh-token"] == "new"
    assert not (site.folder / "config.lock").exists()


def test_a_public_client_with_no_id_token_gets_one_and_keeps_its_refresh_token(site):
    issuer, changes = site.serve(), {"client-secret": None, "id-token": None}
    site.api(site.oidc(issuer, Answer(body={"access_token": "a", "id_token": FRESH}), changes))
    assert b"&client_id=cli" in issuer.seen[1].body
    assert site.saved_oidc()["refresh-token"] == f"old-{SECRET}"


def test_saving_keeps_the_files_mode_and_quotes_what_kubectl_would_misread(site):
    os.chmod(site.config(), 0o640)
    site.api(site.oidc(site.serve(), RENEWED) | {"as": "y"})
    assert (site.folder / "config").stat().st_mode & 0o777 == 0o640
    assert "as: 'y'" in (site.folder / "config").read_text()


def test_a_token_that_another_process_renewed_is_taken_from_the_file(site, monkeypatch):
    issuer = site.serve()
    monkeypatch.setattr(time, "time", lambda: 0)
    api = site.api(site.oidc(issuer, RENEWED, {"id-token": jwt(60)}))
    site.config(site.oidc(issuer, RENEWED, {"id-token": FRESH}))
    monkeypatch.setattr(time, "time", lambda: 51)
    assert ("Authorization", f"Bearer {FRESH}") in api.headers()
    assert issuer.seen == []


def test_a_refresh_token_is_not_spent_while_the_file_is_locked(site):
    issuer, lock = site.serve(), site.write("config.lock", "")
    with pytest.raises(InputError, match=r"config\.lock is in the way"):
        site.api(site.oidc(issuer, RENEWED))
    assert issuer.seen == []
    assert os.path.exists(lock)


def test_a_refresh_token_is_not_spent_if_the_file_cannot_be_written(site, monkeypatch):
    issuer = site.serve()
    api = site.api(site.oidc(issuer, RENEWED, {"id-token": FRESH}))
    (site.folder / "config").unlink()
    monkeypatch.setattr(time, "time", lambda: 2**33)
    with pytest.raises(UnavailableError, match="cannot be saved"):
        api.headers()
    assert issuer.seen == []


def test_an_issuer_behind_a_proxy_is_left_to_kubectl(site, monkeypatch):
    proxy, issuer = site.serve(None), site.serve()
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    changes = {"idp-issuer-url": f"https://0.0.0.0:{issuer.server_port}"}
    with pytest.raises(InputError, match="behind a proxy; run a kubectl command"):
        site.api(site.oidc(issuer, RENEWED, changes))
    assert proxy.seen == issuer.seen == []


@pytest.mark.parametrize("changes", [{}, {"idp-certificate-authority-data": None}])
def test_a_refresh_token_goes_to_no_untrusted_endpoint(changes, site, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(site.folder / "ca.crt"))
    issuer, stranger = site.serve(), site.serve("under-bare-ca")
    user = site.oidc(issuer, RENEWED, changes)
    issuer.answers = [Answer(body={"token_endpoint": stranger.url})]
    with pytest.raises(InputError, match="certificate is not trusted"):
        site.api(user)
    assert len(issuer.seen) == 1
    assert stranger.seen == []


def test_a_refused_discovery_is_an_error_and_leaves_the_file_alone(site):
    issuer = site.serve()
    user = site.oidc(issuer, RENEWED)
    issuer.answers = [Answer(404)]
    with pytest.raises(InputError, match="the issuer refused"):
        site.api(user)
    assert site.saved_oidc() == user["auth-provider"]["config"]


def test_a_renewal_changes_only_the_users_own_file(site):
    own = {"users": site.document(site.oidc(site.serve(), RENEWED))["users"], "other": "kept"}
    first = site.write("first", "# a comment\n" + json.dumps(site.document() | {"users": []}))
    before = Path(first).read_text()
    connect.of_kubeconfig(f"{first}:{site.write('config', own)}", None)
    assert Path(first).read_text() == before
    assert site.saved_oidc()["refresh-token"] == "new"
    assert "other: kept" in (site.folder / "config").read_text()


def test_a_renewal_logs_no_secret(site, caplog):
    caplog.set_level(logging.DEBUG)
    site.api(site.oidc(site.serve(), RENEWED))
    assert "/token" in caplog.text
    assert SECRET not in caplog.text


@pytest.mark.parametrize(
    ("answer", "changes", "cause"),
    [
        (Answer(400, {"error": SECRET}), {}, "was not renewed .*OAuth2Error"),
        (Answer(body={"access_token": SECRET}), {}, "was not renewed .*run a kubectl command"),
        (RENEWED, {"idp-certificate-authority-data": None}, "certificate is not trusted"),
        (RENEWED, {"refresh-token": None}, "there is no refresh-token"),
        (RENEWED, {"id-token": SECRET}, "is not a JWT"),
    ],
)
def test_a_failed_renewal_names_its_cause_and_no_secret(answer, changes, cause, site):
    with pytest.raises(InputError, match=cause) as failure:
        site.api(site.oidc(site.serve(), answer, changes))
    assert SECRET not in str(failure.value)
    assert not (site.folder / "config.lock").exists()
