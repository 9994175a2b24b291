"""Reading objects of any shape, and answers that may be unknown."""

from collections.abc import Iterable
from functools import lru_cache
from ipaddress import ip_network
from typing import Any, NamedTuple

from meshhooks.protocol.objects import Json, dig
from meshhooks.protocol.selectors import Requirement, Selector

# The kubelet's probes and the cloud's metadata service, where no pod can be.
_NO_PODS = ("169.254.0.0/16", "fd16:9254:7127:1337::/64", "fd00:ec2::/64")


class Unknown(NamedTuple):
    """Neither true nor false."""

    what: str  # completes "it depends on"


Truth = bool | Unknown


def any_of(answers: Iterable[Truth]) -> Truth:
    found: Truth = False
    for answer in answers:
        if answer is True:
            return True
        found = found or answer
    return found


def all_of(answers: Iterable[Truth]) -> Truth:
    return negated(any_of(map(negated, answers)))


def negated(answer: Truth) -> Truth:
    return answer if isinstance(answer, Unknown) else not answer


def text(value: Any, *path: str) -> str:
    found = dig(value, *path)
    return found if isinstance(found, str) else ""


def number(value: Any, *path: str, default: int = 0) -> int:
    found = dig(value, *path)
    return found if isinstance(found, int) else default


def mapping(value: Any, *path: str) -> Json:
    found = dig(value, *path)
    return found if isinstance(found, dict) else {}


def items(value: Any, *path: str) -> list[Any]:
    found = dig(value, *path)
    return found if isinstance(found, list) else []


def mappings(value: Any, *path: str) -> list[Json]:
    return [each for each in items(value, *path) if isinstance(each, dict)]


def texts(value: Any, *path: str) -> list[str]:
    return [str(each) for each in items(value, *path)]


def labels(value: Any, *path: str) -> dict[str, str]:
    return {str(key): str(each) for key, each in mapping(value, *path).items()}


def selector(value: Any) -> Selector:
    exact = [Requirement(key, "In", (v,)) for key, v in labels(value, "matchLabels").items()]
    others = [
        Requirement(str(dig(each, "key")), str(dig(each, "operator")), tuple(texts(each, "values")))
        for each in items(value, "matchExpressions")
    ]
    return (*exact, *others)


@lru_cache(maxsize=4096)
def within(addresses: tuple[str, ...], cidr: str) -> Truth:
    """Say whether pods with these addresses are in a range. A template has no address."""
    try:
        block = ip_network(cidr, strict=False)
        own = [ip_network(each) for each in addresses]
    except ValueError:
        return Unknown(f"the range {cidr}, which cannot be compared")
    answers = {block.overlaps(each) for each in own}
    if len(answers) == 1:
        return answers.pop()
    for reserved in map(ip_network, _NO_PODS):
        if reserved.overlaps(block) and block.prefixlen >= reserved.prefixlen:
            return False
    return Unknown(f"whether the pod's address is in {cidr}")
