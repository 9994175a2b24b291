"""The %COMMAND(ARGUMENT)% syntax of a header value, which istiod and Envoy each read their way.

The commands that a value may have tell only of the request, its connection and its backend. Envoy's
others can read the gateway's environment, its configuration or what its filters know, which are no
tenant's.
"""

import re
from typing import NamedTuple

from meshhooks.packages.validation.faults import quoted

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")

# istiod does not know the commands, only their outline. An argument is text up to the first `)`,
# or else a list of JSON strings; a quote in the text is taken for the end of such a string.
_TEXT = r'(?:[^\\)"]|\\.)*'
_ISTIOD_ARGUMENT = rf' *(?:\[ *"|[^\[ ]){_TEXT}(?:" *, *"{_TEXT})*(?:" *\] *)?\)'
_ISTIOD_VALUE = re.compile(rf"(?:[^%]|%%|%[^%][^%(]*(?:\({_ISTIOD_ARGUMENT} *)?%)*")

_ENVOY_TOKEN = re.compile(r"%%|%(?:([A-Z0-9_]+)(?:\((.*?)\))?(?::([0-9]+))?%)?")
# Envoy first translates these older forms, wherever they stand, even within an argument.
_OLD_FORM = re.compile(r"%((?:UPSTREAM|DYNAMIC)_METADATA|PER_REQUEST_STATE)\(")
_MAX_LENGTH_DIGITS = 19

_STRAY_PERCENT = "has a % that starts no %COMMAND%; write %% for a percent sign"


class _Command(NamedTuple):
    argument: str = ""  # a pattern
    example: str = ""
    takes_length: bool = False


_WITHOUT_ARGUMENT = """
    BYTES_RECEIVED BYTES_SENT DURATION GRPC_STATUS_NUMBER PROTOCOL REQUEST_DURATION
    REQUEST_HEADERS_BYTES REQUEST_TX_DURATION RESPONSE_CODE RESPONSE_DURATION RESPONSE_FLAGS
    RESPONSE_FLAGS_LONG RESPONSE_HEADERS_BYTES RESPONSE_TX_DURATION ROUNDTRIP_DURATION SPAN_ID
    STREAM_ID TLS_JA3_FINGERPRINT TLS_JA4_FINGERPRINT TRACE_ID UNIQUE_ID

    DOWNSTREAM_DIRECT_LOCAL_ADDRESS DOWNSTREAM_DIRECT_LOCAL_PORT DOWNSTREAM_DIRECT_REMOTE_ADDRESS
    DOWNSTREAM_DIRECT_REMOTE_PORT DOWNSTREAM_HANDSHAKE_DURATION DOWNSTREAM_LOCAL_ADDRESS
    DOWNSTREAM_LOCAL_PORT DOWNSTREAM_REMOTE_ADDRESS DOWNSTREAM_REMOTE_PORT DOWNSTREAM_TLS_CIPHER
    DOWNSTREAM_TLS_VERSION

    DOWNSTREAM_PEER_CERT DOWNSTREAM_PEER_CHAIN_FINGERPRINTS_1 DOWNSTREAM_PEER_CHAIN_FINGERPRINTS_256
    DOWNSTREAM_PEER_CHAIN_SERIALS DOWNSTREAM_PEER_DNS_SAN DOWNSTREAM_PEER_EMAIL_SAN
    DOWNSTREAM_PEER_FINGERPRINT_1 DOWNSTREAM_PEER_FINGERPRINT_256 DOWNSTREAM_PEER_IP_SAN
    DOWNSTREAM_PEER_ISSUER DOWNSTREAM_PEER_OTHERNAME_SAN DOWNSTREAM_PEER_SERIAL
    DOWNSTREAM_PEER_SUBJECT DOWNSTREAM_PEER_URI_SAN

    UPSTREAM_CLUSTER UPSTREAM_HOST UPSTREAM_PROTOCOL UPSTREAM_REMOTE_ADDRESS UPSTREAM_REMOTE_PORT
    UPSTREAM_REQUEST_ATTEMPT_COUNT
"""
_TIMES = "DOWNSTREAM_PEER_CERT_V_END DOWNSTREAM_PEER_CERT_V_START START_TIME START_TIME_LOCAL"
_WITH_ANY_ARGUMENT_OR_NONE = """
    DOWNSTREAM_DIRECT_LOCAL_ADDRESS_WITHOUT_PORT DOWNSTREAM_DIRECT_REMOTE_ADDRESS_WITHOUT_PORT
    DOWNSTREAM_LOCAL_ADDRESS_WITHOUT_PORT DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT
    UPSTREAM_REMOTE_ADDRESS_WITHOUT_PORT
"""
_WITH_A_HEADER = "REQ REQUEST_HEADER RESP RESPONSE_HEADER RESPONSE_TRAILER TRAILER"

_HEADER = r"(:?[-!#$%&'*+.^_`|~A-Za-z0-9]+)?"
_NO_LINE_BREAK = r"(?!.*%[-_0^#]*[1-9]*[EO]?n).*"  # strftime's %n

# With the argument that Envoy 1.38 takes for each.
COMMANDS = {
    **dict.fromkeys(_WITHOUT_ARGUMENT.split(), _Command()),
    **dict.fromkeys(_TIMES.split(), _Command(_NO_LINE_BREAK, "(%s)")),
    **dict.fromkeys(_WITH_ANY_ARGUMENT_OR_NONE.split(), _Command(".*")),
    **dict.fromkeys(
        _WITH_A_HEADER.split(), _Command(rf"(?=.){_HEADER}(\?{_HEADER})?", "(x-request-id)", True)
    ),
    "COMMON_DURATION": _Command("[^:]*:[^:]*(:[mun]s)?", "(DS_RX_BEG:US_RX_END:ms)"),
    "GRPC_STATUS": _Command("(CAMEL_STRING|SNAKE_STRING|NUMBER)?", "(NUMBER)"),
    "PATH": _Command("(WQ|NQ)?(:(ORIG|PATH|ORIG_OR_PATH)?(:.*)?)?", "(NQ:ORIG)", True),
    "QUERY_PARAM": _Command(".+", "(NAME)", True),
    "QUERY_PARAMS": _Command("(ORIG|DECODED)?", "(DECODED)", True),
    "REQUESTED_SERVER_NAME": _Command(
        "(SNI_ONLY|SNI_FIRST|HOST_FIRST)?(:(ORIG|HOST|ORIG_OR_HOST)?(:.*)?)?", "(SNI_FIRST:HOST)"
    ),
}


def istiod_problem(value: str) -> str | None:
    """Say why istiod would refuse this header value."""
    if _CONTROL.search(value):
        return "has a line break or another control character; remove it"
    if _ISTIOD_VALUE.fullmatch(value):
        return None
    if re.search(r"%[A-Z0-9_]+\(", value):
        return (
            "is not as Istio takes it; write %COMMAND(ARGUMENT)% with no length and no quote or "
            "bracket in the argument, and %% for a percent sign"
        )
    return _STRAY_PERCENT


def problem(value: str) -> str | None:
    """Say why Envoy would reject this header value, or why it may not have it."""
    if old := _OLD_FORM.search(value):
        return _command_problem(old[1], "", has_length=False)
    for token in _ENVOY_TOKEN.finditer(value):
        name, argument, length = token[1], token[2] or "", token[3] or ""
        if token[0] == "%%":
            continue
        if not name or len(length.lstrip("0")) > _MAX_LENGTH_DIGITS:
            return _STRAY_PERCENT
        if found := _command_problem(name, argument, has_length=bool(length)):
            return found
    return None


def _command_problem(name: str, argument: str, *, has_length: bool) -> str | None:
    command = COMMANDS.get(name)
    if command is None:
        return (
            f"has {quoted(f'%{name}%')}, which is no command that tells of the request; "
            "use one such as %DOWNSTREAM_REMOTE_ADDRESS%, or write %% for a percent sign"
        )
    if not re.fullmatch(command.argument, argument):
        return f"gives %{name}% an argument that Envoy rejects; write %{name}{command.example}%"
    if has_length and not command.takes_length:
        return f"gives %{name}% a length, which it does not take; remove it"
    return None
