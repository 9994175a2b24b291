"""The TLS set-up of every connection. It trusts what Go, and so kubectl, trusts."""

import ssl


def context(authority: str | None, *, verify: bool = True) -> ssl.SSLContext:
    """Build a client's context that trusts the file `authority`, or else the system's CAs."""
    tls = ssl.create_default_context(cafile=authority)
    # Python 3.13 turned strict checks on, which a CA with no key identifiers fails.
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    # Any certificate in the file is an anchor, even one that is not self-signed.
    tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    tls.hostname_checks_common_name = False
    if not verify:
        tls.check_hostname = False
        tls.verify_mode = ssl.CERT_NONE
    return tls
