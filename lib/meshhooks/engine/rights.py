"""What a hook's bindings declare: the rights that it needs, and the writes that it may make."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from meshhooks.errors import InputError
from meshhooks.protocol import operations
from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.objects import Ref, group_of
from meshhooks.sdk.steps import Step, Write

# For each word of `Binding.writes`, its verbs and their subresources. `get` is for the live check.
# A stream needs `get`, and from Kubernetes 1.35 `create` too.
_VERBS = {
    "get": (("get", ""),),
    "create": (("create", ""),),
    "patch": (("get", ""), ("patch", "")),
    "status": (("get", ""), ("patch", "/status")),
    "delete": (("get", ""), ("delete", "")),
    "event": (),
    "exec": (("get", "/exec"), ("create", "/exec")),
    "signal": (("get", "/exec"), ("create", "/exec")),
    "http": (("get", "/portforward"), ("create", "/portforward")),
    "ephemeral": (("patch", "/ephemeralcontainers"),),
}


class Right(NamedTuple):
    verb: str
    group: str
    resource: str
    namespace: str  # empty for the whole cluster

    def __str__(self) -> str:
        resource = f"{self.resource}.{self.group}" if self.group else self.resource
        return f"{self.verb} {resource}" + (f" in {self.namespace}" if self.namespace else "")


def declares(bindings: Sequence[Binding]) -> bool:
    """Say whether a hook says what it writes. One that does not may write anything."""
    return any(binding.writes is not None for binding in bindings)


def check(binding: Binding) -> None:
    """Refuse a declaration that has a typo."""
    if isinstance(binding.writes, str) or set(binding.writes or ()) - set(_VERBS):
        words = "get, create, patch, status, delete and event"
        raise InputError(f"`writes` of the binding {binding.name} must be a tuple of {words}")


def to_read(binding: Binding) -> set[Right]:
    """Return the rights that a binding's watch needs."""
    group, plural = group_of(binding.api_version), binding.watch.resource
    return _placed(binding, [("list", group, plural), ("watch", group, plural)])


def to_write(binding: Binding) -> set[Right]:
    """Return the rights that a binding's writes need."""
    group, plural = group_of(binding.api_version), binding.watch.resource
    words = binding.writes or ()
    uses = [(verb, group, plural + part) for word in words for verb, part in _VERBS[word]]
    binding = binding._replace(namespaces=binding.writes_in or binding.namespaces)
    return _placed(binding, [*uses, ("create", "", "events")] if "event" in words else uses)


def to_look_up(binding: Binding) -> set[Right]:
    """Return the rights for the objects that a hook reads one at a time before it acts."""
    uses = [("get", group_of(version), plural) for version, plural in binding.looks_up]
    return _placed(binding, uses)


def undeclared(bindings: Sequence[Binding], subject: Ref, step: Step) -> str:
    """Say what a step would do that no binding declares, if anything."""
    for word, ref in _deeds(subject, step):
        if not any(_allows(binding, word, ref) for binding in bindings):
            return f"No binding of its hook has {word!r} in `writes` for {ref}, so it is refused."
    return ""


def _deeds(subject: Ref, step: Step) -> Iterator[tuple[str, Ref]]:
    yield from map(_deed, step.writes)
    yield from ((method.type, subject) for stop in step.stops for method in stop.methods)


def _deed(write: Write) -> tuple[str, Ref]:
    about = (write.event or {}).get("involvedObject")
    if about:
        namespace = write.target.namespace if about.get("namespace") else ""
        return "event", Ref(about["apiVersion"], about["kind"], namespace, about["name"])
    line = dict(write.operation)
    if "object" in line:
        return "create", write.target
    if operations.deleted(write.operation):
        return "delete", write.target
    return str(line.get("subresource") or "patch").lstrip("/"), write.target


def _allows(binding: Binding, word: str, ref: Ref) -> bool:
    if binding.kind != ref.kind or word not in (binding.writes or ()):
        return False
    in_reach = not binding.namespaces or ref.namespace in binding.namespaces
    return in_reach and group_of(binding.api_version) == group_of(ref.api_version)


def _placed(binding: Binding, uses: list[tuple[str, str, str]]) -> set[Right]:
    return {Right(*use, namespace) for use in uses for namespace in binding.namespaces or ("",)}
