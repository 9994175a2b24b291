"""The `sidecars` section of the settings, as the schema describes it."""

from typing import Literal, Required, TypedDict

from meshhooks import HookSettings, Namespaces, stops


class Source(TypedDict, total=False):
    """Where a pod sets a port or a switch."""

    flag: str
    env: str
    annotation: str
    default: bool


class MethodSpec(TypedDict, total=False):
    type: Required[Literal["exec", "http", "signal"]]
    command: list[str]
    port: int
    portFrom: Source
    path: str
    signal: Literal["TERM", "INT", "QUIT", "HUP", "USR1", "USR2"]
    needs: Source
    exitCode: int
    exitsZeroWith: Source
    fix: str


class Signs(TypedDict, total=False):
    images: list[str]
    flags: list[str]


class Entry(TypedDict, total=False):
    """One kind of sidecar."""

    enabled: bool
    containers: list[str]
    images: list[str]
    programs: list[str]
    subcommands: list[str]
    signs: Signs
    when: str
    mesh: bool
    user: int
    configFrom: Source
    startSeconds: int
    delaySeconds: int
    graceSeconds: int
    graceFrom: Source
    methods: list[MethodSpec]


class LabelRequirement(TypedDict, total=False):
    key: Required[str]
    operator: Required[Literal["In", "NotIn", "Exists", "DoesNotExist"]]
    values: list[str]


class LabelSelector(TypedDict, total=False):
    matchLabels: dict[str, str]
    matchExpressions: list[LabelRequirement]


class ChoiceRule(TypedDict, total=False):
    selector: LabelSelector
    when: str


class Settings(HookSettings):
    namespaces: Namespaces
    watchAllPods: bool
    choose: list[ChoiceRule]
    methods: list[stops.MethodType]
    ephemeralImage: str
    maxAttempts: int
    retrySeconds: int
    flushSeconds: int
    heldSeconds: int
    catalogue: dict[str, Entry]
