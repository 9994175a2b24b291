"""Where the API server is and how to prove who we are."""

import os
import ssl
from collections.abc import Callable
from typing import NamedTuple

from meshhooks.errors import InputError

_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


class Credentials(NamedTuple):
    server: str
    tls: ssl.SSLContext
    authorization: Callable[[], str | None]  # asked for each request, since tokens expire
    context: str = ""
    namespace: str = ""
    tls_name: str = ""
    proxy: str = ""


def of_runtime() -> Credentials:
    """As shell-operator connects, and never by the user's default kubeconfig."""
    if path := os.environ.get("KUBE_CONFIG"):
        return of_kubeconfig(path, os.environ.get("KUBE_CONTEXT"))
    return of_service_account()


def of_service_account() -> Credentials:
    """Two files and two variables. Importing `kubernetes` to read them would double the time of a stop."""

    def bearer() -> str:
        with open(f"{_ACCOUNT}/token", encoding="utf-8") as file:
            return f"Bearer {file.read().strip()}"

    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    try:
        tls = ssl.create_default_context(cafile=f"{_ACCOUNT}/ca.crt")
    except OSError as error:
        raise InputError(f"cannot use the service account in {_ACCOUNT}: {error}; mount its token") from None
    return Credentials(f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}", tls, bearer)


def of_kubeconfig(paths: str, context: str | None) -> Credentials:
    """`paths` is a list, as in $KUBECONFIG."""
    from urllib.parse import urlsplit
    from urllib.request import getproxies, proxy_bypass

    from kubernetes.client import Configuration
    from kubernetes.config.kube_config import KubeConfigLoader, KubeConfigMerger

    found = Configuration()
    try:
        merged = KubeConfigMerger(paths).config
        if merged is None:
            raise FileNotFoundError("no such file")
        loader = KubeConfigLoader(merged, active_context=context or None, config_base_path=None)
        loader.load_and_set(found)
        tls = ssl.create_default_context(cafile=found.ssl_ca_cert)
        if found.cert_file:
            tls.load_cert_chain(found.cert_file, found.key_file)
    except Exception as error:  # the loader raises whatever a broken file leads it to
        cause = " ".join(str(error).split())
        raise InputError(f"cannot use the kubeconfig {paths}: {cause}") from None
    # Python 3.13 turned strict checks on, which the certificates of many clusters fail.
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if not found.verify_ssl:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE

    def authorization() -> str | None:
        return next((auth["value"] for auth in found.auth_settings().values()), None)

    chosen = loader.current_context
    cluster = merged["clusters"].get_with_name(chosen["context"]["cluster"])["cluster"]
    host = urlsplit(found.host).hostname or ""
    direct = host in ("localhost", "127.0.0.1", "::1") or proxy_bypass(host)
    proxy = cluster.safe_get("proxy-url") or ("" if direct else getproxies().get("https", ""))
    namespace = chosen["context"].get("namespace") or ""
    return Credentials(found.host, tls, authorization, chosen["name"], namespace, found.tls_server_name or "", proxy)
