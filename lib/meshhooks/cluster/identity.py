"""Who a kubeconfig's user is to the server: which credential counts, and whom it acts as."""

import ssl
from base64 import b64encode
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import quote

from meshhooks.cluster import certificates, oidc, plugin, tokens
from meshhooks.cluster.kubeconfig import Entry
from meshhooks.errors import InputError
from meshhooks.protocol.objects import Json

_REPLACEMENTS = {"gcp": "gke-gcloud-auth-plugin", "azure": "kubelogin"}


class Identity(NamedTuple):
    tls: Callable[[], ssl.SSLContext]
    authorization: Callable[[], str | None]
    rejected: Callable[[], None] = lambda: None


def of(user: Entry, cluster: Entry) -> Identity:
    """Choose the user's credential as kubectl does: a plugin runs only if there is no other."""
    fields = user.fields
    if "exec" in fields and "auth-provider" in fields:
        raise InputError("exec and auth-provider are both set; remove one")
    authorization = _authorization(user)
    certificate = fields.keys() & {"client-certificate", "client-certificate-data"}
    if "exec" in fields and not (authorization or certificate):
        program = plugin.Plugin(user, cluster)
        return Identity(lambda: program.tls, program.authorization, program.rejected)
    tls = certificates.trusting(cluster.fields)
    certificates.present(tls, fields)
    return Identity(lambda: tls, authorization or (lambda: None))


def impersonation(user: Json) -> list[tuple[str, str]]:
    """Return the headers for `as` and the fields that go with it."""
    if "as" not in user:
        if user.keys() & {"as-uid", "as-groups", "as-user-extra"}:
            raise InputError("as-uid, as-groups and as-user-extra need a user; set `as`")
        return []
    headers = [("Impersonate-User", user["as"])]
    if "as-uid" in user:
        headers.append(("Impersonate-Uid", user["as-uid"]))
    headers += [("Impersonate-Group", group) for group in user.get("as-groups", ())]
    for key, values in user.get("as-user-extra", {}).items():
        name = "Impersonate-Extra-" + quote(str(key), safe="!#$&'*+^`|")
        headers += [(name, value) for value in values or ()]
    # A blank name would be sent as no name, and the server would then not impersonate.
    if not user["as"].strip() or not all(value.isprintable() for _, value in headers):
        raise InputError("`as` is blank, or it or an as- field has a line break; correct it")
    return headers


def _authorization(user: Entry) -> Callable[[], str] | None:
    fields = user.fields
    if fields.keys() & {"token", "tokenFile"} and fields.keys() & {"username", "password"}:
        raise InputError("a token and a username or password are both set; remove one")
    inline = tokens.bearer(fields["token"], "token") if "token" in fields else ""
    if "tokenFile" in fields:
        return tokens.TokenFile(fields["tokenFile"], "tokenFile", inline).authorization
    if inline:
        return lambda: inline
    if "username" in fields:
        login = f"{fields['username']}:{fields.get('password', '')}"
        return lambda: f"Basic {b64encode(login.encode()).decode()}"
    if "auth-provider" not in fields:
        return None
    name = fields["auth-provider"].get("name")
    if name != "oidc":
        replacement = _REPLACEMENTS.get(name, "that replaces it")
        fix = f"use the exec plugin {replacement}"
        raise InputError(f"the auth-provider {name!r} works neither here nor in kubectl; {fix}")
    return oidc.Provider(user).authorization
