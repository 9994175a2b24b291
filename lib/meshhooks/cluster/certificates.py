"""The certificates that a kubeconfig names or holds, as a TLS context."""

import os
import ssl

from kubernetes.config.kube_config import FileOrData

from meshhooks.cluster import tls
from meshhooks.errors import InputError
from meshhooks.protocol.objects import Json


def trusting(fields: Json, key: str = "certificate-authority") -> ssl.SSLContext:
    """Build a context that trusts the CA in `key` or `key`-data, or else the system's."""
    authority = file_of(fields, key)
    insecure = fields.get("insecure-skip-tls-verify")
    if authority and insecure:
        raise InputError(f"{key} and insecure-skip-tls-verify are both set; remove one")
    try:
        return tls.context(authority, verify=not insecure)
    except OSError:
        raise InputError(f"{key} holds no certificate in PEM form; replace it") from None


def present(context: ssl.SSLContext, user: Json) -> None:
    """Have the context present the user's client certificate, if there is one."""
    certificate = file_of(user, "client-certificate")
    if not certificate:
        return
    key = file_of(user, "client-key")
    if not key:
        raise InputError("the client certificate has no key; set client-key or client-key-data")
    try:
        context.load_cert_chain(certificate, key, password="")  # or OpenSSL would ask for one
    except OSError:
        need = "give a matching pair in PEM form, with no passphrase"
        raise InputError(f"the client certificate and its key cannot be used; {need}") from None


def file_of(fields: Json, key: str) -> str | None:
    """Return the file that `key` names, or a temporary one with what `key`-data holds."""
    if key in fields and f"{key}-data" in fields:
        raise InputError(f"{key} and {key}-data are both set; remove one")
    # The path is not shown, since it may be a key that was meant for the other field.
    if key in fields and not (os.path.isfile(fields[key]) and os.access(fields[key], os.R_OK)):
        raise InputError(f"{key} names no file that can be read; correct it, or use {key}-data")
    try:
        path: str | None = FileOrData(fields, key).as_file()
    except ValueError:
        raise InputError(f"{key}-data is not base64; encode the PEM file with `base64`") from None
    except OSError as error:
        cause = f"{key}-data needs a temporary file: {error.strerror}"
        raise InputError(f"{cause}; set TMPDIR to a writable folder") from None
    return path
