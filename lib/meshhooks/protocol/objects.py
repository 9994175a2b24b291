"""How every layer names a Kubernetes object."""

from typing import Any, NamedTuple

Json = dict[str, Any]


class Ref(NamedTuple):
    """One object.

    `uid` is empty for a manifest that has not been applied, and for what we create.
    """

    api_version: str
    kind: str
    namespace: str
    name: str
    uid: str = ""

    @classmethod
    def of(cls, api_version: str, kind: str, record: Json) -> "Ref":
        """From a filter's result, which the prelude's `identity` gave these keys."""
        return cls(api_version, kind, record["namespace"], record["name"], record["uid"])

    @property
    def group(self) -> str:
        return group_of(self.api_version)

    @property
    def path(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    @property
    def tenant(self) -> str:
        """The namespace whose trouble this object is. For a Namespace that is itself."""
        return self.name if self.kind == "Namespace" else self.namespace

    def __str__(self) -> str:
        return f"{self.kind} {self.path}"


def dig(value: Any, *path: str) -> Any:
    """The value at `path`, or None where the object has another shape."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def printable(text: str) -> str:
    """Spell out control and direction characters, which a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
