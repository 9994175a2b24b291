"""One line of an access log: Envoy's in Istio's default formats, or ztunnel's."""

import json
import re
from typing import NamedTuple

from meshhooks.protocol.objects import Json

# Why a line shows no call to write a rule for.
UNREADABLE = "the line is cut, or in another format"
DENIED = "a proxy denied the call"
FAILED = "the call reached nothing"
DETOUR = "the call went through a waypoint or another tunnel"
FORWARDED = "X-Forwarded-For hides the caller, whose own log shows the call"
# These two count only where the callee has a proxy.
UNANSWERED = "the callee's proxy may have denied the call, which its own log shows"
PLAIN_TEXT = "a sidecar called past the Services, with no identity for an entry to name"

_KUBECTL = re.compile(r"\ufeff?(?:\[pod/\S+\] )?(?:\d{4}-\d\d-\d\dT\S+ +)?")
_ENVOY = re.compile(r'\[(\d{4}-\d\d-\d\dT[^\] ]+)\]\s"')
_OUTCOME = re.compile(r'\S+ \S+ \S+" (\d+) (\S+) ([^"]*)"[^"]*" \d+ (\d+) ')
_ZTUNNEL = re.compile(r"(?:(\S+)\s+)?([a-z]+)\s+access\s+(connection\s[a-z]+)")
_PAIR = re.compile(r'(?<!\S)([\w.]+)=(?:"((?:[^"\\]|\\.)*)"|([^\s"]+))')
_SOCKET = re.compile(r"(?:envoy://\w+/)?(?:([0-9.]+)|\[([0-9a-f:.]+)\]):([0-9]{1,5})")
_AFTER_THE_HOST = (
    "upstream_cluster",
    "upstream_local_address",
    "downstream_local_address",
    "downstream_remote_address",
)
_NOT_CONNECTED = {"UF", "UH", "UO", "NR", "NC"}  # of Envoy's response flags


class End(NamedTuple):
    address: str = ""
    port: int = 0
    namespace: str = ""  # only ztunnel names pods
    pod: str = ""

    def __str__(self) -> str:
        return f"{self.namespace}/{self.pod}" if self.pod else self.address or "?"


class Line(NamedTuple):
    caller: End = End()
    callee: End = End()
    time: str = ""
    is_inbound: bool = False  # the callee's proxy wrote it
    flaw: str = ""
    # Where Envoy does not log its own address: the one that `caller` dialled, which is a
    # Service's if the proxy is that caller's sidecar, and the proxy's own if it is a gateway.
    dialled: End | None = None


def parse(text: str) -> Line | None:
    """Return None for a line of any other log."""
    prefix = _KUBECTL.match(text)
    text = text[prefix.end() if prefix else 0 :].strip()
    if text.startswith("{"):
        return _of_json(text)
    if start := _ENVOY.match(text):
        return _of_envoy_text(start[1], text[start.end() :])
    if start := _ZTUNNEL.match(text):
        pairs = {key: quoted or bare for key, quoted, bare in _PAIR.findall(text)}
        return _of_ztunnel(pairs | {"time": start[1], "level": start[2], "message": start[3]})
    return None


def _of_json(text: str) -> Line | None:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        marks = '"scope":"access"', '"upstream_', '"downstream_', '"bytes_sent"', '"authority"'
        return Line(flaw=UNREADABLE) if any(mark in text for mark in marks) else None
    if record.get("scope") == "access":
        return _of_ztunnel(record)
    if all(key in record for key in _AFTER_THE_HOST):
        return _of_envoy(record)
    return Line(flaw=UNREADABLE) if "upstream_cluster" in record else None


def _of_envoy_text(time: str, text: str) -> Line:
    """Read from both ends, since the headers in the middle are the caller's to choose."""
    outcome, (middle, _, end) = _OUTCOME.match(text), text.rpartition('" ')
    if not outcome or '"' in end or len(end.split()) < len(_AFTER_THE_HOST) + 2:
        return Line(flaw=UNREADABLE)
    keys = "response_code", "response_flags", "response_code_details", "bytes_sent"
    record = dict(zip(keys, outcome.groups(), strict=True))
    record |= zip(_AFTER_THE_HOST, end.split(), strict=False)
    return _of_envoy(record | {"start_time": time, "upstream_host": middle.rpartition('"')[2]})


def _of_envoy(record: Json) -> Line:
    def text(key: str) -> str:
        return str(record.get(key) or "-")

    cluster, flags = text("upstream_cluster"), set(text("response_flags").split(","))
    remote, local = (_end(text(f"downstream_{side}_address")) for side in ("remote", "local"))
    host, own = _end(text("upstream_host")), _end(text("upstream_local_address"))
    is_inbound = cluster.startswith(("inbound|", "InboundPassthroughCluster", "-"))
    line = Line(remote, local, text("start_time"), is_inbound)
    details = text("response_code_details") + text("connection_termination_details")
    if "rbac_access_denied" in details or "UAEX" in flags or cluster == "BlackHoleCluster":
        return line._replace(flaw=DENIED)
    if flags & _NOT_CONNECTED or text("upstream_host") == "-":
        return line._replace(flaw=FAILED)
    if not is_inbound:
        # No flag says so if the caller gives up while a firewall still drops the packets.
        if text("upstream_local_address") == "-":
            return line._replace(flaw=FAILED)
        if not host.address or not cluster.startswith(("outbound|", "PassthroughCluster")):
            return line._replace(flaw=DETOUR)
        line = line._replace(callee=host, dialled=None if own.address else local)
        line = line._replace(caller=own) if own.address else line
    if line.caller.address and not line.caller.port and not line.dialled:
        return line._replace(flaw=FORWARDED)
    if cluster.startswith("PassthroughCluster"):
        return line._replace(flaw=PLAIN_TEXT)
    code = text("response_code")
    is_silent = code in ("0", "-") and text("bytes_sent") in ("0", "-")
    is_in_doubt = code == "403" or is_silent or flags & {"UC", "UR"}
    return line._replace(flaw=UNANSWERED) if is_in_doubt and not is_inbound else line


def _of_ztunnel(record: Json) -> Line | None:
    def text(key: str) -> str:
        return str(record.get(key) or "")

    if text("message") == "connection opened":  # its outcome gets a line too
        return None
    error = text("error")
    if not error and (text("level") != "info" or not text("duration")):
        return Line(flaw=UNREADABLE)
    caller, callee = (
        _end(text(f"{side}.addr"), text(f"{side}.namespace"), text(f"{side}.workload"))
        for side in ("src", "dst")
    )
    line = Line(caller, callee, text("time"), text("direction") == "inbound")
    if target := text("dst.hbone_addr"):
        if _end(target).address != callee.address:
            return line._replace(flaw=DETOUR)
        line = line._replace(callee=callee._replace(port=_end(target).port))
    if any(words in error for words in ("policy rejection", "policy change", "401 Unauthorized")):
        return line._replace(flaw=DENIED)
    # A connection that carried data and was then reset is a call like any other.
    is_empty = {text("bytes_sent"), text("bytes_recv")} <= {"", "0"}
    return line._replace(flaw=FAILED) if error and is_empty else line


def _end(socket: str, namespace: str = "", pod: str = "") -> End:
    found = _SOCKET.fullmatch(socket)
    if not found or int(found[3]) > 65535:
        return End()
    return End(found[1] or found[2], int(found[3]), namespace, pod)
