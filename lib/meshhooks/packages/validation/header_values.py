"""The %COMMAND(ARGUMENT)% syntax of a header value, which istiod and Envoy each read their way."""

import json
import re
from collections.abc import Iterator

from meshhooks.packages.validation import commands
from meshhooks.packages.validation.faults import quoted

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")

# istiod does not know the commands, only their outline. An argument is text up to the first `)`,
# or else a list of JSON strings; a quote in the text is taken for the end of such a string.
_TEXT = r'(?:[^\\)"]|\\.)*'
_ISTIOD_ARGUMENT = rf' *(?:\[ *"|[^\[ ]){_TEXT}(?:" *, *"{_TEXT})*(?:" *\] *)?\)'
_ISTIOD_VALUE = re.compile(rf"(?:[^%]|%%|%[^%][^%(]*(?:\({_ISTIOD_ARGUMENT} *)?%)*")

_ENVOY_TOKEN = re.compile(r"%%|%(?:([A-Z0-9_]+)(?:\((.*?)\))?(?::([0-9]+))?%)?")
_OLD_METADATA = re.compile(r"%((?:UPSTREAM|DYNAMIC)_METADATA)\(\s*(\[.*?(?:\)%|\Z))")
_PLAIN_STRINGS = re.compile(r'\[ *"[-\w./: ]*"(?: *, *"[-\w./: ]*")* *\] *\)%')
_OLD_STATE = re.compile(r"%PER_REQUEST_STATE\((.+?)\)%")
_MAX_LENGTH_DIGITS = 19

_STRAY_PERCENT = "has a % that starts no %COMMAND%; write %% for a percent sign"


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


def envoy_problem(value: str) -> str | None:
    """Say why Envoy would reject this header value."""
    for name, argument, length in _commands(value):
        if not name or len(length.lstrip("0")) > _MAX_LENGTH_DIGITS:
            return _STRAY_PERCENT
        if problem := commands.problem(name, argument, has_length=bool(length)):
            return problem
    return None


def doubt(value: str) -> str | None:
    """Name a command that may work, but of which we cannot tell that Envoy takes it."""
    unsure = [
        old[0] for old in _OLD_METADATA.finditer(value) if not _PLAIN_STRINGS.fullmatch(old[2])
    ]
    for name, argument, _ in _commands(value):
        if not commands.can_be_checked(name, argument):
            unsure.append(f"%{name}({argument})%")
    if not unsure:
        return None
    return (
        f"has {quoted(unsure[0])}, which cannot be checked before Envoy gets it; "
        "use a simpler command, such as %REQ(NAME)% or %DYNAMIC_METADATA(NAMESPACE:KEY)%"
    )


def _commands(value: str) -> Iterator[tuple[str, str, str]]:
    """The name, argument and length of each. The last has no name if a % starts no command."""
    # Envoy first translates two older forms, until none is left.
    value = _OLD_METADATA.sub(_with_colons, value)
    while _OLD_STATE.search(value):
        value = _OLD_STATE.sub(r"%FILTER_STATE(\1:PLAIN)%", value)
    for token in _ENVOY_TOKEN.finditer(value):
        if token[0] != "%%":
            yield token[1] or "", token[2] or "", token[3] or ""
        if token[0] == "%":
            return


def _with_colons(old: re.Match[str]) -> str:
    if not _PLAIN_STRINGS.fullmatch(old[2]):
        return old[0]
    names = json.loads(old[2].removesuffix(")%"))
    return f"%{old[1]}({':'.join(names)})%"
