"""Where the API server is and how to prove who we are."""

import os
import ssl
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from meshhooks.cluster import tls, tokens
from meshhooks.errors import InputError

if TYPE_CHECKING:
    from meshhooks.cluster.kubeconfig import Selection
    from meshhooks.cluster.proxy import Proxy

_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


class Credentials(NamedTuple):
    server: str
    tls: Callable[[], ssl.SSLContext]  # asked for each connection, since certificates expire
    authorization: Callable[[], str | None]  # asked for each request, since tokens expire
    context: str = ""
    namespace: str = ""
    tls_name: str = ""
    proxy: "Proxy | None" = None
    impersonation: Sequence[tuple[str, str]] = ()
    compression: bool = True
    rejected: Callable[[], None] = lambda: None  # called after a 401


def of_runtime() -> Credentials:
    """Connect as shell-operator does, and never by the user's default kubeconfig."""
    if path := os.environ.get("KUBE_CONFIG"):
        return of_kubeconfig(path, os.environ.get("KUBE_CONTEXT"))
    return of_service_account()


def of_service_account() -> Credentials:
    """Connect as the pod's service account.

    It is two files and two variables. Importing `kubernetes` would double the time of a stop.
    """
    host = os.environ["KUBERNETES_SERVICE_HOST"]
    port = os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    try:
        context = tls.context(f"{_ACCOUNT}/ca.crt")
    except OSError as error:
        message = f"cannot use the service account in {_ACCOUNT}: {error}; mount its token"
        raise InputError(message) from None
    token = tokens.TokenFile(f"{_ACCOUNT}/token", f"{_ACCOUNT}/token")
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    return Credentials(server, lambda: context, token.authorization)


def of_kubeconfig(paths: str, context: str | None) -> Credentials:
    """Connect as kubectl would. `paths` is a list, as in $KUBECONFIG."""
    from meshhooks.cluster import kubeconfig

    kubeconfig.require_names(paths)
    try:
        found = _of_selection(kubeconfig.select(paths, context))
        found.authorization()  # a login that prompts or fails does so now, outside any deadline
    except InputError as error:
        raise InputError(f"cannot use the kubeconfig {paths}: {error}") from None
    return found


def _of_selection(selection: "Selection") -> Credentials:
    from meshhooks.cluster import identity, proxy

    server, context, cluster, user = selection
    if server.startswith("https://"):
        who = identity.of(user, cluster)
    else:  # kubectl sends no credential in the clear
        who = identity.Identity(lambda: tls.context(None), lambda: None)
    return Credentials(
        server=server,
        tls=who.tls,
        authorization=who.authorization,
        context=context.name,
        namespace=context.fields.get("namespace", ""),
        tls_name=cluster.fields.get("tls-server-name", ""),
        proxy=proxy.choose(server, cluster.fields.get("proxy-url", "")),
        impersonation=identity.impersonation(user.fields),
        compression="disable-compression" not in cluster.fields,
        rejected=who.rejected,
    )
