"""What a hook watches, as typed data, and the answer to `--config` that is made from it."""

from collections.abc import Sequence
from typing import NamedTuple

from meshhooks.protocol import filters
from meshhooks.protocol.filters import Reads
from meshhooks.protocol.objects import Json, group_of
from meshhooks.protocol.selectors import Selector

FILTER_ERROR = "meshhooksFilterError"
PACKED = "meshhooksJson"

_EVERY_EVENT = ("Added", "Modified", "Deleted")
_SPARE_RUNS = 20  # enough for many Jobs that end together
_DISABLED = "disabled"
_AWAIT = "await"
_AWAIT_RIGHTS = "await-rights"
_WITHOUT = " without "


class Watch(NamedTuple):
    """The part of a binding that RBAC decides on. It fits in a name, as one word."""

    api_version: str
    kind: str
    namespaces: tuple[str, ...] = ()  # none means all
    plural: str = ""  # where English would get it wrong

    @classmethod
    def parse(cls, word: str) -> "Watch":
        """Read a watch back from its `word`."""
        api_version, names, *namespaces = word.split(":")
        kind, _, plural = names.partition("=")
        return cls(api_version, kind, tuple(namespaces), plural)

    @property
    def word(self) -> str:
        names = f"{self.kind}={self.plural}" if self.plural else self.kind
        return ":".join((self.api_version, names, *self.namespaces))

    @property
    def resource(self) -> str:
        return self.plural or plural_of(self.kind)

    @property
    def where(self) -> str:
        return f"in {', '.join(self.namespaces) or 'all namespaces'}"

    @property
    def qualified(self) -> str:
        """Name the kind as kubectl does, such as `gateways.networking.istio.io`."""
        return ".".join(filter(None, (self.resource, group_of(self.api_version))))


class Binding(NamedTuple):
    """One watch.

    Its snapshot holds the result of `jq` for each object that the selectors let through.
    """

    name: str
    api_version: str
    kind: str
    jq: str
    labels: Selector = ()
    namespaces: tuple[str, ...] = ()  # none means all
    excluding: tuple[tuple[str, str], ...] = ()  # field, value
    optional: bool = False  # a custom resource, which a cluster may lack
    older_versions: tuple[str, ...] = ()  # tried in order where `api_version` is not served
    local: bool = False  # no decision about another namespace reads it, so `-n` may narrow it
    bookkeeping: bool = False  # it follows a label of our own, which `explain` does not offer
    skippable: bool = False  # the hook runs without it, where RBAC forbids the watch
    unknown_in_files: bool = False  # files that lack the kind leave its snapshot absent
    opportunistic: bool = False  # left out in silence where its kind is absent or forbidden
    reads: Reads | None = None  # lets a preview share one run of the filter among similar objects
    # What the hook does to this kind. Once one binding says so, the engine refuses all else.
    writes: tuple[str, ...] | None = None
    plural: str = ""  # for RBAC, where English would get it wrong
    looks_up: tuple[tuple[str, str], ...] = ()  # the API versions and plurals of its `Lookups`
    wakes_on: tuple[str, ...] = _EVERY_EVENT  # any other change waits for the next run
    writes_in: tuple[str, ...] = ()  # narrows the right to write Namespaces to those named

    @property
    def program(self) -> str:
        return filters.read(__file__, "prelude.jq") + self.jq

    def for_the_runtime(self) -> "Binding":
        """Make the filter report its own failure, which would otherwise block the runtime.

        It also gives its result as one text, which `context.read` unpacks. The runtime decodes and
        encodes every result at every run, and a text costs it far less.
        """
        failure = f"tostring[:200] as $error | $object | identity + {{{FILTER_ERROR}: $error}}"
        guarded = f". as $object | try ({self.jq}\n) catch ({failure})"
        return self._replace(jq=f"{guarded} | objects | {{{PACKED}: tojson}}")

    @property
    def only_feeds_checks(self) -> bool:
        """Whether the hook does all its work without this watch."""
        return self.skippable and self.unknown_in_files

    @property
    def versions(self) -> tuple[str, ...]:
        return (self.api_version, *self.older_versions)

    @property
    def watch(self) -> Watch:
        return Watch(self.api_version, self.kind, self.namespaces, self.plural)

    def at(self, api_version: str) -> "Binding":
        """The name carries an older version, which is how a run learns it with no API call."""
        name = self.name if api_version == self.api_version else f"{self.name}@{api_version}"
        return self._replace(name=name, api_version=api_version)


def plural_of(kind: str) -> str:
    """Guess a kind's plural, by the rules of English."""
    name = kind.lower()
    if name.endswith("y") and not name.endswith(("ay", "ey", "oy", "uy")):
        return f"{name[:-1]}ies"
    return f"{name}es" if name.endswith("s") else f"{name}s"


def config(
    hook: str,
    bindings: Sequence[Binding],
    crontab: str,
    absent: Sequence[Binding] = (),
    skipped: Sequence[Watch] = (),
    min_interval: int = 0,
) -> Json:
    """One group and one queue. No failure may hold that queue, so the sweep does the retrying."""
    shared = {"queue": hook, "allowFailure": True}
    group = group_name(hook, skipped)
    schedules = [{"name": "sweep", "crontab": crontab, "group": group, **shared}]
    answer: Json = {"configVersion": "v1", "schedule": schedules + _polls(hook, absent, skipped)}
    if min_interval:
        # A token bucket. Each binding spends a token at the start, while all other hooks wait.
        burst = len(bindings) + _SPARE_RUNS
        answer["settings"] = {"executionMinInterval": f"{min_interval}s", "executionBurst": burst}
    if bindings:
        answer["kubernetes"] = [
            {**_watch(binding), "group": group, **shared} for binding in bindings
        ]
    return answer


def disabled(
    hook: str,
    cause: str,
    message: str,
    absent: Sequence[Binding] = (),
    forbidden: Sequence[Watch] = (),
) -> Json:
    """Watch nothing, and only keep saying why. The schedule's name carries that to each run."""
    name = f"{_DISABLED} {cause} {message}"
    notice = {"name": name, "crontab": "*/5 * * * * *", "queue": hook, "allowFailure": True}
    return {"configVersion": "v1", "schedule": [notice, *_polls(hook, absent, forbidden)]}


def why_disabled(binding_names: Sequence[str]) -> tuple[str, str] | None:
    """Read the cause and the message of `disabled` back."""
    for name in binding_names:
        if name.startswith(f"{_DISABLED} "):
            _, cause, message = name.split(" ", 2)
            return cause, message
    return None


def _polls(hook: str, absent: Sequence[Binding], forbidden: Sequence[Watch]) -> list[Json]:
    names = []
    if absent:
        kinds = {f"{version}/{binding.kind}" for binding in absent for version in binding.versions}
        names.append(" ".join([_AWAIT, *sorted(kinds)]))
    if forbidden:
        names.append(f"{_AWAIT_RIGHTS} {_words(forbidden)}")
    # Most clusters never get Argo Rollouts, and each poll costs a process.
    can_wait = not forbidden and all(binding.only_feeds_checks for binding in absent)
    crontab = "* * * * *" if can_wait else "*/15 * * * * *"
    poll = {"crontab": crontab, "queue": hook, "allowFailure": True}
    return [{"name": name, **poll} for name in names]


def switched_off() -> Json:
    """The runtime refuses a config that holds only its version."""
    return {"configVersion": "v1", "settings": {"executionMinInterval": "1s", "executionBurst": 1}}


def awaited_kinds(binding_name: str) -> list[tuple[str, str]]:
    """The API versions and kinds that `config` found absent, read back from the schedule's name."""
    word, *kinds = binding_name.split(" ")
    return [(kind.rpartition("/")[0], kind.rpartition("/")[2]) for kind in kinds if word == _AWAIT]


def awaited_rights(binding_name: str) -> list[Watch]:
    """Read the watches that `config` skipped back from the schedule's name."""
    first, *words = binding_name.split(" ")
    return [Watch.parse(word) for word in words] if first == _AWAIT_RIGHTS else []


def group_name(hook: str, skipped: Sequence[Watch]) -> str:
    """Name a hook's group.

    Every run is given this name, which is how it learns of the skipped watches with no API call.
    """
    return f"{hook}{_WITHOUT}{_words(skipped)}" if skipped else hook


def skipped_watches(group: str) -> tuple[Watch, ...]:
    """Read the skipped watches back from a `group_name`."""
    _, _, words = group.partition(_WITHOUT)
    return tuple(Watch.parse(word) for word in words.split())


def _words(watches: Sequence[Watch]) -> str:
    return " ".join(sorted({watch.word for watch in watches}))


def _watch(binding: Binding) -> Json:
    watch: Json = {
        "name": binding.name,
        "apiVersion": binding.api_version,
        "kind": binding.kind,
        "jqFilter": binding.program,
        "keepFullObjectsInMemory": False,
    }
    if binding.wakes_on != _EVERY_EVENT:
        watch["executeHookOnEvent"] = list(binding.wakes_on)
    if binding.labels:
        expressions = [
            {"key": key, "operator": operator, **({"values": list(values)} if values else {})}
            for key, operator, values in binding.labels
        ]
        watch["labelSelector"] = {"matchExpressions": expressions}
    if binding.excluding:
        fields = [
            {"field": field, "operator": "!=", "value": value} for field, value in binding.excluding
        ]
        watch["fieldSelector"] = {"matchExpressions": fields}
    if binding.namespaces:
        watch["namespace"] = {"nameSelector": {"matchNames": list(binding.namespaces)}}
    return watch
