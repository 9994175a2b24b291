"""What a login needs to see, and the marks of its policies."""

from collections.abc import Iterator

from meshhooks import Binding, filters, selectors
from meshhooks.packages import ownership
from meshhooks.packages.model import AUTHORIZATION_POLICY, DRY_RUN
from meshhooks.packages.settings import Settings

EVERY, OURS = "logins", "login-policies"

MARK = "meshhooks.dev/login"  # a label: they lie beside the gateway, so no Package can own them
FOR = "meshhooks.dev/login-for"  # see `guards.Use`
SINCE = "meshhooks.dev/login-since"  # when its spec was written
UNUSED_SINCE = "meshhooks.dev/unused-since"


def bindings(settings: Settings) -> Iterator[Binding]:
    is_on = any("login" in each for each in settings["gateways"].values())
    notes = [FOR, SINCE, UNUSED_SINCE, DRY_RUN]
    program = filters.read(__file__, "policy.jq", mark=MARK, annotation_names=notes)
    if is_on or not settings["exposeWithoutAuthservice"]:
        yield ownership.binding(AUTHORIZATION_POLICY)._replace(name=EVERY, jq=program, writes=None)
    marked = (selectors.Requirement(MARK, "Exists"),)
    ours = ownership.binding(AUTHORIZATION_POLICY, is_on=is_on)
    yield ours._replace(name=OURS, jq=program, labels=marked)
